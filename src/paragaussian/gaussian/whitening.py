"""The change of coordinates that makes a para-Gaussian's Gaussian factor standard."""

import numpy as np

from ..arguments import Array, as_divisor
from .covariance import scales_and_correlations
from .hermite import HermiteCorrection, mapped_cumulants


class Whitening:
    """Coordinates y = whiten @ x, with x = colour @ y, in which the Gaussian is standard."""

    def __init__(self, cov: Array, kappa: Array) -> None:
        scales, correlations = scales_and_correlations(cov)
        alive = scales > 0
        unscale = np.diag(1 / as_divisor(scales))
        unit_kappa = mapped_cumulants(kappa, unscale)
        size = np.abs(unit_kappa).max()
        variances, axes = np.linalg.eigh(correlations * np.outer(alive, alive))
        self.root = scales[:, None] * axes * np.sqrt(np.where(variances > 1e-14, variances, 0))
        # Whitening divides the rounding in kappa by a variance squared; keep that below 1e-3.
        kept = variances > max(1e-13, np.sqrt(1e-13 * min(size, 1e6)))
        variances, axes = variances[kept], axes[:, kept]
        self.rank = len(variances)
        self.colour = self.root[:, kept]
        self.whiten = (axes / np.sqrt(variances)).T @ unscale
        self.log_normaliser = np.log(2 * np.pi * variances).sum() / 2 + np.log(scales[alive]).sum()
        self.correction = HermiteCorrection(
            mapped_cumulants(unit_kappa, (axes / np.sqrt(variances)).T)
        )
        outside = unit_kappa - mapped_cumulants(unit_kappa, axes @ axes.T)
        self.is_measure = np.abs(outside).max() <= 1e-2 * size
