"""The initialisation at which neither signal nor gradient changes exponentially with depth."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import brentq

from ..activations import STEP, Activation, TorchFunction, as_activation
from ..arguments import Array, variance
from ..gaussian.homogeneous import mean_square
from ..gaussian.quadrature import REACH

NOISE = 1e-9
_VARIANCES = np.geomspace(1e-6, 1e8, 281)


@dataclass(frozen=True)
class CriticalPoint:
    """A critical initialisation, and the fixed point that it leads to (chapter 19).

    Attributes
    ----------
    weight_var, bias_var : float
        As in `Network`.
    fixed_point : float or None
        The variance K* that deep layers approach. None for ReLU and its relatives, which keep
        whatever variance they are given.
    slope : float
        The slope of the variance map at K*. The nearer it is to 1, the slower the approach.
    """

    weight_var: float
    bias_var: float
    fixed_point: float | None
    slope: float


def critical(activation: str | TorchFunction | Activation, bias_var: float = 0.0) -> CriticalPoint:
    """Return the weight variance at which χ = 1 at a stable fixed point (chapter 19).

    Parameters
    ----------
    activation : str or callable
        As in `Network`. It must be continuous.
    bias_var : float
        The variance of each bias.

    Raises
    ------
    ValueError
        If there is no such point, or only one that repels the variance. That is so for ReLU with
        biases, and for GELU and SiLU with small ones. The message gives a `bias_var` that works.

    Examples
    --------
    >>> critical("relu").weight_var
    2.0
    >>> point = critical("tanh", bias_var=0.05)
    >>> round(point.weight_var, 5), round(point.fixed_point, 3)
    (1.76095, 0.57)
    """
    phi, bias_var = as_activation(activation), variance("bias_var", bias_var)
    absent = f"{phi!r} has no stable critical point at bias_var={bias_var:g}"
    if phi.slopes is not None and any(phi.slopes):
        if bias_var:
            raise ValueError(f"{absent}: when χ = 1, biases add to the variance for ever. Use 0")
        return CriticalPoint(1 / mean_square(phi.slopes), 0.0, None, 1.0)

    unstable = []
    with np.errstate(all="ignore"):
        for point, is_stable in _candidates(phi, bias_var):
            if is_stable:
                return point
            unstable.append(point)
        slopes, biases = _map_slope(phi, _VARIANCES), _critical_bias(phi, _VARIANCES)
    if unstable:
        point = unstable[0]
        absent += (
            f": χ = 1 at weight_var={point.weight_var:.6g} and K={point.fixed_point:.4g}, but the "
            "variance runs away from there"
        )
    usable = biases[(slopes < 0.999) & (biases > 0)]
    raise ValueError(absent + (f". Try bias_var={1.05 * usable.min():.2g}" if usable.size else ""))


def _critical_bias(phi: Activation, K: Any) -> Array:
    """Return the bias variance that makes K a fixed point, when the weights make χ = 1 there."""
    square = phi.value_moment(2, K)
    # A φ that grows exponentially soon has its weight beyond the reach of the quadrature.
    edge = np.abs(phi(np.multiply.outer([-REACH, REACH], np.sqrt(K)))).max(axis=0)
    bias: Array = K - square / phi.slope_moment(2, K)
    return np.where(edge**2 < 1e13 * square, bias, np.nan)


def _map_slope(phi: Activation, K: Any) -> Array:
    """Return the slope of the variance map at K, when the weights make χ = 1 there."""
    rise = phi.value_moment(2, K * (1 + STEP)) - phi.value_moment(2, K * (1 - STEP))
    return np.asarray(rise / (2 * STEP * K) / phi.slope_moment(2, K))


def _candidates(phi: Activation, bias_var: float) -> Iterator[tuple[CriticalPoint, bool]]:
    """Yield the fixed points with χ = 1, smallest first, and whether each attracts."""
    near, far = phi(np.outer([STEP, 2 * STEP], [1, -1]))
    if bias_var < 1e-12 and near.any() and abs(far - 2 * near).max() < abs(near).max() / 100:
        # φ leaves the origin in straight lines, so zero is a fixed point.
        slopes = (4 * near - far) / (2 * STEP)  # Richardson's estimate, on each side of zero
        weight_var = float(1 / np.mean(slopes**2))
        small = np.geomspace(1e-6, 100, 33)
        growth = weight_var * phi.value_moment(2, small) / small - 1
        attracts = growth[np.argmax(abs(growth) > 1e-7)] < 1e-7
        # Nine digits leave out the noise of that estimate, so that tanh gives exactly 1.
        yield CriticalPoint(float(f"{weight_var:.9g}"), bias_var, 0.0, 1.0), attracts

    last = None  # the last variance at which the sign of the mismatch was plain, and that sign
    for block in np.array_split(_VARIANCES, 14):  # stop early: large variances can be slow
        for K, mismatch in zip(block, _critical_bias(phi, block) - bias_var, strict=True):
            if NOISE * K < abs(mismatch) < np.inf:
                if last and last[1] != (mismatch > 0):
                    root = brentq(
                        lambda k: _critical_bias(phi, k) - bias_var, last[0], K, xtol=1e-30
                    )
                    weight_var = 1 / float(phi.slope_moment(2, root))
                    slope = float(_map_slope(phi, root))
                    yield CriticalPoint(weight_var, bias_var, root, slope), abs(slope) < 1 + NOISE
                last = K, mismatch > 0
