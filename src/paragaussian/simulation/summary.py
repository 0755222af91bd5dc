"""What `simulate` keeps of a chunk of networks, and how two such summaries are pooled."""

from collections.abc import Iterable

import numpy as np

from ..arguments import Array
from ..limits import require_finite


class Summary:
    """Statistics of `count` networks. The first two axes are the layer and the entry of Σ."""

    def __init__(self, count: int, layers: int, entries: int, kept: int) -> None:
        self.count = count
        self.mean = np.zeros((layers, entries))
        self.cov = np.zeros((layers, entries, entries))  # divided by count, not count - 1
        self.cov_error = np.zeros_like(self.cov)  # its plain standard error
        self.tail = np.zeros((layers, entries, kept))  # the largest distances from the median
        # The factor by which each layer multiplied the squares in the tail of the layer before.
        self.growth = np.zeros_like(self.mean)

    def record(self, layers: Iterable[Array]) -> None:
        """Fill in the statistics from each layer's draws, with axes (entry, network)."""
        _, entries, kept = self.tail.shape
        farthest = None
        for layer, draws in enumerate(layers):
            first = np.sort(draws[:, :255])  # enough to place the median
            median = first[:, first.shape[1] // 2]
            draws -= median[:, None]
            distances = np.abs(draws)
            if farthest is not None:
                before = np.where(self.tail[layer - 1] > 0, self.tail[layer - 1], np.inf)
                self.growth[layer] = np.mean((distances[farthest] / before) ** 2, axis=1)
            farthest = np.arange(entries)[:, None], np.argpartition(distances, -kept)[:, -kept:]
            self.tail[layer] = distances[farthest]
            self._record_moments(layer, draws)
            self.mean[layer] += median

    def _record_moments(self, layer: int, draws: Array) -> None:
        unit = self.tail[layer].max(axis=1) + np.finfo(float).tiny  # keeps 4th powers in range
        draws /= unit[:, None]
        mean = draws.mean(axis=1)
        draws -= mean[:, None]
        second = _mean_products(draws)
        draws *= draws
        fourth = _mean_products(draws)
        variance = np.maximum(fourth - second**2 * (1 - 2 / self.count), 0) / self.count
        self.mean[layer] = mean * unit
        self.cov[layer] = second * unit * unit[:, None]
        self.cov_error[layer] = np.sqrt(variance) * unit * unit[:, None]

    @np.errstate(all="ignore")
    def absorb(self, other: Summary) -> None:
        """Pool with the summary of some other networks."""
        self.count += other.count
        new = other.count / self.count
        gap = other.mean - self.mean
        self.mean += new * gap
        gap *= np.sqrt(new * (1 - new))
        self.cov += new * (other.cov - self.cov) + gap[:, :, None] * gap[:, None]
        self.cov_error = np.hypot((1 - new) * self.cov_error, new * other.cov_error)
        self.growth = (1 - new) * self.growth + new * other.growth
        candidates = np.concatenate([self.tail, other.tail], axis=-1)
        candidates.partition(other.tail.shape[-1])
        self.tail[:] = candidates[..., other.tail.shape[-1] :]
        for layer, cov in enumerate(self.cov, start=1):
            require_finite("the covariance of Σ", cov, layer)


def _mean_products(rows: Array) -> Array:
    """Return ``rows @ rows.T / n``, but not by BLAS, whose rounding depends on its threads."""
    sums = np.empty((len(rows), len(rows)))
    for p, row in enumerate(rows):
        sums[p, p:] = sums[p:, p] = np.einsum("qn,n->q", rows[p:], row)
    return np.asarray(sums / rows.shape[1])
