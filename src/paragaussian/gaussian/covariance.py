"""Covariance matrices: what counts as one, and its scales and correlations."""

from typing import Any

import numpy as np

from ..arguments import Array, as_divisor, finite_array

# How far rounding may push a correlation: x @ x.T in float32 is a valid covariance.
ROUNDING = 1e-6
# A correlation beyond this differs from ±1 only by rounding, which a chaotic network amplifies.
COLLINEAR = 1 - 1e-14


def scales_and_correlations(covariance: Array) -> tuple[Array, Array]:
    """Split a covariance matrix. An entry of variance zero has correlation zero with the rest."""
    scales = np.sqrt(np.diagonal(covariance))
    divisors = as_divisor(scales)
    correlations = covariance / divisors[:, None]
    correlations /= divisors
    np.fill_diagonal(correlations, 1.0)
    return scales, correlations


def snapped_correlations(kernels: Array) -> tuple[Array, Array]:
    """Split a kernel, or a stack, likewise, but snap the correlations beyond `COLLINEAR` to ±1.

    It divides once and not twice, which keeps the result exactly symmetric.
    """
    scales = np.sqrt(np.einsum("...aa->...a", kernels))
    divisors = as_divisor(scales)
    correlations = kernels / (divisors[..., None] * divisors[..., None, :])
    np.copysign(1, correlations, out=correlations, where=np.abs(correlations) > COLLINEAR)
    np.einsum("...aa->...a", correlations)[:] = 1
    return scales, correlations


def as_covariance(name: str, values: Any) -> Array:
    """Return `values` as a symmetric positive semi-definite matrix; a number becomes 1 × 1.

    The tests are made on correlations, so they do not depend on the scale of any row. The result
    may be the caller's own array.
    """
    matrix = finite_array(name, values)
    if matrix.size == 1 and matrix.ndim < 2:
        matrix = matrix.reshape(1, 1)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or matrix.size == 0:
        raise ValueError(
            f"{name} must be a number or a square matrix, but has shape {matrix.shape}; "
            "gram(x) makes one from input vectors"
        )
    if (np.diagonal(matrix) < 0).any():
        raise ValueError(f"{name} is not positive semi-definite: it has a negative variance")
    scales, correlations = scales_and_correlations(matrix)
    is_symmetric = np.array_equal(matrix, matrix.T)
    if not is_symmetric and np.abs(correlations - correlations.T).max() > ROUNDING:
        raise ValueError(f"{name} is not symmetric")
    if matrix[scales == 0].any() or not _is_semi_definite(correlations):
        raise ValueError(f"{name} is not positive semi-definite: it has a negative eigenvalue")
    return matrix if is_symmetric else matrix / 2 + matrix.T / 2


def _is_semi_definite(correlations: Array) -> bool:
    """Try to factorise the matrix, having overwritten its diagonal to allow for rounding."""
    np.fill_diagonal(correlations, 1 + ROUNDING * np.sqrt(len(correlations)))
    try:
        np.linalg.cholesky(correlations.T)  # LAPACK's order, which spares a transposition
    except np.linalg.LinAlgError:
        return False
    return True
