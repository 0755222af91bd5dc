"""The result that every route returns: the mean and covariance of Σ, layer by layer."""

from dataclasses import dataclass

import numpy as np

from .arguments import Array, layer_index, whole_number
from .gaussian.para_gaussian import ParaGaussian, require_small_dimension


@dataclass(frozen=True, eq=False)
class Moments:
    """The first two moments of the random covariance Σ of each layer (chapter 11).

    Attributes
    ----------
    mean : ndarray, shape (depth + 1, A, A)
        E Σ, for A inputs.
    cov : ndarray, shape (depth + 1, A, A, A, A)
        Cov(Σ_ab, Σ_cd), which is the paper's C divided by the width.
    mean_se, cov_se : ndarray or None
        Standard errors of the above, from `simulate`.
    """

    mean: Array
    cov: Array
    mean_se: Array | None = None
    cov_se: Array | None = None

    def law(self, layer: int = -1, neurons: int = 1) -> ParaGaussian:
        """Return the para-Gaussian law of some neurons of a layer, on all the inputs.

        Coordinate ``a * neurons + k`` is neuron ``k`` on input ``a``. This is the paper's
        Corollary 1.12.

        Examples
        --------
        >>> from paragaussian import Network, exact
        >>> law = exact(Network(width=100, depth=1), 1.0).law()
        >>> round(law.kappa.item(), 6)
        0.15
        """
        layer = layer_index(layer, len(self.mean) - 1)
        neurons = whole_number("neurons", neurons, least=1)
        size = self.mean.shape[1] * neurons
        require_small_dimension(size)
        same_neuron = np.eye(neurons)
        paired = np.einsum("abcd,ij,kl->aibjckdl", self.cov[layer], same_neuron, same_neuron)
        paired = paired.reshape((size,) * 4)
        kappa = paired + paired.transpose(0, 2, 1, 3) + paired.transpose(0, 2, 3, 1)
        return ParaGaussian(np.kron(self.mean[layer], same_neuron), kappa)
