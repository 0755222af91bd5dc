import itertools

import numpy as np
import pytest
import sympy
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

import paragaussian as pg

seeds = st.integers(0, 2**32)


def random_law(dim, seed, size=0.3):
    rng = np.random.default_rng(seed)
    root = rng.normal(size=(dim, 2 * dim + 1)) / np.sqrt(2 * dim)
    raw = size * rng.normal(size=(dim,) * 4)
    kappa = np.mean([raw.transpose(order) for order in itertools.permutations(range(4))], axis=0)
    return pg.ParaGaussian(root @ root.T + 0.2 * np.eye(dim), kappa)


def test_density_is_the_gaussian_plus_its_fourth_derivatives():
    law = random_law(2, seed=1)
    x = sympy.Matrix(sympy.symbols("x y"))
    cov = sympy.Matrix(law.cov)
    gaussian = sympy.exp(-(x.T * cov.inv() * x)[0] / 2) / (2 * sympy.pi * sympy.sqrt(cov.det()))
    density = gaussian + sum(
        law.kappa[index] / 24 * gaussian.diff(*(x[i] for i in index))
        for index in itertools.product(range(2), repeat=4)
    )
    points = np.random.default_rng(0).normal(size=(20, 2)) * 2
    np.testing.assert_allclose(law.pdf(points), sympy.lambdify(list(x), density)(*points.T))


@pytest.mark.parametrize(
    ("dim", "shape"), [(1, ()), (1, (5,)), (1, (5, 1)), (2, (2,)), (2, (1, 2)), (3, (4, 5, 3))]
)
def test_takes_points_as_scipy_does(dim, shape):
    law = random_law(dim, seed=2).gaussian()
    points = np.random.default_rng(0).normal(size=shape)
    expected = stats.multivariate_normal(cov=law.cov).pdf(points)
    for given_as in (points, points.tolist(), torch.tensor(points)):
        np.testing.assert_allclose(law.pdf(given_as), expected, strict=True)


@given(st.integers(1, 4), seeds)
def test_moments_are_the_ones_asked_for(dim, seed):
    law = random_law(dim, seed)
    i, j, k, m = np.random.default_rng(seed).integers(dim, size=4)
    S = law.cov

    def moment(*index):
        return law.expect(lambda x: x.reshape(-1, dim)[:, list(index)].prod(axis=1))

    assert moment() == pytest.approx(1)
    assert moment(i, j) == pytest.approx(S[i, j])
    wick = S[i, j] * S[k, m] + S[i, k] * S[j, m] + S[i, m] * S[j, k]
    assert moment(i, j, k, m) == pytest.approx(wick + law.kappa[i, j, k, m])


@given(st.integers(2, 3), seeds)
def test_fourier_transform_and_linear_maps(dim, seed):
    law = random_law(dim, seed)
    u = np.random.default_rng(seed).normal(size=dim) / 2
    assert law.fourier(u) == pytest.approx(law.expect(lambda x: np.cos(x @ u)), abs=1e-9)
    assert law.linear_map(u).fourier(1.0) == pytest.approx(law.fourier(u))


def test_marginal_integrates_the_density():
    law = random_law(2, seed=3)
    expected = integrate.quad(lambda x: law.pdf([x, 0.7]), -np.inf, np.inf)[0]
    assert law.marginal(1).pdf(0.7) == pytest.approx(expected)


def test_expectations_with_kinks_and_jumps():
    law = pg.ParaGaussian(1.0, 0.9)
    tail = stats.norm.sf(1.3) + stats.norm.pdf(1.3) * 0.9 / 24 * (1.3**3 - 3 * 1.3)
    assert law.expect(lambda x: x > 1.3) == pytest.approx(tail, abs=1e-9)
    assert law.bin_masses([1.3, np.inf]).item() == pytest.approx(tail, abs=1e-12)
    for dim, accuracy in [(2, 1e-4), (4, 1e-3)]:
        law = random_law(dim, seed=4)
        box = law.marginal([0, 1]).bin_masses([0.3, np.inf], [-np.inf, 1.0]).item()
        inside = law.expect(lambda x: (x[:, 0] > 0.3) & (x[:, 1] < 1))
        assert inside == pytest.approx(box, abs=accuracy)


def first_coordinate_heavy(dim):
    kappa = np.zeros((dim,) * 4)
    kappa[0, 0, 0, 0] = 1.4
    return pg.ParaGaussian(np.eye(dim), kappa)


def heavy_tail(x):
    return stats.norm.sf(x) + stats.norm.pdf(x) * 1.4 / 24 * (x**3 - 3 * x)


@pytest.mark.parametrize("dim", [2, 5, 8])
def test_expectations_see_beyond_the_last_node(dim):
    inside = first_coordinate_heavy(dim).expect(lambda x: abs(x[:, 0]) < 4.2)
    assert inside == pytest.approx(1 - 2 * heavy_tail(4.2), abs=1e-5)


@pytest.mark.parametrize("dim", [2, 5])
def test_expectations_see_between_the_nodes(dim):
    outside = first_coordinate_heavy(dim).expect(lambda x: abs(x[:, -1] - 0.15) > 0.1)
    assert outside == pytest.approx(stats.norm.cdf(0.05) + stats.norm.sf(0.25), abs=1e-4)


def test_a_capped_polynomial_keeps_its_cap():
    # What the cap removes is the integral of (x⁴)' P(|X| > x) beyond it.
    removed = integrate.quad(lambda x: 8 * x**3 * heavy_tail(x), 300**0.25, 20)[0]
    capped = first_coordinate_heavy(2).expect(lambda x: np.minimum(x[:, 0] ** 4, 300))
    assert capped == pytest.approx(4.4 - removed, abs=1e-4)


@pytest.mark.parametrize("dim", [5, 8])
def test_polynomials_stay_exact_in_many_dimensions(dim):
    moment = first_coordinate_heavy(dim).expect(lambda x: x[:, 0] ** 4 + x[:, 1] ** 5)
    assert moment == pytest.approx(4.4, abs=1e-10)


def test_bin_masses_match_brute_force():
    law = random_law(2, seed=5)
    masses = law.bin_masses([-np.inf, -1, 0.2, 50, np.inf], [-np.inf, 0.5, 2.5, np.inf])
    expected = integrate.dblquad(lambda y, x: law.pdf([x, y]), -1, 0.2, 0.5, 2.5)[0]
    assert masses[1, 1] == pytest.approx(expected, abs=1e-10)
    assert masses.sum() == pytest.approx(1, abs=1e-12)


def test_orthant_of_a_nearly_singular_gaussian():
    law = pg.ParaGaussian([[1, 0.99], [0.99, 1]], np.zeros((2,) * 4))
    sheppard = 1 / 4 + np.arcsin(0.99) / (2 * np.pi)
    assert law.bin_masses([0, np.inf], [0, np.inf]).item() == pytest.approx(sheppard, abs=1e-11)


@pytest.mark.parametrize("kappa", [-9, -0.5, 0, 3.99, 4.5, 30])
def test_negative_mass_in_one_dimension(kappa):
    law = pg.ParaGaussian(1.0, kappa)
    x = np.linspace(-12, 12, 400_001)
    expected = np.trapezoid(np.maximum(-law.pdf(x), 0), x)
    assert law.negative_mass() == pytest.approx(expected, rel=1e-6, abs=1e-15)
    assert (law.negative_mass() > 0) == (not 0 <= kappa <= 4)


def test_negative_mass_in_two_dimensions():
    law = random_law(2, seed=6, size=5)
    axis = np.linspace(-10, 10, 1001)
    density = law.pdf(np.stack(np.meshgrid(axis, axis), axis=-1))
    assert law.negative_mass() == pytest.approx(np.maximum(-density, 0).sum() * 0.02**2, rel=2e-4)


@pytest.mark.parametrize("scale", [1e-40, 1e40])
def test_extreme_and_unequal_scales(scale):
    law, factors = random_law(3, seed=7), np.array([scale, 1, scale])
    scaled, point = law.linear_map(np.diag(factors)), np.array([0.3, -1.0, 2.0])
    assert scaled.pdf(point * factors) * scale**2 == pytest.approx(law.pdf(point))
    assert scaled.pdf([np.inf, 0, -np.inf]) == 0


@pytest.mark.parametrize("K0", [[[1, 1], [1, 1]], [[1, -2], [-2, 4]], [[1, 0], [0, 0]]])
def test_a_singular_law_has_everything_but_a_density(K0):
    law = pg.exact(pg.Network(width=8, depth=1, activation="linear"), K0).law()
    with pytest.raises(ValueError, match="singular"):
        law.pdf([0, 0])
    assert law.expect(lambda x: x[:, 0] ** 4) == pytest.approx(3 * (1 + 2 / 8))
    assert law.marginal(0).pdf(0) == pytest.approx(stats.norm.pdf(0) * (1 + 6 / 8 / 8))
    assert law.negative_mass() == 0


def test_a_point_mass():
    law = pg.ParaGaussian(0.0, 0.0)
    assert (law.expect(np.cos), law.fourier(3.0), law.negative_mass()) == (1, 1, 0)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: pg.ParaGaussian([[1, 2], [2, 1]], np.zeros((2,) * 4)), "semi-definite"),
        (lambda: pg.ParaGaussian(np.eye(2), 0.1), "shape"),
        (lambda: pg.ParaGaussian(np.eye(2), np.arange(16).reshape((2,) * 4)), "symmetric"),
        (lambda: pg.ParaGaussian(1, np.nan), "NaN"),
        (lambda: pg.ParaGaussian(0, 1).expect(np.cos), "singular"),
        (lambda: random_law(2, 0).pdf([1, 2, 3]), "2 coordinates"),
        (lambda: random_law(2, 0).pdf([1, np.nan]), "NaN"),
        (lambda: random_law(2, 0).marginal([2]), "below 2"),
        (lambda: random_law(2, 0).expect(lambda x: x), "one value per point"),
        (lambda: random_law(1, 0).bin_masses([1, 0]), "increasing"),
        (lambda: random_law(6, 0).bin_masses(*[[0, np.inf]] * 6), "points"),
        (lambda: pg.exact(pg.Network(8, 1), 1).law(neurons=1000), "at most 32"),
        (lambda: pg.exact(pg.Network(8, 1), 1).law(layer=2), "layer"),
        (lambda: pg.exact(pg.Network(8, 1), 1).law(layer=True), "layer"),
        (lambda: pg.exact(pg.Network(8, 1), 1).law(neurons=10**10), "at most 32"),
        (lambda: random_law(2, 0).marginal([0] * 10**4), "at most 32"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
