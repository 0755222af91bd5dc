"""sample and sample_covariance: exact laws, extreme inputs, seeds and refusals."""

import tracemalloc

import numpy as np
import pytest
import sympy
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import digamma

import paragaussian as pg
from paragaussian.simulation.draws import LATTICE, heads, in_sectors, single_normals
from paragaussian.simulation.relu_pair import COSINES, SINES


def pair(rho):
    return np.array([[1, rho], [rho, 1]])


def assert_mean(draws, expected):
    error = np.abs(draws.mean(axis=0) - expected)
    assert (error <= 5 * draws.std(axis=0) / np.sqrt(len(draws))).all()


def test_single_normals_are_normal_far_into_the_tails():
    z = single_normals(np.random.default_rng(0), (2**23 + 1,))
    edges = np.array([-np.inf, -4.5, -4, -3, -1, -1e-3, 0, 1e-3, 1, 3, 4, 4.5, np.inf])
    counts = np.histogram(z, edges)[0]
    assert stats.chisquare(counts, np.diff(stats.norm.cdf(edges)) * len(z)).pvalue > 1e-6
    assert_mean(z[: 2**22].astype(float) ** 2 * z[2**22 + 1 :] ** 2, 1)  # a sine and its cosine


def test_the_lattice_is_even():
    assert max(sympy.continued_fraction(sympy.Rational(LATTICE, 2**31))) <= 3


@pytest.mark.parametrize("theta", [1e-4, 1e-3, 0.3, 1.0, np.pi / 2, 3.0])
def test_the_table_of_directions_has_the_arc_cosine_moments(theta):
    h = np.maximum([SINES, SINES * np.cos(theta) - COSINES * np.sin(theta)], 0.0, dtype=float)
    sine, cosine, rest = np.sin(theta), np.cos(theta), np.pi - theta
    # For ReLU with weight variance 2, from E R² = 2 and E R⁴ = 8.
    assert 4 * np.mean(h[0] * h[1]) == pytest.approx((sine + rest * cosine) / np.pi, abs=1e-7)
    fourth = 2 * (3 * sine * cosine + rest * (1 + 2 * cosine**2)) / np.pi
    assert 32 * np.mean((h[0] * h[1]) ** 2) == pytest.approx(fourth, abs=6e-7)


@pytest.mark.parametrize("flips", [1, 63, 64, 65, 256])
def test_counts_in_sectors_are_binomial(flips):
    k = in_sectors(np.random.default_rng(0), flips, np.tile(np.arange(16), 20_000)).reshape(-1, 16)
    chance = np.arange(16) / 32
    assert_mean(k, flips * chance)
    assert_mean((k - flips * chance) ** 2, flips * chance * (1 - chance))


@pytest.mark.parametrize("flips", [1, 63, 64, 65, 128, 1024, 1025])
def test_heads_are_binomial(flips):
    k = heads(np.random.default_rng(0), flips, 10**5)
    assert_mean(k, flips / 2)
    assert_mean((k <= flips // 2).astype(float), stats.binom.cdf(flips // 2, flips, 0.5))


@pytest.mark.parametrize("K0", [1.0, pair(0.0)])
def test_three_moments_of_a_relu_network(K0):
    n, depth = 64, 3
    sigma = pg.sample_covariance(pg.Network(n, depth), K0, 2**18)[:, -1, -1]
    growth = np.array([1, 1 + 5 / n, 1 + 15 / n + 44 / n**2])
    assert_mean(sigma[:, None] ** [1, 2, 3], growth**depth)


@pytest.mark.parametrize("width", [1, 31, 32, 64, 256, 257, 512, 513, 20_000])
@pytest.mark.parametrize("rho", [-0.9, 0.3])
def test_one_relu_layer_has_the_arc_cosine_mean(width, rho):
    sigma = pg.sample_covariance(pg.Network(width, 1), pair(rho), 2**21 // (width + 16))
    kernel = (np.sqrt(1 - rho**2) + rho * (np.pi - np.arccos(rho))) / np.pi
    assert_mean(sigma, pair(kernel))


@pytest.mark.parametrize("activation", ["relu", "leaky_relu", "linear", "abs"])
@pytest.mark.parametrize("scale", [1e-80, 1e80])
def test_homogeneous_networks_scale_exactly(activation, scale):
    K0 = np.array([[4, 1], [1, 1.0]])
    plain = pg.Network(16, 8, activation)
    scaled = pg.Network(16, 8, activation, weight_var=plain.weight_var * scale ** (1 / 8))
    expected = pg.sample_covariance(plain, K0, 100)
    assert np.allclose(pg.sample_covariance(scaled, K0, 100) / scale, expected, atol=1e-3)


@pytest.mark.parametrize(
    ("activation", "scale", "factor"),
    [("tanh", 1e-80, 1), ("gelu", 1e-80, 1 / 4), ("gelu", 1e80, 1 / 2), ("elu", 1e80, 1 / 2)],
)
def test_other_activations_at_extreme_variances(activation, scale, factor):
    net = pg.Network(32, 2, activation, weight_var=1.0)
    sigma = pg.sample_covariance(net, scale * pair(0.5), 4000)
    assert_mean(sigma[:, 1, 1] / scale, factor**2)


@pytest.mark.parametrize("activation", ["relu", "leaky_relu", "linear", "abs"])
@pytest.mark.parametrize("gap", [1e-6, 1e-9, 1e-13])
def test_nearly_equal_inputs_keep_their_distance(activation, gap):
    # Away from the kink φ is linear, so the mean squared distance is kept.
    rho = 1 - gap
    z = pg.sample(pg.Network(16, 2, activation), pair(rho), 2**16)[..., 0]
    assert_mean((z[:, 0] - z[:, 1]) ** 2 / (2 * (1 - rho)), 1)


@pytest.mark.parametrize("width", [32, 700])
def test_a_thin_relu_pair_keeps_its_area(width):
    # In a thin pair, half the neurons are on for both inputs, and act as a linear layer.
    rho = 1 - 1e-6
    area = np.linalg.det(pg.sample_covariance(pg.Network(width, 1), pair(rho), 2**13))
    assert_mean(area / (1 - rho**2), 1 - 1 / width)


def test_equal_and_opposite_inputs_survive_a_thousand_chaotic_layers():
    K0 = 2 * np.outer([1, 1, -1, 0], [1, 1, -1, 0])
    sigma = pg.sample_covariance(pg.Network(33, 1000, "tanh", weight_var=9.0), K0, 7)
    assert (sigma[:, 0, 0] > 1).all()
    assert np.allclose(sigma, sigma[:, :1, :1] * K0 / 2, rtol=1e-12, atol=0)


@pytest.mark.parametrize("K0", [1.0, pair(0.0)])
def test_depth_1000_has_the_right_mean_logarithm(K0):
    n, k = 64, np.arange(1, 65)
    per_layer = stats.binom.pmf(k, n, 0.5) @ (np.log(4 / n) + digamma(k / 2))
    sigma = pg.sample_covariance(pg.Network(n, 1000), K0, 256)
    assert_mean(np.log(sigma[:, 0, 0]), 1000 * per_layer)


@pytest.mark.parametrize("K0", [1.0, pair(0.3)])
@pytest.mark.parametrize("width", [1, 2])
def test_narrow_relu_layers_die(width, K0):
    dead = pg.sample(pg.Network(width, 3), K0, 2**15)[:, -1, 0] == 0
    assert_mean(dead.astype(float), 1 - (1 - 0.5**width) ** 3)


def test_depth_zero_is_gaussian():
    K0 = np.array([[2, -1], [-1, 3.0]])
    assert (pg.sample_covariance(pg.Network(5, 0), K0, 3) == K0).all()
    z = pg.sample(pg.Network(5, 0), torch.tensor(K0), 2**14, neurons=40).reshape(2**14, -1)
    columns = [0, 1, 39, 40, 41, 79]
    products = z[:, columns, None] * z[:, None, columns]
    assert_mean(products, np.kron(K0, np.eye(3)))


def test_a_gram_matrix_rounded_to_float32_is_reproduced():
    x = torch.randn(12, 3, generator=torch.Generator().manual_seed(0))
    K0 = x @ x.T
    sigma = pg.sample_covariance(pg.Network(10**15, 1, "linear"), K0, 1)[0]
    assert np.abs(sigma - K0.numpy()).max() < 1e-5 * K0.max()


@given(
    x=st.lists(st.tuples(st.integers(-2, 2), st.integers(-2, 2)), min_size=1, max_size=5),
    widths=st.lists(st.integers(1, 6), max_size=4),
    activation=st.sampled_from(["linear", "relu", "leaky_relu", "abs", "tanh", "gelu"]),
    bias_var=st.sampled_from([0.0, 0.5]),
)
def test_sigma_is_a_covariance_of_the_right_rank(x, widths, activation, bias_var):
    net = pg.Network(widths, len(widths), activation, bias_var=bias_var)
    sigma = pg.sample_covariance(net, pg.gram(x), 20)
    assert sigma.dtype == np.float64
    assert (sigma == sigma.swapaxes(1, 2)).all()
    values = np.linalg.eigvalsh(sigma)
    rounding = 1e-12 * values[:, -1:]
    assert (values >= -rounding).all()
    assert (values > rounding).sum(axis=1).max() <= (widths[-1] + (bias_var > 0) if widths else 2)


@pytest.mark.parametrize("draw", [pg.sample, pg.sample_covariance])
def test_layers_come_from_one_pass(draw):
    net = pg.Network(8, 4)
    some = draw(net, pair(0.2), 50, layers=[-1, 0, 2, 4])
    assert (some[0] == draw(net, pair(0.2), 50)).all()
    assert (some[0] == some[3]).all()
    assert (some[2] == draw(pg.Network(8, 2), pair(0.2), 50)).all()


def test_neurons_belong_to_the_sigma_of_the_same_seed():
    net = pg.Network(4, 6, "linear")
    z = pg.sample(net, 1.0, 20_000, layers=[5, 6], seed=3)
    sigma = pg.sample_covariance(net, 1.0, 20_000, layers=[5, 6], seed=3)
    standard = (z / np.sqrt(sigma))[..., 0, 0]
    assert stats.kstest(standard.ravel(), "norm").pvalue > 1e-6
    assert_mean(standard[0] * standard[1], 0)


def test_no_two_seeds_or_chunks_share_draws():
    seeds = [0, 1, 2, 2**32, 2**32 + 1, 2**64, np.int64(7)]
    draws = [pg.sample(pg.Network(64, 1), 1.0, 2**16, seed=seed) for seed in seeds]
    assert len(np.unique(draws)) == len(seeds) * 2**16


@pytest.mark.parametrize("call", [pg.sample, pg.sample_covariance, pg.simulate])
@pytest.mark.parametrize(
    ("K0", "options", "cause"),
    [
        ([[1, 0.5], [0, 1]], {}, "symmetric"),
        (pair(2), {}, "semi-definite"),
        (np.nan, {}, "NaN"),
        (1, {"networks": 0}, "networks"),
        (1, {"networks": 1.5}, "networks"),
        (1, {"seed": -1}, "seed"),
    ],
)
def test_bad_input_names_its_cause(call, K0, options, cause):
    with pytest.raises(ValueError, match=cause):
        call(pg.Network(4, 2), K0, **options)


@pytest.mark.parametrize("layers", [[3], [], 2, [0.5], [False, True, True]])
def test_bad_layers(layers):
    with pytest.raises(ValueError, match="layer"):
        pg.sample(pg.Network(4, 2), 1.0, layers=layers)


@pytest.mark.parametrize("activation", ["relu", "linear", "gelu"])
def test_overflow_is_an_error(activation):
    with pytest.raises(ValueError, match="overflows float64 at layer 4"):
        pg.sample(pg.Network(8, 9, activation, weight_var=1e100), pair(0), 100)


@pytest.mark.parametrize(
    "request_",
    [
        lambda: pg.sample(pg.Network(4, 2), 1.0, 10**12),
        lambda: pg.sample(pg.Network(4, 2), 1.0, 10, neurons=10**12),
        lambda: pg.sample(pg.Network(10**10, 2, "tanh"), 1.0, 1),
        lambda: pg.sample(pg.Network(10**30, 2), 1.0, 1),
        lambda: pg.simulate(pg.Network(4, 8), np.eye(100)),
        lambda: pg.simulate(pg.Network(4, 10**6), 1.0),
    ],
)
def test_too_much_is_refused_before_allocating(request_):
    pg.simulate(pg.Network(1, 0), 1.0, 2)  # imports
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match="too large"):
            request_()
        assert tracemalloc.get_traced_memory()[1] < 2**23
    finally:
        tracemalloc.stop()
