"""The end of Mehler's series, against the closed form for E|x||y|."""

import numpy as np
import pytest
from scipy.special import gammaln

from paragaussian.gaussian.mehler import kink_tail
from paragaussian.gaussian.mesh import Mesh
from paragaussian.gaussian.products import Features


def mean_absolute_product(rho):
    return 2 / np.pi * (np.sqrt(1 - rho**2) + rho * np.arcsin(rho))


def remainder(rho, terms):
    """What is left of that function after its Taylor series up to ρ^terms."""
    k = np.arange(1, terms // 2 + 1)
    central = np.exp(gammaln(k - 0.5) - gammaln(k)) / np.sqrt(np.pi)
    series = 1 + np.power.outer(rho, 2 * k) @ (central / (2 * k * (2 * k - 1)))
    return mean_absolute_product(rho) - 2 / np.pi * series


@pytest.mark.parametrize("terms", [128, 1024, 4096])
@pytest.mark.parametrize("sign", [1, -1])
def test_kink_tail_is_the_share_of_a_kinks_remainder(terms, sign):
    rho = sign * (1 - np.array([0, 0.01, 0.1, 0.5, 1, 2]) / terms)
    expected = remainder(rho, terms) / remainder(1.0, terms)
    # It takes a sum for an integral, which is right to order 1 / terms.
    np.testing.assert_allclose(kink_tail(rho, terms), expected, rtol=4 / terms)


def test_the_last_term_carries_the_remainder_when_too_many_pairs_are_hard():
    angles = np.linspace(0, 0.06, 64)
    rho = np.cos(angles - angles[:, None])
    found = Features(np.abs, Mesh(np.abs), np.ones(64)).products(rho)
    assert np.abs(found - mean_absolute_product(rho)).max() < remainder(1.0, 4096) / 100
