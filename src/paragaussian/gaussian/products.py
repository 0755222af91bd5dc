"""Means of products of one function at correlated normals, by the cheapest accurate method."""

import numpy as np

from ..arguments import Array, Indices, Mask, as_divisor
from .mehler import hermite_coefficients, hermite_rule, kink_tail
from .mesh import Function, Mesh
from .quadrature import PAIR_COLUMNS, REACH, PairMoments, PairRule, gaussian_mean
from .symmetric import for_upper_blocks, mirror

_SERIES_LENGTHS = (128, 1024, 4096)
_TOLERANCE = 1e-11
_MAX_RULES = 500


class Features:
    """The variables h_a = φ(s_a x_a) / size_a, for standard normals x_a.

    `sizes` holds the root mean squares of φ(s_a x_a), so that E h_a² = 1 and no power of a
    very large or very small variance is ever formed.
    """

    def __init__(self, phi: Function, mesh: Mesh, scales: Array) -> None:
        self.phi, self.mesh, self.scales = phi, mesh, scales
        self.sizes = np.sqrt(gaussian_mean(lambda z: phi(z) ** 2, scales**2, mesh))
        self.is_smooth = len(mesh.kinks(REACH * scales.max())) == 1  # away from zero, at least
        self._divisors = as_divisor(self.sizes)

    def __call__(self, inputs: Indices, x: Array) -> Array:
        """Return h for the given inputs, which index the first axis of `x`."""
        shape = (-1,) + (1,) * (x.ndim - 1)
        values = self.phi(self.scales[inputs].reshape(shape) * x)
        return values * (1 / self._divisors[inputs]).reshape(shape)

    def products(self, correlations: Array) -> Array:
        """Return the matrix E h_a h_b: by Mehler's series, and by quadrature where that is slow."""
        if len(correlations) == 1:
            return correlations
        magnitudes = np.abs(np.triu(correlations, 1))
        coefficients, tails, hard = self._cheapest_series(magnitudes)
        length = coefficients.shape[1]
        largest = magnitudes.max(where=~hard, initial=0)
        errors = tails.sum(axis=2).max(axis=0) * largest ** np.arange(1, length + 1)
        last = min(np.count_nonzero(errors > _TOLERANCE) | 1, length - 1)
        # One more term for each parity carries all that is left, so the sum is exact at ρ = ±1.
        terms = np.concatenate([coefficients[:, : last + 1], np.sqrt(tails[:, last])], axis=1)
        terms = (terms / as_divisor(np.linalg.norm(terms, axis=1, keepdims=True))).T.copy()
        if errors[last] <= _TOLERANCE:
            products = _power_series(terms, correlations)
        else:  # near ρ = ±1, it matters how far the rest is spread
            products = _power_series(terms[:-2], correlations)
            products += _power_series(terms[-2:], correlations) * kink_tail(correlations, length)
        for a, b in np.argwhere(hard).tolist():
            products[a, b] = products[b, a] = self.pair_rule(a, b, correlations[a, b]).mean()
        return products

    def pair_moments(self, a: Indices, b: Indices, rho: Array, directly: bool) -> PairMoments:
        """Return the moments of each pair: by series where they converge, unless `directly`."""
        moments, todo = np.empty((len(rho), PAIR_COLUMNS)), np.arange(len(rho))
        for length in _SERIES_LENGTHS[:2]:
            if directly or not self.is_smooth:
                break
            if np.count_nonzero(np.abs(rho[todo]) < 1) <= length // 512:
                break  # quadrature is quicker
            of_powers, of_derivatives, missing = self._expansions(length)
            first, other = a[todo], b[todo]
            terms = np.stack(
                [
                    of_each[total - j, first] * of_each[j, other]
                    for of_each, totals in ((of_derivatives, (0, 2, 4)), (of_powers, (4,)))
                    for total in totals
                    for j in range(total + 1)
                ]
            )
            terms *= np.vander(rho[todo], terms.shape[2], increasing=True)
            moments[todo] = terms.sum(axis=2).T
            unfinished = np.abs(terms[:, :, -16:]).sum(axis=2).max(axis=0) > 1e-8
            skipped = np.maximum(missing[first], missing[other]) * np.abs(rho[todo]) ** length
            todo = todo[unfinished | ~(skipped < 1e-9)]
        for pair in todo:
            moments[pair] = self.pair_rule(a[pair], b[pair], rho[pair]).moments()
        return PairMoments.from_rows(moments)

    def pair_rule(self, a: int, b: int, rho: float) -> PairRule:
        """Return the quadrature rule for h_a and h_b."""
        return PairRule(self.phi, self.mesh, self.scales[[a, b]], self._divisors[[a, b]], rho)

    def _cheapest_series(self, magnitudes: Array) -> tuple[Array, Array, Mask]:
        """Return a series' coefficients and tails, and the pairs that are too hard for it."""
        # The next series would cost as much as the quadrature of this many pairs.
        budgets = [length * (len(magnitudes) + 30) ** 2 / 1e6 for length in _SERIES_LENGTHS[1:]]
        for length, budget in zip(_SERIES_LENGTHS, [*budgets, _MAX_RULES], strict=True):
            coefficients, tails, misfits = self._series(length)
            hard = _hard_pairs(magnitudes, tails, misfits, _TOLERANCE)
            if np.count_nonzero(hard) <= budget:
                return coefficients, tails, hard
        # There are too many pairs to integrate one by one, so settle for less.
        tolerance = 1e-9 if self.is_smooth and self.scales.max() < 12 else 1e-4
        hard = _hard_pairs(magnitudes, tails, misfits, tolerance)
        close = (magnitudes > 1 - 1 / length) & (magnitudes < 1)  # chaos magnifies their errors
        if np.count_nonzero(close) <= _MAX_RULES:
            hard |= close
        return coefficients, tails, hard

    def _sides(self, length: int) -> tuple[Array, Array]:
        nodes, inputs = hermite_rule(length)[0][None], np.arange(len(self.scales))
        return self(inputs, nodes), self(inputs, -nodes)

    def _misfits(self, squares: Array) -> Array:
        """Return the error in each input's mean square, as the series' rule finds it."""
        return np.asarray(np.abs(squares.sum(axis=1) - (self.sizes > 0)))

    def _series(self, length: int) -> tuple[Array, Array, Array]:
        """Return coefficients, the even and odd mean square left after each, and `_misfits`."""
        coefficients, squares = hermite_coefficients(*self._sides(length), length)
        by_parity = np.zeros((*coefficients.shape, 2))
        for parity in range(2):
            by_parity[:, parity::2, parity] = coefficients[:, parity::2] ** 2
        tails = np.maximum(squares[:, None] - by_parity.cumsum(axis=1), 0)
        return coefficients, tails, self._misfits(squares)

    def _expansions(self, length: int) -> tuple[Array, Array, Array]:
        """Return the coefficients of the powers 0 to 4 of h, and of its derivatives 0 to 4.

        The last array is the mean square of h² that its series misses, or NaN if not trusted.
        """
        size, kept = len(self.scales), length - 4
        right, left = (
            np.cumprod([np.ones_like(side), *[side] * 4], axis=0).reshape(5 * size, -1)
            for side in self._sides(length)
        )
        coefficients, squares = hermite_coefficients(right, left, length)
        of_powers = coefficients.reshape(5, size, length)
        of_derivatives = [of_powers[1]]
        for _ in range(4):  # He_k' = k He_(k−1)
            shifted = of_derivatives[-1][:, 1:]
            of_derivatives.append(shifted * np.sqrt(np.arange(1, shifted.shape[1] + 1)))
        squares = squares.reshape(5, size, 2)
        missing = squares[2].sum(axis=1) - (of_powers[2] ** 2).sum(axis=1)
        missing[self._misfits(squares[1]) > _TOLERANCE] = np.nan
        return of_powers[..., :kept], np.stack([c[:, :kept] for c in of_derivatives]), missing


def _hard_pairs(magnitudes: Array, tails: Array, misfits: Array, tolerance: float) -> Mask:
    """Mark the pairs a < b for which a series with these tails and misfits is not good enough."""
    length = tails.shape[1]
    radius = (tolerance / max(tails[:, -1].sum(axis=1).max(), tolerance)) ** (1 / length)
    untrusted = misfits > tolerance
    return np.triu((magnitudes > radius) | untrusted | untrusted[:, None], 1)


def _power_series(terms: Array, rho: Array) -> Array:
    """Return Σ_k terms[k, a] terms[k, b] ρ_ab^k, by Horner's rule on blocks of one triangle."""
    if rho.size < 32:  # too small for a loop to pay
        powers = np.vander(rho.ravel(), len(terms), increasing=True).T.reshape(-1, *rho.shape)
        return np.asarray((terms[:, :, None] * terms[:, None] * powers).sum(axis=0))
    step = 1 if terms[::2].any() else 2  # an odd function has only odd terms
    result = np.empty_like(rho)

    def fill(rows: slice, columns: slice) -> None:
        block = rho[rows, columns]
        factor, total = block**step, np.zeros(block.shape)
        for term in terms[::-step]:
            total *= factor
            total += term[rows, None] * term[columns]
        mirror(total if step == 1 else total * block, result, rows, columns)

    for_upper_blocks(fill, len(rho))
    return result
