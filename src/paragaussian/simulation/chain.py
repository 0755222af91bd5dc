"""The Markov chain of Σ: from one layer to the next, with no weight matrix (chapter 9)."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from ..arguments import Array
from ..limits import require_finite, require_room
from ..network import Network
from .chunks import Chunk
from .factors import compressed, first_factor, variances
from .relu_pair import NARROWEST, relu_pair_step
from .steps import collinear_step, linear_step, neuron_step

NEURONS = 2**24  # the most that a step draws before it looks for Ctrl-C


class Chain:
    """A network and its inputs, with the cheapest exact way to take them through a layer."""

    def __init__(self, net: Network, K0: Array) -> None:
        self.net = net
        # Equal inputs are drawn once, so that rounding can never pull them apart.
        _, distinct, self.copies = np.unique(K0, axis=0, return_index=True, return_inverse=True)
        self.start, closest = first_factor(K0[np.ix_(distinct, distinct)])
        self.precise = closest < 1e-3  # float32 would blur the angle between the inputs
        slopes = net.activation.slopes
        aligned = self.start.shape[1] == 1 and (self.start >= 0).all() and not net.bias_var
        self.collinear = slopes is not None and (len(distinct) == 1 or aligned)
        self.linear = slopes is not None and slopes[0] == slopes[1]
        widest = max(net.widths, default=1)
        if widest > 2**53:
            raise ValueError(f"a width of {widest:,} is too large to sample: the limit is 2**53")
        self.numbers = len(distinct) * (len(distinct) if self.collinear or self.linear else widest)
        require_room(8 * self.numbers, "one layer", "use a smaller width or fewer inputs")

    def chunk_size(self, networks: int) -> int:
        """Return how many networks advance together. Results depend on it, so no machine may."""
        largest = min(max(2**21 // self.numbers, 256), 2**21 // len(self.copies) ** 2, 2**14)
        # A job that is worth sharing makes two chunks at least.
        return max(1, min(largest, max(-(-networks // 2), 2**17 // self.numbers)))

    def walk(self, chunk: Chunk) -> Iterator[Array]:
        """Yield the factors of Σ for a chunk of networks at layers 0, 1, ..., depth."""
        net, rng = self.net, chunk.generator()
        factor = np.repeat(self.start[:, :, None], chunk.size, axis=2)
        yield factor[self.copies]
        stride = max(1, NEURONS // self.numbers)
        for layer, width in enumerate(net.widths, start=1):
            parts = []
            for first in range(0, chunk.size, stride):
                chunk.stop_if_cancelled()
                parts.append(self._step(factor[:, :, first : first + stride], width, rng))
            factor = np.concatenate(parts, axis=2) * math.sqrt(net.weight_var / width)
            if net.bias_var:
                bias = np.full_like(factor[:, :1], math.sqrt(net.bias_var))
                factor = compressed(np.concatenate([factor, bias], axis=1))
            require_finite("Σ", variances(factor), layer)
            yield factor[self.copies]

    def _step(self, factor: Array, width: int, rng: Generator) -> Array:
        phi = self.net.activation
        if phi.slopes is not None:
            if self.collinear:
                return collinear_step(factor, width, rng, phi.slopes)
            if self.linear:
                return linear_step(factor, width, rng, phi.slopes[0])
            is_pair = factor.shape[:2] == (2, 2) and not self.precise
            if 0 in phi.slopes and is_pair and width >= NARROWEST:
                return relu_pair_step(factor, width, rng, sum(phi.slopes))
        return neuron_step(factor, width, rng, phi, self.precise)
