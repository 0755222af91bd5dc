"""The kernel K: the covariance of each layer in the limit of infinite width."""

from math import prod
from typing import Any

import numpy as np

from ..arguments import Array, as_divisor, finite_array
from ..gaussian.covariance import as_covariance, snapped_correlations
from ..gaussian.homogeneous import Slopes, mean_square, product_mean
from ..gaussian.products import Features
from ..gaussian.symmetric import for_upper_blocks, mirror, upper_blocks
from ..limits import require_finite, require_room
from ..network import Network
from .angle_series import angle_series, summed

_WORKING_MATRICES = 8


def infinite_width(net: Network, K0: Any) -> Array:
    """Return the kernel of every layer, K' = bias_var + weight_var E[φ(z)φ(z)ᵀ] (chapter 7).

    Parameters
    ----------
    net : Network
        Its width is ignored.
    K0 : array_like, shape (A, A), or float
        The covariance of layer 0, as from `gram`. A call that needs over 4 GiB is refused.

    Returns
    -------
    ndarray, shape (depth + 1, A, A)
        Accurate to 1e-8 of each layer's largest entry. With more than 32 inputs, that can fall to
        1e-3 if the activation has a kink away from zero, or bends and meets a variance above 144.

    Notes
    -----
    A chaotic network parts nearly equal inputs, and magnifies their errors as it does. From a
    correlation of 1 − ε, rounding alone grows to about 1e-16 / ε. If over 500 pairs start so close,
    the 1e-3 above becomes 3e-3.

    Examples
    --------
    >>> infinite_width(Network(width=64, depth=2), [[1, 0], [0, 1]])[:, 0, 1].round(4)
    array([0.    , 0.3183, 0.4937])
    """
    # Look only at the shape, since checking a matrix makes copies of it.
    shape = K0.shape if hasattr(K0, "shape") else finite_array("K0", K0).shape
    numbers = (net.depth + _WORKING_MATRICES) * prod(shape)
    require_room(numbers, "the kernel", "use fewer inputs or layers")
    K0 = as_covariance("K0", K0)
    kernels = np.empty((net.depth + 1, *K0.shape))
    kernels[0] = K0
    with np.errstate(over="ignore", invalid="ignore"):
        if net.activation.slopes is None:
            _fill_by_integration(net, kernels)
        else:
            _fill_in_closed_form(net, net.activation.slopes, kernels)
    return kernels


def _fill_by_integration(net: Network, kernels: Array) -> None:
    phi = net.activation
    for layer in range(1, len(kernels)):
        scales, correlations = snapped_correlations(kernels[layer - 1])
        features = Features(phi, phi.mesh, scales)
        sizes = np.sqrt(net.weight_var) * features.sizes
        require_finite("the kernel", net.bias_var + sizes**2, layer)
        kernels[layer] = net.bias_var + np.outer(sizes, sizes) * features.products(correlations)
        if (np.abs(kernels[layer] - kernels[layer - 1]) <= 1e-15 * np.outer(scales, scales)).all():
            kernels[layer:] = kernels[layer]  # a fixed point, as far as float64 can tell
            return


def _fill_in_closed_form(net: Network, slopes: Slopes, kernels: Array) -> None:
    growth = net.weight_var * mean_square(slopes)
    variances = [kernels[0].diagonal()]
    for layer in range(1, len(kernels)):
        variances.append(net.bias_var + growth * variances[-1])
        require_finite("the kernel", variances[-1], layer)
    scales = np.sqrt(variances)
    is_simple = kernels.shape[1] > 64 and net.depth and not net.bias_var and scales[-1].any()
    if is_simple and (series := angle_series(slopes, net.depth)) is not None:
        _fill_at_once(series, scales, kernels)
    else:
        _fill_layer_by_layer(net, slopes, scales, kernels)
    np.einsum("laa->la", kernels)[:] = variances


def _fill_at_once(series: Array, scales: Array, kernels: Array) -> None:
    largest = scales.max(axis=1)
    series = series * largest[1:, None] ** 2
    inverses, shares = 1 / as_divisor(scales[0]), scales[0] / largest[0]
    for rows, columns in upper_blocks(kernels.shape[1]):  # BLAS has threads of its own
        rho = kernels[0, rows, columns] * inverses[rows, None] * inverses[columns]
        blocks = summed(series, rho.clip(-1, 1), np.outer(shares[rows], shares[columns]))
        for block, kernel in zip(blocks, kernels[1:], strict=True):
            mirror(block, kernel, rows, columns)


def _fill_layer_by_layer(net: Network, slopes: Slopes, scales: Array, kernels: Array) -> None:
    """Take each block through every layer while it is in the cache."""
    inverses, weighted = 1 / as_divisor(scales), net.weight_var * scales

    def fill(rows: slice, columns: slice) -> None:
        block = kernels[0, rows, columns].copy()
        for layer in range(net.depth):
            block *= inverses[layer, rows, None]
            block *= inverses[layer, columns]
            block = product_mean(slopes, block.clip(-1, 1, out=block))
            block *= weighted[layer, rows, None]
            block *= scales[layer, columns]
            block += net.bias_var
            mirror(block, kernels[layer + 1], rows, columns)

    for_upper_blocks(fill, kernels.shape[1])
