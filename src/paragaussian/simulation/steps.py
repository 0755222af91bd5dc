"""Three exact ways to draw a factor of Σⱼ φ(zⱼ)φ(zⱼ)ᵀ from a factor of the zⱼ's covariance."""

import numpy as np
from numpy.random import Generator
lazy import torch

from ..activations import NAMED, Activation
from ..arguments import Array
from .draws import Floats, chi_squared, heads, single_normals
from .factors import compressed, variances

BLOCK = 2**18  # neurons drawn at a time: few enough to stay in the processor's cache


def collinear_step(factor: Array, width: int, rng: Generator, slopes: tuple[float, float]) -> Array:
    """A homogeneous φ on one input: a χ² for the positive neurons, and one for the rest."""
    right, left = np.square(slopes)
    size = factor.shape[-1]
    positive = width if right == left else heads(rng, width, size)
    square = right * chi_squared(rng, positive, size)
    if left not in (0, right):
        square += left * chi_squared(rng, width - positive, size)
    return np.asarray(factor * np.sqrt(square))


def linear_step(factor: Array, width: int, rng: Generator, slope: float) -> Array:
    """Multiply by Bartlett's triangular factor of a Wishart matrix, cut to `width` columns."""
    _, rank, size = factor.shape
    triangle = np.zeros((rank, min(rank, width), size))
    for column in range(triangle.shape[1]):
        triangle[column, column] = np.sqrt(chi_squared(rng, width - column, size))
        triangle[column + 1 :, column] = rng.standard_normal((rank - column - 1, size))
    return np.asarray(slope * np.einsum("arn,rsn->asn", factor, triangle))


def neuron_step(factor: Array, width: int, rng: Generator, phi: Activation, precise: bool) -> Array:
    """Any φ on any inputs: draw the neurons, in float32 where that is safe."""
    scales = np.sqrt(variances(factor))[:, None]
    if phi.slopes is not None:  # φ(cz) = cφ(z), so the scales stay outside, in float64
        factor = factor / np.where(scales > 0, scales, 1)
    elif phi not in NAMED.values() or ((scales > 1e4) | ((scales > 0) & (scales < 1e-10))).any():
        precise = True
    mixing: Floats = factor if precise or width > 2**14 else factor.astype(np.float32)
    step = max(1, BLOCK // (len(factor) * width))
    blocks = []
    for first in range(0, factor.shape[-1], step):
        neurons = _neurons(mixing[:, :, first : first + step], width, rng)
        _activate(phi, neurons.ravel(order="K"))
        blocks.append(compressed(neurons))
    result = np.concatenate(blocks, axis=2)
    return result if phi.slopes is None else result * (scales * max(map(abs, phi.slopes)))


def _neurons(factor: Floats, width: int, rng: Generator) -> Floats:
    """Return neurons with axes (input, neuron, network), laid out in memory to suit their shape."""
    inputs, rank, size = factor.shape
    if size >= width:
        normals = single_normals(rng, (rank, width, size))
        neurons = np.empty((inputs, width, size), factor.dtype)
    else:
        normals = single_normals(rng, (rank, size, width)).mT
        neurons = np.empty((inputs, size, width), factor.dtype).mT
    # Not matmul: BLAS rounds differently on different numbers of threads.
    np.multiply(factor[:, :1], normals[0], out=neurons)
    for column in range(1, rank):
        top = factor[:, column].any(axis=1).argmax()  # a factor is usually triangular
        neurons[top:] += factor[top:, column, None] * normals[column]
    return neurons


def _activate(phi: Activation, z: Floats) -> None:
    """Apply φ in place. A homogeneous φ is first divided by its steeper slope."""
    if phi.slopes is None:
        # Torch would share out a longer piece among threads, and its last digits would vary.
        for piece in torch.split(torch.from_numpy(z), 2**15):
            piece.copy_(phi.function(piece))
    else:  # z and -z have one law, so it does not matter on which side the steeper slope is
        gentle, steep = sorted(phi.slopes, key=abs)
        np.maximum(z, gentle / steep * z, out=z)
