"""Recovering a decreasing function h from its Mellin transform, ∫ h(x) x^(s−1) dx.

In u = log x, the transform at s = c + it is the Fourier transform of the bump h(x) x^c. An FFT
finds the bump accurately only near its peak, so each stretch of u gets its own tilt c, which
brings the peak close. That keeps the relative accuracy of h all the way to underflow.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft
from scipy.interpolate import CubicSpline

from ..arguments import Array

type LogTransform = Callable[[NDArray[Any]], NDArray[Any]]

LOG_UNDERFLOW, LOG_OVERFLOW = -746.0, 710.0
FIRST_TILT = 2.0**-12  # its bump is wider than the whole range of log x
REACH = 3.0  # a bump serves this many of its standard deviations, to the left of its mean
PERIOD = 32  # standard deviations: a bump's copies are then below exp(−32)
LOG_NEGLIGIBLE = -36.0
OVERSAMPLING = 16  # grid points in the shortest wavelength, for the spline


@dataclass
class _Bump:
    """The function h(x) x^tilt of u = log x, with its mass, mean and standard deviation."""

    log_transform: LogTransform
    tilt: float

    def __post_init__(self) -> None:
        step = self.tilt / 100
        below, middle, above = self.log_transform(self.tilt + step * np.arange(-1, 2))
        self.log_mass = float(middle)
        self.mean = float(above - below) / (2 * step)
        self.sd = float(np.sqrt(above - 2 * middle + below)) / step

    def log_bound(self, u: float) -> float:
        """Markov's inequality: h is at most this, at u and beyond."""
        return self.log_mass + float(np.log(self.tilt)) - self.tilt * u

    def _log_spectrum(self, t: Array) -> NDArray[Any]:
        centring = self.log_mass + 1j * t * self.mean
        return np.asarray(self.log_transform(self.tilt + 1j * t) - centring)

    @cached_property
    def log_function(self) -> CubicSpline:
        """log h, as a function of u − mean."""
        # Every transform here holds a factor Γ(s/2), which has died away by the last probe.
        probes = np.geomspace(1 / self.sd, 60 + 16 * np.sqrt(self.tilt), 48)
        highest = probes[np.flatnonzero(self._log_spectrum(probes).real > LOG_NEGLIGIBLE)[-1] + 1]
        period = PERIOD * self.sd
        t = np.arange(0, highest, 2 * np.pi / period)
        size = fft.next_fast_len(OVERSAMPLING * len(t), real=True)
        bump = fft.irfft(np.exp(self._log_spectrum(t)).conj(), size) * size / period
        served = np.arange(-int(size * (REACH + 1.5) / PERIOD), 4)
        offsets = served * period / size
        log_bump = np.log(np.maximum(bump[served], 1e-300))
        return CubicSpline(offsets, log_bump + self.log_mass - self.tilt * (self.mean + offsets))


class MellinInverse:
    """The function h of log x, given the log of its transform for Re s > 0."""

    def __init__(self, log_transform: LogTransform) -> None:
        self._bumps = [last := _Bump(log_transform, FIRST_TILT)]
        while last.mean < LOG_OVERFLOW and last.log_bound(last.mean) > LOG_UNDERFLOW:
            self._bumps.append(last := _Bump(log_transform, last.tilt + REACH / last.sd))
        self._means = np.array([bump.mean for bump in self._bumps])

    def __call__(self, u: Array) -> Array:
        values = np.zeros_like(u)
        owners = np.searchsorted(self._means, u)
        for owner in np.flatnonzero(np.bincount(owners)[: len(self._bumps)]):
            bump, owned = self._bumps[owner], np.flatnonzero(owners == owner)
            points = u[owned]
            if bump.log_bound(points.min()) > LOG_UNDERFLOW:
                values[owned] = np.exp(bump.log_function(points - bump.mean))
        return values
