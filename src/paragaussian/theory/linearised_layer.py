"""How one layer carries a small change in Σ forward, and the noise that it adds."""

import numpy as np

from ..arguments import Array, Mask, as_divisor
from ..gaussian import homogeneous
from ..gaussian.products import Features
from ..gaussian.quartic import QuarticRule
from ..network import Network
from .pairs import Pairs

_PRICE = np.array([0.5, 1, 0.5])  # Price's theorem: ∂/∂K_aa is ½∂_a², but ∂/∂K_ab is ∂_a ∂_b
_ORDERS = np.add.outer(np.arange(3), np.arange(3))


def correlation_coordinates(pairs: Pairs, rho: Array) -> Array:
    """Return the map from δΣ_ab / √(K_aa K_bb) to δρ_ab, for a ≠ b. At −`rho` it is the inverse."""
    return pairs.linear_map(_correlation_forms(pairs, rho))


def _correlation_forms(pairs: Pairs, rho: Array) -> Array:
    forms = np.ones((len(rho), 3))
    forms[:, 0] = forms[:, 2] = (pairs.a != pairs.b) * rho / -2
    return forms


class LinearisedLayer:
    """The terms of the 1/n recursion for one layer, in `correlation_coordinates`.

    `scales` and `correlations` describe the kernel before and after the layer. The noise of the
    `parting` pairs will be amplified, so if φ has no `slopes` it is integrated directly and not
    found by subtraction.

    Attributes
    ----------
    jacobian : the derivative of the kernel map, the paper's J.
    noise : the covariance of what one neuron adds to Σ.
    """

    def __init__(
        self, net: Network, pairs: Pairs, scales: Array, correlations: Array, parting: Mask
    ) -> None:
        self._pairs, self._scales, self._correlations = pairs, scales, correlations
        self._is_parting = bool(parting.any())
        phi, (rho, new_rho) = net.activation, correlations[:, pairs.a, pairs.b]
        wide, features, rule = np.empty(0), None, None
        if phi.slopes is not None:
            sizes, moments = scales[0], homogeneous.pair_moments(phi.slopes, rho)
            if len(pairs.wide):
                wide = homogeneous.quartic_moments(phi.slopes, correlations[0], pairs.wide)
        else:
            features = Features(phi, phi.mesh, scales[0])
            sizes = features.sizes
            moments = features.pair_moments(pairs.a, pairs.b, rho, directly=self._is_parting)
            if len(pairs.wide):
                rule = QuarticRule(features, correlations[0])
                wide = rule.means(pairs.wide)

        # A neuron adds forms[p] · (h_a², h_a h_b, h_b²) to the coordinate of the pair p = (a, b).
        gains = pairs.products(np.sqrt(net.weight_var) * sizes / as_divisor(scales[1]))
        forms = _correlation_forms(pairs, new_rho) * gains[pairs.entries]
        forms[(pairs.a != pairs.b) & (np.abs(rho * new_rho) == 1)] = 0  # collinear for certain
        self._output = output = pairs.linear_map(forms)
        self._hessians = moments.fourth[:, _ORDERS] * np.outer(_PRICE, _PRICE)
        derivatives = pairs.linear_map(moments.second * _PRICE)
        self.jacobian = output @ derivatives @ correlation_coordinates(pairs, -rho)
        covariance = pairs.fourfold(moments.quartic, wide) - np.outer(moments.mean, moments.mean)
        self.noise = output @ covariance @ output.T
        if features is not None:
            self._integrate_parting_noise(features, rule, rho, forms, parting)

    def _integrate_parting_noise(
        self, features: Features, rule: QuarticRule | None, rho: Array, forms: Array, parting: Mask
    ) -> None:
        """Overwrite the noise of the parting pairs. There is a `rule` from three inputs on."""
        pairs = self._pairs
        for p in np.flatnonzero(parting):
            a, b = pairs.a.item(p), pairs.b.item(p)
            self.noise[p, p] = features.pair_rule(a, b, rho[p]).variance(forms[p])
            if rule is not None:
                undone = np.flatnonzero(~parting | (np.arange(len(rho)) > p))
                others = np.setdiff1d(undone, pairs.entries[p])
                inputs = np.stack(np.broadcast_arrays(a, b, pairs.a[others], pairs.b[others]), 1)
                both = np.stack(np.broadcast_arrays(forms[p], forms[others]), 1)
                self.noise[p, others] = self.noise[others, p] = rule.covariances(inputs, both)

    def drift(self, entry_spread: Array) -> Array:
        """Return the shift of the mean, given the covariance of the δΣ_ab / √(K_aa K_bb)."""
        entries = self._pairs.entries
        blocks = entry_spread[entries[:, :, None], entries[:, None]]
        return np.asarray(self._output @ (self._hessians * blocks).sum(axis=(1, 2)) / 2)

    def serves(self, scales: Array, correlations: Array) -> bool:
        """Return whether another layer has the same terms, as it does at a fixed point."""
        gaps = 1 - np.abs(correlations)
        return bool(
            not self._is_parting
            and (np.abs(correlations - self._correlations) <= 1e-10 * np.sqrt(gaps)).all()
            and (np.abs(scales - self._scales) <= 1e-10 * scales).all()
        )
