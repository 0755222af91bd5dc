"""The para-Gaussian measure: a Gaussian with a fourth-order Hermite correction."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ..arguments import Array, as_array, finite_array
from .covariance import ROUNDING, as_covariance
from .hermite import mapped_cumulants, quartic_form
from .integration import box_integrals, normal_expectation
from .whitening import Whitening

MAX_DIMENSION = 32


def require_small_dimension(dimension: int) -> None:
    """Refuse a law whose cumulant tensor would be too large to work with."""
    if dimension > MAX_DIMENSION:
        raise ValueError(f"a law has at most {MAX_DIMENSION} dimensions, not {dimension}")


class ParaGaussian:
    """The signed measure with density N(x; cov) · [1 + Σ κ_ijkl H_ijkl(x; cov) / 24] (chapter 11).

    This is Definition 1.1 of the paper. It has mass 1, mean 0, covariance `cov` and fourth
    cumulants `kappa`. Its density can be negative, and is never clipped. Methods take points as
    ``scipy.stats.multivariate_normal`` does, with the coordinates on the last axis.

    Parameters
    ----------
    cov : array_like, shape (d, d), or a number
        In at most 32 dimensions. It may be singular, but then there is no density.
    kappa : array_like, shape (d, d, d, d), or a number in one dimension
        The fourth cumulants themselves: any factor 1/n is already in them.

    Examples
    --------
    >>> law = ParaGaussian(cov=1.0, kappa=0.6)
    >>> law.ratio([0.0, 1.0])
    array([1.075, 0.95 ])
    >>> round(law.expect(lambda x: x**4), 9)
    3.6
    """

    def __init__(self, cov: Any, kappa: Any) -> None:
        self.cov = as_covariance("cov", cov).copy()
        self.dim = len(self.cov)
        require_small_dimension(self.dim)
        self.kappa = finite_array("kappa", kappa).copy()
        shape = (self.dim,) * 4
        if self.dim == self.kappa.size == 1:
            self.kappa = self.kappa.reshape(shape)
        if self.kappa.shape != shape:
            raise ValueError(f"kappa must have shape {shape}, not {self.kappa.shape}")
        # A swap and a cycle generate every permutation of the four indices.
        for order in ((1, 0, 2, 3), (1, 2, 3, 0)):
            asymmetry = np.abs(self.kappa - self.kappa.transpose(order)).max()
            if asymmetry > ROUNDING * np.abs(self.kappa).max():
                raise ValueError("kappa is not symmetric in its four indices")
        self.cov.flags.writeable = self.kappa.flags.writeable = False

    def __repr__(self) -> str:
        return f"<ParaGaussian in dimension {self.dim}>"

    def gaussian(self) -> ParaGaussian:
        """Return the Gaussian with the same covariance, as a law with ``kappa = 0``."""
        return ParaGaussian(self.cov, np.zeros_like(self.kappa))

    def linear_map(self, matrix: Any) -> ParaGaussian:
        """Return the law of ``matrix @ X``."""
        rows = np.atleast_2d(finite_array("matrix", matrix))
        if rows.shape[1:] != (self.dim,):
            raise ValueError(f"matrix must have {self.dim} columns, but has shape {rows.shape}")
        require_small_dimension(len(rows))
        mapped = rows @ self._white.root  # so that rounding cannot make a variance negative
        return ParaGaussian(mapped @ mapped.T, mapped_cumulants(self.kappa, rows))

    def marginal(self, indices: int | Sequence[int]) -> ParaGaussian:
        """Return the law of some of the coordinates, in the order given."""
        kept = np.atleast_1d(indices)
        if kept.dtype.kind not in "iu" or not ((-self.dim <= kept) & (kept < self.dim)).all():
            raise ValueError(f"indices must be integers below {self.dim}, not {indices!r}")
        require_small_dimension(len(kept))
        return ParaGaussian(self.cov[np.ix_(kept, kept)], self.kappa[np.ix_(*[kept] * 4)])

    def pdf(self, points: Any) -> Array:
        """Return the signed density."""
        self._require_density()
        far = 1e3 * np.sqrt(np.diagonal(self.cov))  # the density is 0 here, as it is at infinity

        def density(x: Array) -> Array:
            y = self._white.whiten @ np.clip(x, -far[:, None], far[:, None])
            exponent = np.einsum("in,in->n", y, y) / -2 - self._white.log_normaliser
            return np.asarray(np.exp(exponent) * self._white.correction(y))

        return self._at(points, density)

    def ratio(self, points: Any) -> Array:
        """Return the density divided by that of the Gaussian with the same covariance."""
        self._require_density()
        return self._at(points, lambda x: self._white.correction(self._white.whiten @ x))

    def fourier(self, u: Any) -> Array:
        """Return the Fourier transform E exp(i u·X), which is real."""

        def value(u: Array) -> Array:
            gaussian = np.exp(np.einsum("in,in->n", u, self.cov @ u) / -2)
            return np.asarray(gaussian * (1 + quartic_form(self.kappa, u) / 24))

        return self._at(u, value)

    def expect(self, function: Callable[[Array], Any]) -> float:
        """Return the integral of `function`, which maps an array of points to one value each.

        In one dimension it is adaptive, to about 1e-10. In more, polynomials and smooth functions
        reach the same while a product rule can afford them (degree 5 in 8 dimensions). Other
        functions, and all from 9 dimensions on, get quasi-Monte Carlo: to about 1e-4 of their size
        in two dimensions and 1e-3 in more. It only samples the function, so it can miss a narrow
        spike or a small island altogether. For a box, use `bin_masses`.
        """
        white = self._require_measure()

        def integrand(y: Array) -> Array:
            x = white.colour @ y
            values = as_array(function(x[0] if self.dim == 1 else x.T))
            if values.shape not in ((), (y.shape[1],)):
                raise ValueError(f"function must return one value per point, not {values.shape}")
            return values * white.correction(y)

        return normal_expectation(integrand, white.rank)

    def bin_masses(self, *edges: Any) -> Array:
        """Return the signed mass of each bin, given one array of edges for each dimension.

        Edges may be infinite. The result is laid out as ``numpy.histogramdd``'s is.
        """
        self._require_density()
        cuts = [as_array(axis) for axis in edges]
        if len(cuts) != self.dim:
            raise ValueError(f"give {self.dim} arrays of edges, one per dimension, not {len(cuts)}")
        if not all(c.ndim == 1 and len(c) > 1 and (c[1:] > c[:-1]).all() for c in cuts):
            raise ValueError("edges must be at least two increasing numbers")
        reach = 12 * np.sqrt(np.diagonal(self.cov))  # the Gaussian holds under 1e-32 beyond this
        clipped = [np.clip(axis, -r, r) for axis, r in zip(cuts, reach, strict=True)]
        conditional_scales = 1 / np.linalg.norm(self._white.whiten, axis=0)
        return box_integrals(self.pdf, clipped, conditional_scales)

    def negative_mass(self) -> float:
        """Return the integral of the density's negative part, as a number of at least 0.

        It is exact in one dimension, good to about 1e-6 of itself in two, and to about 1% in more.
        """
        return self._require_measure().correction.negative_mass()

    @cached_property
    def _white(self) -> Whitening:
        return Whitening(self.cov, self.kappa)

    def _require_measure(self) -> Whitening:
        if not self._white.is_measure:
            raise ValueError("cov is singular, and kappa is not zero where cov has no variance")
        return self._white

    def _require_density(self) -> None:
        if self._white.rank < self.dim:
            raise ValueError(
                f"this law has no density: its covariance is singular to within rounding (rank "
                f"{self._white.rank} of {self.dim}), as with equal, collinear or zero inputs; "
                "take a marginal of it"
            )

    def _at(self, points: Any, function: Callable[[Array], Array]) -> Array:
        """Apply a function of columns to the points, a cache-sized block at a time."""
        x = as_array(points)
        if np.isnan(x).any():
            raise ValueError("points contain NaN")
        if self.dim == 1:
            x = x[..., None]
        if x.shape[-1:] != (self.dim,):
            raise ValueError(f"points need {self.dim} coordinates on the last axis, not {x.shape}")
        rows = x.reshape(-1, self.dim)
        values = np.empty(len(rows))
        block = max(2**15 // self.dim**2, 256)
        for start in range(0, len(rows), block):
            values[start : start + block] = function(rows[start : start + block].T.copy())
        return values.reshape(x.shape[:-1]).squeeze()[()]
