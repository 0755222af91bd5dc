"""The mean and covariance of Σ in closed form, at any width and depth."""

from typing import Any

import numpy as np

from ..arguments import Array
from ..gaussian.covariance import as_covariance, scales_and_correlations
from ..limits import require_finite, require_room
from ..moments import Moments
from ..network import Network


def exact(net: Network, K0: Any) -> Moments:
    """Return the moments of Σ with no approximation (chapters 13 and 15).

    They are known for a linear network on any inputs (the paper's Corollary 2.2), and for a
    positively homogeneous activation, such as ReLU, on one input (its Lemma 2.5). Both allow
    biases and unequal widths. Equal inputs count as one, and so, without biases, do inputs that
    point the same way.

    Parameters
    ----------
    net : Network
    K0 : array_like, shape (A, A), or a number
        The covariance of layer 0.

    Raises
    ------
    ValueError
        If there is no closed form, or the result overflows or would take over 4 GiB.

    Examples
    --------
    >>> from paragaussian import Network
    >>> exact(Network(width=100, depth=2), 1.0).cov.ravel()  # (1 + 5/n)^l − 1
    array([0.    , 0.05  , 0.1025])
    """
    K0 = as_covariance("K0", K0)
    require_room((net.depth + 5) * K0.size**2, "the covariance", "use fewer inputs or layers")
    mean = np.zeros((net.depth + 1, *K0.shape))
    cov = np.zeros(mean.shape + K0.shape)
    mean[0] = K0
    if net.depth == 0:
        return Moments(mean, cov)
    slopes = net.activation.slopes
    if slopes is None or not (slopes[0] == slopes[1] or _is_one_input(K0, net.bias_var)):
        raise ValueError(
            f"there is no closed form for activation {net.activation!r} on these inputs, only for "
            "linear networks and for ReLU-like ones on one input: use first_order, resummed or "
            "simulate"
        )
    squares = np.square(slopes)
    growth = net.weight_var * squares.mean()
    # Var φ(G)² / (E φ(G)²)², as a multiple of its linear value 2. For ReLU it is 5/2.
    excess = (3 * np.mean(squares**2) / squares.mean() ** 2 - 1) / 2 if growth else 0.0
    with np.errstate(over="ignore", invalid="ignore"):
        for layer, width in enumerate(net.widths):
            second = cov[layer] + np.multiply.outer(mean[layer], mean[layer])
            crossed = second.transpose(0, 2, 1, 3) + second.transpose(0, 2, 3, 1)
            mean[layer + 1] = net.bias_var + growth * mean[layer]
            cov[layer + 1] = growth**2 * (cov[layer] + excess * crossed / width)
            require_finite("Σ or its covariance", cov[layer + 1] + mean[layer + 1], layer + 1)
    return Moments(mean, cov)


def _is_one_input(K0: Array, bias_var: float) -> bool:
    scales, correlations = scales_and_correlations(K0)
    if bias_var > 0:
        return np.allclose(K0, K0[0, 0], rtol=1e-13, atol=0)
    return np.allclose(correlations[np.ix_(scales > 0, scales > 0)], 1, rtol=1e-13, atol=0)
