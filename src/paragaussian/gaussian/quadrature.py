"""Expectations under a normal law in one and two dimensions, on Gauss–Legendre panels.

The panels are cut both where the density bends and where the function does, so a kink or a huge
variance costs no accuracy. Gauss–Hermite rules converge slowly on either.
"""

from math import comb
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial.hermite_e import hermevander

from ..arguments import Array, Indices, as_array, as_divisor
from ..limits import require_room
from .mesh import Function, Mesh

REACH = 10.0  # standard deviations; the mass beyond is 2e-23
THIN = 1e-4  # below this √(1 − ρ²), third and fourth derivatives across the diagonal are rounding
_BELL_EDGES = np.array([-REACH, -7.5, -5.4, -3.5, -1.7, 0, 1.7, 3.5, 5.4, 7.5, REACH])
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(12)
_WORKING_ARRAYS = 12


def normal_rule(edges: Array) -> tuple[Array, Array, Indices]:
    """Return one rule for a standard normal for each row of `edges`, cut at those edges.

    The rules lie end to end, as flat nodes and weights; the last array is each node's row.
    """
    cuts = np.empty((len(edges), edges.shape[1] + len(_BELL_EDGES)))
    cuts[:, : len(_BELL_EDGES)] = _BELL_EDGES
    cuts[:, len(_BELL_EDGES) :] = edges.clip(-REACH, REACH)
    cuts.sort()
    rows, panels = np.nonzero(cuts[:, 1:] > cuts[:, :-1])
    left, right = cuts[rows, panels, None], cuts[rows, panels + 1, None]
    half = (right - left) / 2
    nodes = (left + right) / 2 + half * _NODES
    weights = np.exp(-0.5 * nodes * nodes) * (half * (_WEIGHTS / np.sqrt(2 * np.pi)))
    return nodes.ravel(), weights.ravel(), rows.repeat(len(_NODES))


def gaussian_mean(function: Function, variance: Any, mesh: Mesh) -> Array:
    """Return E[function(z)] for z ~ N(0, variance), to about 1e-12, at each variance.

    Examples
    --------
    >>> gaussian_mean(lambda z: np.tanh(z) ** 2, [1, 100], Mesh(np.tanh)).round(8)
    array([0.39429449, 0.92053686])
    """
    scales = np.sqrt(as_array(variance))
    flat = scales.ravel()
    edges = mesh.edges(REACH * flat.max(initial=0))
    nodes, weights, rows = normal_rule(edges / as_divisor(flat)[:, None])
    return _row_sums(weights * function(flat[rows] * nodes), rows).reshape(scales.shape)


def quadratic_form(form: Array, first: Array, second: Array) -> Array:
    """Return ``form · (first², first × second, second²)``."""
    return np.asarray(first * (form[0] * first + form[1] * second) + form[2] * second**2)


PAIR_COLUMNS = 1 + 3 + 5 + 5


class PairMoments(NamedTuple):
    """What the 1/n recursion needs of f(x) and g(y), with a row for each correlation."""

    mean: Array  # E fg
    second: Array  # E ∂x^(2 − j) ∂y^j fg, for j = 0, 1, 2
    fourth: Array  # E ∂x^(4 − j) ∂y^j fg, for j = 0, …, 4
    quartic: Array  # E f^(4 − j) g^j, for j = 0, …, 4

    @classmethod
    def from_rows(cls, rows: Array) -> PairMoments:
        """Unpack rows that hold the fields above end to end, in `PAIR_COLUMNS` columns."""
        return cls(rows[:, 0], rows[:, 1:4], rows[:, 4:9], rows[:, 9:])


class PairRule:
    """A rule for f = φ(s₁x) / size₁ and g = φ(s₂y) / size₂, for standard normals x and y.

    It writes y = ρx + tv with t = √(1 − ρ²), and integrates over v for each node in x.
    """

    def __init__(self, phi: Function, mesh: Mesh, scales: Array, sizes: Array, rho: float) -> None:
        self._rho, self._t = rho, np.sqrt((1 - rho) * (1 + rho))
        slope, spread = scales[1] * rho, scales[1] * self._t
        edges = mesh.edges(REACH * scales[1])
        cuts = [mesh.edges(REACH * scales[0]) / (scales[0] or 1)]
        if abs(slope) > spread / 2:  # averaging over v blurs g, but too little to hide its bends
            blurred_kinks = mesh.kinks(REACH * scales[1])[:, None] + spread * _BELL_EDGES[1:-1]
            cuts += [edges / slope, blurred_kinks.ravel() / slope]
        self._x, self._x_weights, _ = normal_rule(np.concatenate(cuts)[None])
        centres = slope * self._x
        if spread > 0:
            numbers = _WORKING_ARRAYS * len(centres) * len(edges) * len(_NODES)
            require_room(numbers, "the grid for this activation", "use a smaller variance")
            self._v, self._v_weights, self._rows = normal_rule((edges - centres[:, None]) / spread)
        else:
            self._v, self._v_weights = np.zeros_like(centres), np.ones_like(centres)
            self._rows = np.arange(len(centres))
        self._f = phi(scales[0] * self._x) / sizes[0]
        self._g = phi(centres[self._rows] + spread * self._v) / sizes[1]
        self._central_g = phi(centres) / sizes[1]

    def mean(self) -> float:
        """Return E fg."""
        return float((self._x_weights * self._f) @ self._over_v(self._g, self._g, 0)[:, 0])

    def variance(self, form: Array) -> float:
        """Return the variance of a `quadratic_form` in f and g, however small it is."""
        values = quadratic_form(form, self._f[self._rows], self._g)
        weights = self._x_weights[self._rows] * self._v_weights
        return float(np.sum(weights * (values - np.sum(weights * values)) ** 2))

    def moments(self) -> Array:
        """Return one row for `PairMoments.from_rows`.

        Integration by parts turns derivatives in x and v into Hermite polynomials.
        """
        g_powers = self._over_v(1.0, self._g, 4)
        quartic = self._x_weights @ (np.vander(self._f, 5) * g_powers)
        inner = self._over_v(self._g - self._central_g[self._rows], self._v, 4) @ _HERMITE
        inner[:, 0] = g_powers[:, 1]
        whitened = (self._x_weights * self._f * hermevander(self._x, 4).T) @ inner
        # Σ moves by only t^j across the line y = ρx, so what rounding hides here is not needed.
        kept = 5 if self._t > THIN else 3 if self._t > 0 else 1
        whitened[:, :kept] /= self._t ** np.arange(kept)
        whitened[:, kept:] = 0
        derivatives = [  # ∂y = ∂v / t, and ∂x at fixed y is ∂x − ρ ∂y
            sum(comb(i, k) * (-self._rho) ** k * whitened[i - k, n - i + k] for k in range(i + 1))
            for n in (0, 2, 4)
            for i in range(n, -1, -1)
        ]
        return np.append(derivatives, quartic)

    def _over_v(self, values: Array | float, base: Array, degree: int) -> Array:
        """Return the means over v of values × base^j, with a row for each x and a column for j."""
        terms = [self._v_weights * values]
        for _ in range(degree):
            terms.append(terms[-1] * base)
        return np.stack([_row_sums(each, self._rows) for each in terms], axis=1)


# Column k holds the coefficients of He_k.
_HERMITE = np.array(
    [[1, 0, -1, 0, 3], [0, 1, 0, -3, 0], [0, 0, 1, 0, -6], [0, 0, 0, 1, 0], [0, 0, 0, 0, 1]]
)


def _row_sums(terms: Array, rows: Indices) -> Array:
    starts = rows.searchsorted(np.arange(rows[-1] + 1))
    return np.add.reduceat(terms, starts)
