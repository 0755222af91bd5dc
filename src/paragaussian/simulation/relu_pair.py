"""One ReLU layer on two inputs, drawing hardly any neuron that neither input switches on.

For unit inputs θ apart, a neuron is R sin(u) and R sin(u - θ), where (R, u) is a normal point in
polar coordinates. Both are off unless u is between 0 and π + θ. So we count the neurons that fall
in whole sectors beyond that arc, and draw only the others.
"""

import math

import numpy as np
from numpy.random import Generator

from ..arguments import Array
from .draws import SECTORS, Counts, Floats, in_sectors, polar

NARROWEST = 32  # rounding would revive an input that has just died; here that has a chance of 2⁻³²
SLAB = 256  # the most neurons of one network that share a block
BLOCK = 2**17  # neurons drawn at a time: enough that threads seldom wait for the interpreter

# Looking a sine up is twice as quick as computing it. With this many directions, the moments of a
# layer are right to 1e-7, which is float32's own precision.
DIRECTIONS = 2**13
_ANGLES = (np.arange(DIRECTIONS) + 0.5) * (2 * np.pi / DIRECTIONS)
SINES, COSINES = np.sin(_ANGLES).astype(np.float32), np.cos(_ANGLES).astype(np.float32)


def relu_pair_step(factor: Array, width: int, rng: Generator, slope: float) -> Array:
    """Draw a factor of Σⱼ φ(zⱼ)φ(zⱼ)ᵀ from a 2 × 2 factor of the zⱼ's covariance."""
    (p, q), (r, s) = factor
    lengths = np.sqrt(p * p + q * q), np.sqrt(r * r + s * s)
    both = lengths[0] * lengths[1]
    turn = (np.array([p * r + q * s, np.abs(p * s - q * r)]) / both).astype(np.float32)
    turn[:, both == 0] = [[1], [0]]  # any angle will do beside a dead input
    turn.clip(-1, 1, out=turn)
    slabs = math.ceil(width / SLAB)  # a wide layer is a sum of narrow ones
    sums = np.zeros((3, len(both)))
    for slab in range(slabs):
        sums += _sums(turn, (width + slab) // slabs, rng)
    square, product, gap = sums
    first = np.sqrt(square)
    along = product / np.maximum(first, np.finfo(float).tiny)
    across = np.sqrt(np.maximum(gap - along**2, 0))
    result = np.zeros_like(factor)
    result[0, 0] = slope * lengths[0] * first
    result[1] = first + along, across
    result[1] *= slope * lengths[1]
    return result


def _sums(turn: Floats, width: int, rng: Generator) -> Floats:
    """Return the sums of h², hd and d², where the two activations are h and h + d.

    `turn` holds cos θ and sin θ. Summing d, and not h + d, keeps the digits of a small angle.
    """
    off = np.minimum(np.arccos(-turn[0]) * (SECTORS / 2 / np.pi), SECTORS / 2 - 1).astype(np.intp)
    drawn = width - in_sectors(rng, width, off)
    # Networks that draw about as many neurons share a block, so that few spare ones are drawn.
    order = np.argsort(drawn, kind="stable")
    drawn, turn = drawn[order], turn.take(order, axis=1)
    arcs = ((SECTORS - off[order]) * (DIRECTIONS // SECTORS)).astype(np.float32)
    sums = np.empty((3, len(drawn)), np.float32)
    step = BLOCK // max(int(drawn[-1]), 1)
    for first in range(0, len(drawn), step):
        block = slice(first, first + step)
        _sum_block(rng, drawn[block], arcs[block], turn[:, block], sums[:, block])
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    return np.asarray(-2 * sums.take(places, axis=1))


def _sum_block(rng: Generator, drawn: Counts, arcs: Floats, turn: Floats, out: Floats) -> None:
    """Write -1/2 of the three sums, for networks in increasing order of `drawn`."""
    fewest, most = int(drawn[0]), int(drawn[-1])
    weight, spare = polar(rng, (most, len(drawn)), arcs)
    weight[fewest:] *= np.arange(fewest, most, dtype=np.int16)[:, None] < drawn
    directions = spare.astype(np.intp)
    h, d = neurons = np.empty((2, *weight.shape), np.float32)
    SINES.take(directions, out=d, mode="wrap")  # the mode that checks least
    COSINES.take(directions, out=spare, mode="wrap")
    spare *= turn[1]
    np.multiply(d, turn[0], out=h)
    h -= spare
    np.maximum(neurons, np.zeros_like(arcs), out=neurons)
    d -= h
    np.einsum("jn,jn,ajn->an", weight, h, neurons, out=out[:2])
    np.einsum("jn,jn,jn->n", weight, d, d, out=out[2])
