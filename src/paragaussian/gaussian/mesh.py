"""Where to cut the real line so that a function is as good as a polynomial on every piece."""

from collections.abc import Callable

import numpy as np
from numpy.polynomial.chebyshev import chebpts2, chebvander

from ..arguments import Array

type Function = Callable[[Array], Array]

MAX_PANELS = 500
_TOLERANCE = 1e-10
_POINTS = chebpts2(33)  # these include both ends, so no kink can hide beside an edge
_POLYNOMIALS = chebvander(_POINTS, 14)
_MISFIT = np.eye(len(_POINTS)) - _POLYNOMIALS @ np.linalg.pinv(_POLYNOMIALS)


class Mesh:
    """Panel edges for one function, symmetric about zero, and found outwards as they are needed.

    Each panel is as wide as a polynomial of degree 14 can follow the function and its square. So
    edges fall on kinks and jumps, crowd where the function bends, and stop where it is straight.
    """

    def __init__(self, function: Function) -> None:
        self._function = function
        self._found = (np.zeros(1), np.zeros(1), 0.0)  # edges, kinks, largest value so far

    def edges(self, reach: float) -> Array:
        """Return the edges between ``-reach`` and `reach`."""
        return _mirrored(self._extended(reach)[0], reach)

    def kinks(self, reach: float) -> Array:
        """Return zero, and those edges at which the function is not smooth."""
        return _mirrored(self._extended(reach)[1], reach)

    def _extended(self, reach: float) -> tuple[Array, Array, float]:
        edges, kinks, size = self._found
        while edges[-1] < reach:
            if len(edges) > MAX_PANELS:
                raise ValueError(
                    f"the activation is too rough to integrate beyond ±{edges[-1]:.3g}: it "
                    "oscillates too fast for this variance, or is not computed in float64"
                )
            width = self._widest_panel(edges[-1], size)
            edge = edges[-1] + width
            if edge < np.inf:
                size = max(size, self._fit(edges[-1], np.array([width]), size)[1].item())
                if self._fit(edge - width / 8, np.array([width / 4]), size)[0].item():
                    kinks = np.append(kinks, edge)
            edges = np.append(edges, edge)
            self._found = edges, kinks, size
        return edges, kinks, size

    def _widest_panel(self, start: float, size: float) -> float:
        """Double the width until the fit fails, then close in on the width where it first does."""
        widths = np.append(0, max(1, start) * 2.0 ** np.arange(-10, 520))
        for _ in range(11):
            fails = self._fit(start, widths[1:], size)[0]
            if not fails.any():
                break
            first = fails.argmax()
            widths = np.linspace(widths[first], widths[first + 1], 17)
        return float(widths[-1]) if widths[0] > 0 or fails.any() else np.inf

    def _fit(self, start: float, widths: Array, size: float) -> tuple[Array, Array]:
        """Return whether the fit fails on each panel or its mirror image, and the largest value."""
        with np.errstate(all="ignore"):
            z = start + widths[:, None] * (_POINTS + 1) / 2
            values = self._function(np.stack([z, -z]))
            sizes = np.abs(values).max(axis=(0, 2), initial=size)
            values = values / sizes[:, None]
            misfits = np.concatenate([values, values**2 / 10]) @ _MISFIT
            return np.abs(misfits).max(axis=(0, 2)) > _TOLERANCE, sizes


def _mirrored(points: Array, reach: float) -> Array:
    points = points[points <= reach]
    return np.concatenate([-points[:0:-1], points])
