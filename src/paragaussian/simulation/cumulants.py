"""Joint cumulants of neurons, of any order, from draws of Σ."""

import itertools
import math
from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from ..arguments import Array, as_divisor, finite_array, whole_number

BATCHES = 256
MAX_ORDER = 16

type Entry = tuple[int, int]
type Entries = tuple[Entry, ...]  # a sorted multiset of entries of Σ


def neuron_cumulant(
    sigma: Any, inputs: Sequence[int], neurons: Sequence[int] | None = None
) -> tuple[float, float]:
    """Estimate a joint cumulant of neurons from draws of their layer's Σ (chapter 11).

    By the paper's Theorem 2.1 it is a sum over the pairings in which each pair shares a neuron,
    and each term is a joint cumulant of the paired entries of Σ.

    Parameters
    ----------
    sigma : array_like, shape (networks, A, A)
        At least 256 draws, from `sample_covariance`.
    inputs, neurons : sequence of int
        Variable ``i`` is neuron ``neurons[i]`` on input ``inputs[i]``, for up to 16 variables.
        By default all are the same neuron.

    Returns
    -------
    estimate, se : float
        Both by the jackknife over 256 batches.

    Examples
    --------
    >>> from paragaussian import Network, sample_covariance
    >>> sigma = sample_covariance(Network(width=20, depth=1), 1.0, networks=2**16, seed=0)
    >>> estimate, se = neuron_cumulant(sigma, inputs=[0, 0, 0, 0])
    >>> abs(estimate - 3 * 5 / 20) < 5 * se
    True
    """
    draws = finite_array("sigma", sigma)
    if draws.ndim != 3 or draws.shape[1] != draws.shape[2] or len(draws) < BATCHES:
        raise ValueError(
            f"sigma must have shape (networks, A, A), with at least {BATCHES} networks, "
            f"not {draws.shape}"
        )
    inputs = [whole_number("each input", a, least=0) for a in inputs]
    neurons = [0] * len(inputs) if neurons is None else neurons
    neurons = [whole_number("each neuron", k, least=0) for k in neurons]
    if not 0 < len(inputs) == len(neurons) <= MAX_ORDER:
        raise ValueError(f"inputs and neurons must have the same length, from 1 to {MAX_ORDER}")
    if max(inputs) >= draws.shape[1]:
        raise ValueError(f"there is no input {max(inputs)}: sigma has {draws.shape[1]}")

    pairings = _pairings(tuple(sorted(zip(neurons, inputs, strict=True))))
    if not pairings:
        return 0.0, 0.0
    # Work at unit variance, so that high powers of Σ stay in range.
    scales = as_divisor(np.sqrt(np.diagonal(draws.mean(axis=0))))
    values = _cumulant_sum(draws / scales / scales[:, None], pairings)
    whole, without_one = values[0], values[1:]
    estimate = whole - (BATCHES - 1) * (without_one.mean() - whole)
    se = math.sqrt((BATCHES - 1) * without_one.var())
    unit = scales[inputs].prod()
    return float(estimate * unit), float(se * unit)


def _pairings(variables: tuple[tuple[int, int], ...]) -> Counter[Entries]:
    """Count the pairings of (neuron, input) variables by the entries of Σ that they give."""
    if not variables:
        return Counter({(): 1})
    (neuron, a), rest = variables[0], variables[1:]
    found: Counter[Entries] = Counter()
    for partner, copies in Counter(rest).items():
        if partner[0] == neuron:
            position = rest.index(partner)
            for entries, count in _pairings(rest[:position] + rest[position + 1 :]).items():
                found[tuple(sorted([(a, partner[1]), *entries]))] += copies * count
    return found


def _cumulant_sum(draws: Array, pairings: Counter[Entries]) -> Array:
    """Sum the pairings' cumulants: on all the draws, and then leaving out each batch in turn."""
    starts = np.arange(BATCHES) * len(draws) // BATCHES
    sizes = np.diff(starts, append=len(draws))
    is_mean = len(next(iter(pairings))) == 1
    centred = draws if is_mean else draws - draws.mean(axis=0)  # higher cumulants ignore a shift

    @cache
    def moment(entries: Entries) -> Array:
        product = math.prod((centred[:, a, b] for a, b in entries), start=np.ones(len(draws)))
        sums = np.add.reduceat(product, starts)
        return np.append(sums.sum() / len(draws), (sums.sum() - sums) / (len(draws) - sizes))

    @cache
    def cumulant(entries: Entries) -> Array:
        """A moment is a sum over the blocks that hold its first variable; solve for the largest."""
        first, rest = entries[:1], entries[1:]
        value = moment(entries)
        for size in range(len(rest)):
            for block, count in Counter(itertools.combinations(rest, size)).items():
                others = tuple((Counter(rest) - Counter(block)).elements())
                value = value - count * cumulant(first + block) * moment(others)
        return value

    return np.asarray(sum(count * cumulant(entries) for entries, count in pairings.items()))
