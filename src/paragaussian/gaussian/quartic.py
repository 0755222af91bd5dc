"""Means of products of four features, taken two dimensions at a time.

Split the four normals into two pairs. In canonical coordinates each pair is two independent
normals, and coordinate i of one pair is correlated only with coordinate i of the other, by r_i.
Tabulate a function of each pair on a grid, and expand it in Hermite functions. Mehler's formula
then gives the mean product as Σ F_mn G_mn r₁^m r₂^n. At r = 1 that sum is the trapezoid rule, so
a singular covariance is an ordinary case.
"""

from functools import cache

import numpy as np

from ..arguments import Array, Indices
from .products import Features
from .quadrature import quadratic_form

_HALF_WIDTH = 7.0
_GRID_SIZES = (24, 32, 40, 48, 64, 96, 128, 192, 256, 384)
_BLOCK = 2**15


class QuarticRule:
    """A rule for four `features` at a time, on a grid as fine as they need."""

    def __init__(self, features: Features, correlations: Array) -> None:
        self._features, self._correlations = features, correlations
        self._nodes, self._transform, self._orders = _grid(_grid_size(features))

    def means(self, inputs: Indices) -> Array:
        """Return E h_a h_b h_c h_d for each row (a, b, c, d) of `inputs`."""
        repeated = inputs[:, 1:2] == inputs[:, 2:3]  # a repeat in one pair shortens the series
        return self._mehler_sums(np.where(repeated, np.roll(inputs, -1, axis=1), inputs), None)

    def covariances(self, inputs: Indices, forms: Array) -> Array:
        """Return, for each row, the covariance of quadratic forms in (h_a, h_b) and (h_c, h_d)."""
        return self._mehler_sums(inputs, forms)

    def _mehler_sums(self, inputs: Indices, forms: Array | None) -> Array:
        loadings, canonical = _canonical_coordinates(self._correlations, inputs)
        size = len(self._nodes)
        decay = np.where(canonical > 1e-9, canonical, 0)[:, :, None] ** self._orders
        sums = np.empty(len(inputs))
        height = max(1, _BLOCK // (4 * size**2))
        for top in range(0, len(inputs), height):
            rows = slice(top, top + height)
            along = loadings[rows].reshape(-1, 2, 1) * self._nodes
            h = self._features(inputs[rows].ravel(), along[:, 0, :, None] + along[:, 1, None, :])
            if forms is None:
                tables = h[0::2] * h[1::2]
            else:
                tables = quadratic_form(
                    forms[rows].reshape(-1, 3).T[..., None, None], h[0::2], h[1::2]
                )
            m, n = np.count_nonzero(decay[rows].max(axis=0) > 1e-12, axis=1)
            expansions = self._transform[:m] @ (tables @ self._transform[:n].T)
            terms = expansions[0::2] * expansions[1::2]
            if forms is not None:
                terms[:, 0, 0] = 0  # the product of the two means
            sums[rows] = (decay[rows, :1, :m] @ terms @ decay[rows, 1, :n, None]).ravel()
        return sums


def _grid_size(features: Features) -> int:
    """Return the number of nodes at which the trapezoid rule resolves every feature's h⁴.

    Its error at spacing d is twice the Fourier transform of the integrand at frequency 1 / d.
    """
    x, spacing = np.linspace(-9, 9, 2048, retstep=True)
    powers = np.square(features(np.arange(len(features.scales)), x[None]) ** 2)
    spectrum = np.abs(np.fft.rfft(powers * _trapezoid_weights(x, spacing))).max(axis=0)
    frequencies = np.fft.rfftfreq(len(x), spacing)
    variance = max(spectrum[0] - 1, 1e-3)  # of h², since E h² = 1
    for size in _GRID_SIZES:
        error = 2 * spectrum[frequencies >= (size - 1) / (2 * _HALF_WIDTH)].max()
        # A kink's error falls only as the square of the spacing.
        if error < variance * (1e-7 if size < 96 else 1e-6 if features.is_smooth else 9e-4):
            break
    if error > spectrum[0] / 10:
        raise ValueError(
            f"the activation varies too fast at variance {features.scales.max() ** 2:.3g} to "
            "integrate over more than two inputs: take them two at a time, or use simulate"
        )
    return size


def _canonical_coordinates(correlations: Array, inputs: Indices) -> tuple[Array, Array]:
    """Return each normal's loadings on the two coordinates of its pair, and r₁ and r₂."""
    rho = correlations[inputs[:, 0::2], inputs[:, 1::2]].T[..., None, None]
    axes, roots = np.array([[1, 1], [1, -1]]) / np.sqrt(2), np.sqrt(1 + rho * np.array([1, -1]))
    frames, inverses = axes * roots, axes / np.where(roots > 0, roots, np.inf)
    cross = correlations[inputs[:, :2, None], inputs[:, None, 2:]]
    left, canonical, right = np.linalg.svd(inverses[0].mT @ cross @ inverses[1])
    return np.concatenate([frames[0] @ left, frames[1] @ right.mT], 1), np.minimum(canonical, 1)


def _trapezoid_weights(nodes: Array, spacing: float) -> Array:
    return np.asarray(spacing * np.exp(-(nodes**2) / 2) / np.sqrt(2 * np.pi))


@cache
def _grid(size: int) -> tuple[Array, Array, Array]:
    """Return evenly spaced nodes, the matrix from values to coefficients, and each one's order.

    The Hermite functions are the eigenfunctions of x²/4 − d²/dx². On the grid we take that
    operator's eigenvectors, which are exactly orthogonal, and its eigenvalues as their orders.
    """
    nodes = np.linspace(-_HALF_WIDTH, _HALF_WIDTH, size)
    spacing = nodes[1] - nodes[0]
    gaps = np.abs(np.arange(size) - np.arange(size)[:, None])
    curvature = np.where(gaps == 0, np.pi**2 / 3, 2 * (-1.0) ** gaps / np.maximum(gaps, 1) ** 2)
    values, basis = np.linalg.eigh(curvature / spacing**2 + np.diag(nodes**2 / 4))
    return nodes, basis.T * np.sqrt(_trapezoid_weights(nodes, spacing)), values - values[0]
