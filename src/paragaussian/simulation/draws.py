"""The random numbers that the sampler needs, drawn faster than NumPy's own methods draw them."""

import math
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ..arguments import Array

Floats = NDArray[np.floating[Any]]
Counts = NDArray[np.int16]

# The continued fraction of LATTICE / 2³¹ has no term above 3, which makes the lattice even.
LATTICE = 1_327_220_129
SECTORS = 32
# For each number of sectors below 16, its binary digits as words of all zeros or all ones.
_DIGITS = -((np.arange(16, dtype=np.uint64) >> np.arange(4, dtype=np.uint64)[:, None]) & 1)


def polar(rng: Generator, shape: tuple[int, ...], arc: float | Floats) -> Floats:
    """Return -R²/2 and the angle of standard normal points whose angle is in (0, arc).

    This is the Box–Muller transform in float32. Random bits are its dearest part, so its two
    uniforms are one point of a lattice of 2³¹ that fills the square evenly. R reaches 6.7.
    """
    size = math.prod(shape)
    pairs = rng.bit_generator.random_raw((size + 1) // 2)
    pairs |= 2**32 + 1  # odd words are the midpoints of their cells
    words = pairs.view(np.uint32)[:size].reshape(shape)
    exponent, angle = points = np.empty((2, *shape), np.float32)
    np.multiply(words, 2.0**-32, out=exponent, dtype=np.float32, casting="unsafe")
    np.log(exponent, out=exponent)
    words *= LATTICE
    np.multiply(words, arc * 2.0**-32, out=angle, dtype=np.float32, casting="unsafe")
    return points


def single_normals(rng: Generator, shape: tuple[int, ...]) -> Floats:
    """Return standard normals in float32."""
    size = math.prod(shape)
    radius, angle = points = polar(rng, ((size + 1) // 2,), 2 * math.pi)
    radius *= -2
    np.sqrt(radius, out=radius)
    sine = np.sin(angle)
    np.cos(angle, out=angle)
    angle *= radius
    radius *= sine
    return points.ravel()[:size].reshape(shape)


def heads(rng: Generator, flips: int, size: int) -> NDArray[np.int64]:
    """Return `size` draws of Binomial(flips, ½). A few flips are counted as random bits."""
    if flips > 1024:
        return rng.binomial(flips, 0.5, size)
    return _ones(_bits(rng, flips, size), flips).astype(np.int64)


def in_sectors(rng: Generator, flips: int, sectors: NDArray[np.intp]) -> Counts:
    """Return draws of Binomial(flips, sectors / 32), for fewer than 16 sectors, by counting bits.

    A fair bit either keeps the bit so far or puts a binary digit of the chance in its place.
    """
    words = np.zeros((1, len(sectors)), np.uint64)
    for digit in _DIGITS.take(sectors, axis=1):
        words = (words ^ digit) & _bits(rng, flips, len(sectors)) ^ digit
    return _ones(words & _bits(rng, flips, len(sectors)), flips)


def _bits(rng: Generator, flips: int, size: int) -> NDArray[np.uint64]:
    return rng.bit_generator.random_raw((math.ceil(flips / 64), size))


def _ones(words: NDArray[np.uint64], flips: int) -> Counts:
    """Count the ones among `flips` bits of each column. Overwrites `words`."""
    words[0] >>= np.uint64(-flips % 64)
    return np.asarray(np.bitwise_count(words).sum(axis=0, dtype=np.int16))


def chi_squared(rng: Generator, degrees: Any, size: Any = None) -> Array:
    """Return χ² draws. Unlike ``rng.chisquare``, allow no degrees of freedom, which gives 0."""
    return np.asarray(2 * rng.standard_gamma(degrees / 2, size))
