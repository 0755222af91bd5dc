"""A large kernel's layers as Chebyshev series in the angle between two inputs.

Without biases, a homogeneous network's correlations depend on that angle alone, and smoothly. So
one matrix product serves all the layers. The series' variable is x = (5t − 2) / (t + 2), where
t = tan(θ/4). It needs only square roots, and stretches the small angles that deep layers bend most.
"""

import numpy as np
from numpy.polynomial import chebyshev

from ..arguments import Array
from ..gaussian.homogeneous import Slopes, product_mean

TOLERANCE = 1e-12
NODES = 128


def angle_series(slopes: Slopes, depth: int) -> Array | None:
    """Return the correlations' coefficients, by layer and term, or None if too many are needed."""
    nodes = chebyshev.chebpts1(NODES)
    theta = 4 * np.arctan(2 * (nodes + 1) / (5 - nodes))
    rho, square = [np.cos(theta)], product_mean(slopes, np.ones(1))
    for _ in range(depth):
        rho.append((product_mean(slopes, rho[-1]) / square).clip(-1, 1))
    series = np.array(rho[1:]) @ chebyshev.chebvander(nodes, NODES - 1) * (2 / NODES)
    series[:, 0] /= 2
    terms = max(int(np.flatnonzero(np.abs(series).max(axis=0) > TOLERANCE)[-1]) + 1, 2)
    # Six terms cost as much as one layer done directly.
    return series[:, :terms] if terms < min(6 * depth, NODES - 8) else None


def summed(series: Array, rho: Array, sizes: Array) -> Array:
    """Return each layer's series at the correlations `rho`, times `sizes`, on a new first axis."""
    rise, run = np.sqrt(1 - rho), 2 * (np.sqrt(1 + rho) + np.sqrt(2))  # t = 2 rise / run
    x = (5 * rise - run) / (rise + run)
    basis = np.empty((series.shape[1], *x.shape))
    basis[0], basis[1] = sizes, sizes * x
    x *= 2
    for k in range(2, len(basis)):
        np.multiply(x, basis[k - 1], out=basis[k])
        basis[k] -= basis[k - 2]
    return np.tensordot(series, basis, axes=1)
