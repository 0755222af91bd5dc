"""Two inputs when depth rivals width: the moments of Σ from the chain of its correlation."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.polynomial.chebyshev import chebpts2
from scipy.interpolate import BarycentricInterpolator

from ..arguments import Array
from ..gaussian.covariance import COLLINEAR, as_covariance, scales_and_correlations
from ..gaussian.homogeneous import Slopes
from ..limits import require_finite
from ..moments import Moments
from ..network import Network
from .exact import exact
from .layer_rule import CHANCES, LayerRule

MIN_WIDTH = 16  # the error is 0.4% here, and grows quickly below
MAX_WIDTH = 10**8  # a covariance is a difference of moments, and beyond this rounding swamps it

# A function of ρ is held by its values at Chebyshev points in the angle arccos ρ, where it is
# smooth. They crowd towards ρ = ±1, which is where deep networks put the detail.
_ANGLES = np.pi * (1 + chebpts2(64)) / 2
_RHO = np.cos(_ANGLES)
_BARYCENTRIC_WEIGHTS = (-1.0) ** np.arange(64) * [0.5, *[1] * 62, 0.5]
_ENTRY = np.array([[0, 1], [1, 2]])  # numbers Σ₁₁, Σ₁₂ = Σ₂₁ and Σ₂₂


def resummed(net: Network, K0: Any) -> Moments:
    """Return the moments of Σ, to an accuracy that does not decay with depth (chapter 18).

    The correlation between two inputs is a Markov chain (Jakub and Nica, 2024). Weighting its
    steps by the growth of the two norms gives the moments of Σ. Each step is averaged by a rule
    with 13 points, which is the only approximation. Relative to the largest entry of a layer, the
    measured error at any depth is below 0.1% from width 32, and below 0.5% from width 16. It is
    zero for one input, for inputs that point the same way, and at depth 1.

    Parameters
    ----------
    net : Network
        With no bias, and a positively homogeneous activation: ``linear``, ``relu``,
        ``leaky_relu``, ``abs``, or a callable with one slope on each side of zero.
        Two different inputs need the narrowest layer to have from 16 to 10⁸ neurons.
    K0 : array_like, shape (2, 2) or (1, 1), or a number
        The covariance of layer 0.

    Examples
    --------
    >>> m = resummed(Network(width=64, depth=32), [[1, 0], [0, 1]])
    >>> round(64 * m.cov[32, 0, 1, 0, 1])  # the 1/n recursion gives 139
    435
    """
    K0 = as_covariance("K0", K0)
    slopes = _checked_slopes(net, len(K0))
    scales, correlations = scales_and_correlations(K0)
    rho = float(np.clip(correlations[0, -1], -1, 1))
    if rho > COLLINEAR or not (scales.all() and any(slopes) and net.depth):
        return exact(net, np.outer(scales, scales) if correlations[0, -1] > 1 else K0)
    _check_widths(net.widths)

    cross, both, squared, mixed = _weighted_means(slopes, net.widths, rho)
    same = np.ones_like(cross)
    unit_mean = np.array([same, cross.clip(-1, 1), same]).T[:, _ENTRY]
    unit_second = np.array([[same, mixed, both], [mixed, squared, mixed], [both, mixed, same]])
    unit_second = unit_second.T[:, _ENTRY][..., _ENTRY]
    spread = unit_second - np.einsum("lab,lcd->labcd", unit_mean, unit_mean)

    # Those are relative to the moments for one input, which are known exactly and carry the scale.
    one, shares = exact(net, scales.prod()), np.outer(scales, scales) / scales.prod()
    with np.errstate(over="ignore", invalid="ignore"):
        mean = one.mean * unit_mean * shares
        cov = one.cov * unit_second + one.mean[..., None, None] ** 2 * spread
        cov *= np.multiply.outer(shares, shares)
    mean[0], cov[0] = K0, 0
    for layer, values in enumerate(cov):
        require_finite("the covariance of Σ", values, layer)
    return Moments(mean, cov)


def _weighted_means(slopes: Slopes, widths: tuple[int, ...], rho: float) -> tuple[Array, ...]:
    """Return E Σ₁₂ / E Σ₁₁, then E Σ₁₁Σ₂₂, E Σ₁₂² and E Σ₁₁Σ₁₂ over E Σ₁₁², for each layer."""
    rule = LayerRule(slopes, _RHO)
    interpolate = BarycentricInterpolator(_ANGLES, np.eye(len(_ANGLES)), wi=_BARYCENTRIC_WEIGHTS)

    @lru_cache(maxsize=256)
    def operators(width: int) -> Array:
        s11, s22, s12 = np.moveaxis(rule.points(width), -1, 0)
        norm = np.sqrt(s11 * s22)
        landing = interpolate(np.arccos(np.clip(s12 / norm, -1, 1)))
        weights = CHANCES * np.stack([norm, norm**2, norm * (s11 + s22) / 2], axis=1)
        weights /= weights[0].sum(axis=-1, keepdims=True)  # the growth at ρ = 1
        return np.ascontiguousarray((weights @ landing).swapaxes(0, 1))

    # The law of ρ under each of the three weights moves forwards, so one pass serves all layers.
    laws = np.tile(interpolate(np.arccos(rho)), (3, 1, 1))
    powers = np.vander(_RHO, 3, increasing=True)
    means = np.empty((len(widths) + 1, 3, 1, 3))
    means[0] = laws @ powers
    for layer, width in enumerate(widths, start=1):
        laws = laws @ operators(width)
        means[layer] = laws @ powers
    by_norm, by_square, by_mixed = means[:, :, 0].transpose(1, 2, 0)  # axes: power of ρ, layer
    return by_norm[1], by_square[0], by_square[2], by_mixed[1]


def _checked_slopes(net: Network, inputs: int) -> Slopes:
    advice = "use first_order or simulate"
    if inputs > 2:
        raise ValueError(f"resummed takes one or two inputs, but K0 has {inputs}: {advice}")
    if net.activation.slopes is None:
        raise ValueError(
            "resummed needs a positively homogeneous activation, such as relu, "
            f"not {net.activation!r}: {advice}"
        )
    if net.bias_var:
        raise ValueError(f"resummed needs bias_var=0: {advice}")
    return net.activation.slopes


def _check_widths(widths: tuple[int, ...]) -> None:
    if min(widths) < MIN_WIDTH:
        raise ValueError(
            f"resummed would mislead at width {min(widths)}, since it needs at least {MIN_WIDTH}: "
            "use simulate, or exact for a linear network"
        )
    if min(widths) > MAX_WIDTH:
        raise ValueError(f"resummed loses to rounding above width {MAX_WIDTH:,}: use first_order")
