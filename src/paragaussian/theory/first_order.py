"""The paper's recursion for the mean and covariance of Σ, to first order in 1/width.

It is the delta method, so any coordinates for Σ give the same answer. Ours are each variance's
relative change and each correlation's change. These stay of moderate size however the variance
grows, and keep their digits when two inputs nearly coincide and a chaotic network parts them.
"""

from typing import Any

import numpy as np

from ..arguments import Array, Mask
from ..gaussian.covariance import as_covariance, snapped_correlations
from ..limits import require_finite, require_room
from ..moments import Moments
from ..network import Network
from .infinite_width import infinite_width
from .linearised_layer import LinearisedLayer, correlation_coordinates
from .pairs import Pairs

MAX_INPUTS = 32


def first_order(net: Network, K0: Any) -> Moments:
    """Return E Σ = K + σ/n and Cov Σ = C/n, by the paper's Theorem 1.18 (chapter 12).

    Every expectation is taken at the infinite-width kernel K. The error is of order 1/n² at a
    fixed depth, and grows with depth / width: see `exact` and `resummed` for deep networks.

    Parameters
    ----------
    net : Network
    K0 : array_like, shape (A, A), or float
        The covariance of layer 0, for up to 32 inputs.

    Returns
    -------
    Moments
        Relative to the largest entry, C is accurate to 1e-6 and σ to 1e-4 for one or two inputs.
        Entries of C that mix three or four inputs, at variances near 1, are accurate to 1e-5, or
        to 1e-3 if the activation has a kink. When a chaotic network parts two inputs whose
        correlation has been 1 − ε, rounding adds an error of about 1e-14 / ε.

    Examples
    --------
    >>> moments = first_order(Network(width=100, depth=8), 1.0)
    >>> round(100 * moments.cov[8].item(), 6)  # C grows by 5 at each ReLU layer
    40.0
    """
    K0 = as_covariance("K0", K0)
    if len(K0) > MAX_INPUTS:
        raise ValueError(
            f"K0 is too large: first_order takes at most {MAX_INPUTS} inputs, not {len(K0):,}"
        )
    require_room((net.depth + 1) * K0.size**2, "the covariance", "use fewer inputs or layers")
    pairs = Pairs(len(K0))
    mean = infinite_width(net, K0)
    cov = np.zeros((*mean.shape, *K0.shape))
    scales, correlations = snapped_correlations(mean)
    rho = correlations[:, pairs.a, pairs.b]
    parting = _parting(rho)

    shift, spread = np.zeros(len(pairs.a)), np.zeros((len(pairs.a),) * 2)
    entry_spread, step = spread, None
    with np.errstate(over="ignore", invalid="ignore"):
        for layer, width in enumerate(net.widths, start=1):
            both = slice(layer - 1, layer + 1)
            if step is None or not step.serves(scales[both], correlations[both]):
                step = LinearisedLayer(net, pairs, scales[both], correlations[both], parting[layer])
            shift = step.jacobian @ shift + step.drift(entry_spread)
            spread = step.jacobian @ spread @ step.jacobian.T + step.noise / width

            to_entries = correlation_coordinates(pairs, -rho[layer])
            entry_spread = to_entries @ spread @ to_entries.T
            units = pairs.products(scales[layer])
            pair_cov = entry_spread * units * units[:, None] / 2
            require_finite("the covariance of Σ", pair_cov + pair_cov.T, layer)
            mean[layer] += (units * (to_entries @ shift))[pairs.index]
            cov[layer] = (pair_cov + pair_cov.T)[pairs.index][:, :, pairs.index]
    return Moments(mean, cov)


def _parting(rho: Array) -> Mask:
    """Mark the layers and pairs at which two inputs are far closer than they will later be."""
    gaps = 1 - rho**2
    return np.asarray((gaps > 0) & (4 * gaps < np.maximum.accumulate(gaps[::-1])[::-1]))
