"""The fourth-order Hermite correction to a standard Gaussian in several dimensions."""

import numpy as np
lazy from scipy.special import gammaincc

from ..arguments import Array
from .integration import sobol_normals


def mapped_cumulants(kappa: Array, matrix: Array) -> Array:
    """Return the fourth cumulants of ``matrix @ X``, given those of X."""
    for _ in range(4):
        kappa = np.tensordot(kappa, matrix, axes=(0, 1))
    return kappa


def quartic_form(kappa: Array, y: Array) -> Array:
    """Return Σ κ_ijkl y_i y_j y_k y_l for each column of `y`."""
    i, j = np.triu_indices(len(y))
    repeats = np.where(i == j, 1.0, 2.0)
    pairs = y[i] * y[j]
    on_pairs = kappa[i, j][:, i, j] * np.outer(repeats, repeats)
    return np.asarray(np.einsum("pn,pn->n", pairs, np.dot(on_pairs, pairs)))


class HermiteCorrection:
    """The factor 1 + Σ κ_ijkl H_ijkl(y) / 24: a quartic form, a quadratic form and a constant."""

    def __init__(self, kappa: Array) -> None:
        self.quartic = kappa / 24
        self.quadratic = -np.einsum("ijkk->ij", kappa) / 4
        self.constant = 1 + np.einsum("iikk->", kappa) / 8

    def __call__(self, y: Array) -> Array:
        return np.asarray(sum(self._forms(y)) + self.constant)

    def _forms(self, y: Array) -> tuple[Array, Array]:
        return quartic_form(self.quartic, y), np.einsum("in,in->n", y, np.dot(self.quadratic, y))

    def negative_mass(self) -> float:
        """Integrate the negative part against the Gaussian, exactly along each of many rays.

        Along a ray the factor is a quadratic in t = |y|², and t is chi-squared.
        """
        dim = len(self.quadratic)
        if dim == 0:
            return 0.0
        angles = (np.arange(4096) + 0.5) * np.pi / 4096
        half_circle = np.array([np.cos(angles), np.sin(angles)])
        directions = half_circle[:dim] if dim <= 2 else next(sobol_normals(dim, blocks=1))
        a, b = self._forms(directions / np.linalg.norm(directions, axis=0))
        c = self.constant
        with np.errstate(divide="ignore", invalid="ignore"):
            q = -(b + np.copysign(np.sqrt(b**2 - 4 * a * c), b)) / 2
            roots = np.array([q / a, c / q])
        cuts = np.sort(np.where(roots > 0, roots, 0.0), axis=0)  # a missing root cuts nothing
        cuts = np.vstack([np.zeros_like(a), cuts, np.full_like(a, np.inf)])
        beyond = sum(
            weight * gammaincc(dim / 2 + power, cuts / 2)
            for power, weight in enumerate([c, b * dim, a * dim * (dim + 2)])
        )
        return float(np.maximum(np.diff(beyond, axis=0), 0).sum(axis=0).mean())
