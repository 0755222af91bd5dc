"""The mean and covariance of Σ by Monte Carlo, with standard errors that allow for heavy tails."""

from itertools import islice
from typing import Any

import numpy as np

from ..arguments import Array, whole_number
from ..gaussian.covariance import as_covariance
from ..limits import require_room
from ..moments import Moments
from ..network import Network
from .chain import Chain
from .chunks import Chunk, run_chunks
from .factors import covariances
from .summary import Summary
from .tails import tail_length, widenings

ROUNDING = 1e-14  # of an entry of Σ, relative to the variances of its two inputs


def simulate(net: Network, K0: Any, networks: int = 2**16, *, seed: int = 0) -> Moments:
    """Estimate the mean and covariance of Σ at every layer, with standard errors (chapter 9).

    The estimates are the sample mean and covariance of the draws that `sample_covariance` gives
    for the same seed. Each standard error is widened by the share of the tail that a sample of
    this size misses, and is infinite where the sample cannot support one.

    Parameters
    ----------
    net : Network
    K0 : float or array_like, shape (A, A)
        The covariance of layer 0 on A inputs.
    networks : int
        The number of independent networks. Memory does not grow with it. Fewer than 64 give
        infinite standard errors.
    seed : int
        Fixes the result, whatever the number of threads.

    Returns
    -------
    Moments
        With `mean_se` and `cov_se`. A request that would need over 4 GiB is refused.

    Examples
    --------
    >>> m = simulate(Network(width=100, depth=1), 1.0)
    >>> bool(abs(m.cov[1] - 5 / 100) < 5 * m.cov_se[1])
    True
    >>> simulate(Network(width=4, depth=100), 1.0, networks=1000).cov_se[-1].item()
    inf
    """
    K0 = as_covariance("K0", K0)
    networks = whole_number("networks", networks, least=2)
    entries, kept = len(K0) * (len(K0) + 1) // 2, tail_length(networks)
    numbers = 4 * (net.depth + 1) * (K0.size**2 + entries * kept)
    require_room(numbers, "the simulation", "use fewer inputs or layers, or sample_covariance")
    chain, upper = Chain(net, K0), np.triu_indices(len(K0))

    def summarise(chunk: Chunk) -> Summary:
        # Far more than the chunk's expected part of the tail.
        share = 2 * kept * chunk.size // networks + 32
        summary = Summary(chunk.size, net.depth, entries, min(share, kept, chunk.size))
        summary.record(covariances(factor)[upper] for factor in islice(chain.walk(chunk), 1, None))
        return summary

    total = Summary(0, net.depth, entries, kept)
    run_chunks(summarise, total.absorb, networks, chain.chunk_size(networks), seed)
    return _moments(total, net, K0)


@np.errstate(all="ignore")
def _moments(total: Summary, net: Network, K0: Array) -> Moments:
    """Widen the standard errors, put layer 0 in front, and restore the symmetric entries."""
    a, b = np.triu_indices(len(K0))
    entry = np.empty(K0.shape, dtype=int)
    entry[a, b] = entry[b, a] = np.arange(len(a))
    mean = np.concatenate([K0[None], total.mean[:, entry]])
    scales = np.sqrt(np.diagonal(mean, axis1=1, axis2=2))
    rounding = ROUNDING * scales[1:, a] * scales[1:, b]
    constant = total.tail.max(axis=-1) <= rounding
    # An input that died in every network looks constant, but the rare survivors hold its mean.
    died = ((scales == 0) & np.maximum.accumulate(scales > 0) & (net.weight_var > 0))[1:]
    wider_mean, wider_cov = (
        np.where(died[:, a] | died[:, b], np.inf, np.where(constant, 1.0, factor))
        for factor in widenings(total.tail, total.growth, total.count)
    )
    cov = total.cov * (total.count / (total.count - 1))
    mean_se = np.sqrt(np.diagonal(cov, axis1=1, axis2=2) / total.count) * wider_mean + rounding
    cov_se = total.cov_error * np.sqrt(wider_cov[:, :, None] * wider_cov[:, None])
    cov_se += rounding[:, :, None] * rounding[:, None]

    def unpacked(values: Array) -> Array:
        values = np.insert(np.where(np.isnan(values), np.inf, values), 0, 0, axis=0)
        return values[:, entry] if values.ndim == 2 else values[:, entry][..., entry]

    return Moments(mean, unpacked(cov), unpacked(mean_se), unpacked(cov_se))
