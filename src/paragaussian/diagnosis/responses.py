"""What an activation does to a normal neuron, worked out once and then looked up."""

from functools import lru_cache
from math import exp

import numpy as np
from scipy.special import ndtr

from ..activations import Activation, as_activation
from ..arguments import Array
from .formulas import Formula

FLAT = 1 - 0.99**2  # tanh is saturated beyond ±0.99, where its slope is this much of its steepest
_STEP = 0.125
_LOG_K = np.arange(-12, 8.1, _STEP)
_FAR = 1000  # beyond that grid, each table goes on for this far as a power of K


class Response:
    """Tables against log K, for z drawn from N(0, K), and the ends of φ's steep part."""

    def __init__(self, phi: Activation) -> None:
        K = np.exp(_LOG_K)
        with np.errstate(all="ignore"):
            signal, gradient = phi.value_moment(2, K), phi.slope_moment(2, K)
            signal_noise = phi.value_moment(4, K) / signal**2 - 1
            gradient_noise = 3 * phi.slope_moment(4, K) / gradient**2 - 1
            tables = np.array([np.log(signal), np.log(gradient), signal_noise, gradient_noise])
        valid = np.isfinite(tables).all(axis=0)
        if not valid[np.abs(_LOG_K) < 2].all():
            raise ValueError("the activation has no slope, or no finite moments")
        self._log_k = np.r_[_LOG_K[valid][0] - _FAR, _LOG_K[valid], _LOG_K[valid][-1] + _FAR]
        tables = np.pad(tables[:, valid], [(0, 0), (1, 1)], "edge")
        powers = np.round(2 * (tables[:2, [2, -2]] - tables[:2, [1, -3]]) / _STEP) / 2
        tables[:2, [0, -1]] += powers * [-_FAR, _FAR]
        names = "log_signal", "log_gradient", "signal_noise", "gradient_noise"
        self._tables = dict(zip(names, tables, strict=True))
        self._critical_biases = np.maximum.accumulate(K[valid] - signal[valid] / gradient[valid])
        self._margin = 1 if phi.slopes else 1.1
        z = np.arange(-30_000, 30_001) / 1000
        slopes = np.abs(np.diff(phi(z)))
        steep = np.flatnonzero(slopes >= FLAT * slopes[np.abs(z[1:]) < 2].max())
        ends = z[[steep[0], steep[-1] + 1]]
        self.steep = np.where(np.abs(ends) < 25, ends, [-np.inf, np.inf])

    def __call__(self, table: str, log_k: Array | float) -> Array:
        """Look up log E[φ²], log E[φ'²], or the relative variance that a neuron adds to each."""
        return np.asarray(np.interp(log_k, self._log_k, self._tables[table]))

    def sensible_weight_vars(self, bias_var: float) -> tuple[float, float]:
        """Return the least and greatest sensible weight variance for the layer that follows.

        For ReLU both are 2. Other activations need one value to keep a variance of 1 and others to
        keep the gradient, and all between are in use: for tanh, from 1 to PyTorch's (5/3)².
        """
        critical_log_k = np.interp(bias_var, self._critical_biases, self._log_k[1:-1])
        signal, gradient = self("log_signal", 0.0), self("log_gradient", max(critical_log_k, 0.0))
        steepest = self._tables["log_gradient"][1:-1].max()
        return exp(-max(signal, steepest)), exp(-min(signal, gradient)) * self._margin

    def saturated(self, log_k: Array) -> float:
        """Return the chance that z falls where φ is flat, averaged over the values of log K."""
        scale = np.exp(log_k / 2)
        return float(np.mean(ndtr(self.steep[0] / scale) + ndtr(-self.steep[1] / scale)))


@lru_cache(maxsize=64)
def response_of(formula: Formula) -> Response | None:
    """Return the response of a traced activation, or None if it has no usable one."""
    try:
        return Response(as_activation(formula.__call__))
    except ValueError:
        return None
