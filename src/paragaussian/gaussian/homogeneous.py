"""Closed forms for ReLU-like functions of correlated standard normals.

Throughout, ``slopes = (a, b)`` means φ(z) = az for z > 0 and bz for z < 0.
"""

from itertools import combinations
from math import gamma, pi, sqrt

import numpy as np

from ..arguments import Array, Indices, as_divisor
from .quadrature import THIN, PairMoments

type Slopes = tuple[float, float]


def mean_square(slopes: Slopes) -> float:
    """Return E[φ(x)²] for a standard normal."""
    return float(np.square(slopes).mean())


def bivariate_moment(slopes: Slopes, p: int, q: int, rho: Array) -> Array:
    """Return E[φ(x)^p φ(y)^q] for standard normals of correlation `rho` (chapter 15).

    Examples
    --------
    >>> bivariate_moment((1, 0), 1, 1, np.array([-1.0, 0.0, 1.0])).round(6)
    array([0.      , 0.159155, 0.5     ])
    """
    right, left = slopes[0], -slopes[1]
    same_signs = right ** (p + q) + left ** (p + q)
    opposite_signs = right**p * left**q + left**p * right**q
    moment = same_signs * _quadrant_moment(p, q, rho)
    return moment + opposite_signs * _quadrant_moment(p, q, -rho) if opposite_signs else moment


def _quadrant_moment(p: int, q: int, rho: Array) -> Array:
    """Return E[x^p y^q; x > 0, y > 0]. Integration by parts in x lowers the powers."""
    if p < q:
        return _quadrant_moment(q, p, rho)
    if p == 0:
        return np.arccos(-rho) / (2 * pi)
    along = (p - 1) * _quadrant_moment(p - 2, q, rho) if p > 1 else _edge_moment(q, rho)
    across = q * _quadrant_moment(p - 1, q - 1, rho) if q > 0 else _edge_moment(p - 1, rho)
    return along + rho * across


def _edge_moment(p: int, rho: Array) -> Array:
    """Return E[x^p δ(y); x > 0]."""
    return np.asarray(_sine(rho) ** p * (sqrt(2) ** p * gamma((p + 1) / 2) / (2 * pi * sqrt(2))))


def _sine(rho: Array) -> Array:
    return np.sqrt((1 - rho) * (1 + rho))


def _odd_and_even(slopes: Slopes) -> tuple[float, float]:
    """Return α² and β², where φ(z) = αz + β|z|."""
    return (slopes[0] + slopes[1]) ** 2 / 4, (slopes[0] - slopes[1]) ** 2 / 4


def product_mean(slopes: Slopes, rho: Array) -> Array:
    """Return ``bivariate_moment(slopes, 1, 1, rho)``, several times faster on a large array."""
    odd, even = _odd_and_even(slopes)
    if even == 0:
        return odd * rho
    total = np.arcsin(rho)
    total += odd / even * pi / 2
    total *= rho
    total += _sine(rho)
    total *= 2 * even / pi
    return total


def pair_moments(slopes: Slopes, rho: Array) -> PairMoments:
    """Return the moments of φ(x) and φ(y) at each correlation.

    The fourth derivatives diverge as 1 / t, where t = √(1 − ρ²). But the variance that they
    multiply is of order t⁴, so at ρ = ±1 they count for nothing.
    """
    odd, even = _odd_and_even(slopes)
    sine, kink, ends = _sine(rho), 2 * even / pi, 2 * rho**2 - 1
    second = np.array([kink * sine, odd + kink * np.arcsin(rho), kink * sine])
    fourth = np.array([ends, -rho, np.ones_like(rho), -rho, ends])
    fourth *= kink * (sine > THIN) / as_divisor(sine)
    pure = np.full_like(rho, 1.5 * (slopes[0] ** 4 + slopes[1] ** 4))
    lopsided, balanced = bivariate_moment(slopes, 3, 1, rho), bivariate_moment(slopes, 2, 2, rho)
    quartic = np.array([pure, lopsided, balanced, lopsided, pure])
    return PairMoments(product_mean(slopes, rho), second.T, fourth.T, quartic.T)


# Each way to pick two of four coordinates, (i, j), with the other two, (k, l).
_I, _J = np.array(list(combinations(range(4), 2))).T
_K, _L = _I[::-1], _J[::-1]
# Gauss–Legendre in s along the path t = 1 − s⁴, which flattens the square roots at t = 1.
_S, _S_WEIGHTS = (np.polynomial.legendre.leggauss(16) + np.array([[1], [0]])) / 2
_PATH, _PATH_WEIGHTS = np.append(1 - _S**4, 1 - 1e-9), 4 * _S**3 * _S_WEIGHTS


def quartic_moments(slopes: Slopes, correlations: Array, inputs: Indices) -> Array:
    """Return E[φ(x_a)φ(x_b)φ(x_c)φ(x_d)] for each row (a, b, c, d) of `inputs`."""
    blocks = np.array_split(inputs, len(inputs) // 128 + 1)
    stacks = (correlations[block[:, :, None], block[:, None]] for block in blocks)
    return np.concatenate([_quartic_moments(slopes, stack) for stack in stacks])


def _quartic_moments(slopes: Slopes, correlations: Array) -> Array:
    """Return the mean product for each of a stack of 4 × 4 correlation matrices.

    Expand φ = αx + β|x|. Terms odd in x vanish, and the rest follow by integration by parts.
    """
    odd, even = _odd_and_even(slopes)
    ij, kl, ik, il, jk, jl = (
        correlations[:, rows, columns]
        for rows, columns in ((_I, _J), (_K, _L), (_I, _K), (_I, _L), (_J, _K), (_J, _L))
    )
    wick = (ij * kl).sum(axis=1) / 2
    if even == 0:
        return np.asarray(odd**2 * wick)
    straight = ik * jk + il * jl
    sine_terms = (ij + straight) * _sine(kl)
    mixed = 2 / pi * (sine_terms.sum(axis=1) + wick * np.arcsin(kl).sum(axis=1))

    # E|x₁x₂x₃x₄| needs the partial correlation of i and j given k and l, along the path that
    # multiplies every correlation by t. The mean product of signs is an integral along it. The
    # other terms are 0/0 at a singular matrix, and take their limit from the end of the path.
    t = _PATH[:, None, None]
    ij_t, kl_t, ik_t, il_t, jk_t, jl_t = (t * each for each in (ij, kl, ik, il, jk, jl))
    spread = 1 - kl_t**2
    il_t, jl_t = il_t - ik_t * kl_t, jl_t - jk_t * kl_t
    covariance = (ij_t - ik_t * jk_t) * spread - il_t * jl_t
    variances = ((1 - ik_t**2) * spread - il_t**2) * ((1 - jk_t**2) * spread - jl_t**2)
    root = np.sqrt(np.maximum(variances - covariance**2, 0))
    angles = np.arctan2(covariance, root)
    signs = _PATH_WEIGHTS @ (kl * angles[:-1] / np.sqrt(spread[:-1])).sum(axis=2)
    volume = np.sqrt(np.maximum(np.linalg.det(correlations), 0))
    absolute = (2 / pi) ** 2 * (volume + (sine_terms * angles[-1]).sum(axis=1) + wick * signs)
    return np.asarray(odd**2 * wick + odd * even * mixed + even**2 * absolute)
