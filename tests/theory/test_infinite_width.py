import json
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

import paragaussian as pg
from tests.theory.oracles import (
    ACTIVATIONS,
    AWKWARD,
    HOMOGENEOUS,
    error,
    pair,
    product_means,
    random_kernel,
    sine_recursion,
)

TANGENTS = json.loads(Path(__file__).with_name("neural_tangents_kernels.json").read_text())
names = st.sampled_from(list(ACTIVATIONS))
kernels = st.builds(random_kernel, st.integers(1, 6), st.integers(1, 8), st.integers(0, 999))


def kernel(name, K0, depth, weight_var=None, bias_var=0.0):
    net = pg.Network(1, depth, ACTIVATIONS[name][0], weight_var, bias_var)
    return pg.infinite_width(net, K0)


def erf_kernel(K, depth, weight_var, bias_var):
    """The arcsine formula, which the package does not use."""
    for _ in range(depth):
        roots = np.sqrt(0.5 + np.diag(K))
        K = bias_var + weight_var * 2 / np.pi * np.arcsin(K / np.outer(roots, roots))
    return K


@pytest.mark.parametrize("case", TANGENTS["cases"], ids=lambda case: case["activation"])
def test_matches_neural_tangents(case):
    activation = nn.LeakyReLU(0.2) if "leaky" in case["activation"] else case["activation"]
    net = pg.Network(1, 8, activation, case["weight_var"], case["bias_var"])
    K = pg.infinite_width(net, TANGENTS["K0"])
    for layer, expected in case["K"].items():
        assert error(K[int(layer)], expected) < 1e-8


@pytest.mark.parametrize("variance", [1e-6, 1e-2, 1, 100])
@pytest.mark.parametrize("name", ACTIVATIONS)
def test_matches_brute_force(name, variance):
    K0 = variance * np.array([[1, 0.45, -0.7], [0.45, 0.25, -0.2], [-0.7, -0.2, 1]])
    expected = 1.5 * product_means(ACTIVATIONS[name][1], K0, 2)
    assert error(kernel(name, K0, 1, 1.5)[1], expected) < 1e-8


@pytest.mark.parametrize("variance", [1e-6, 1, 100])
@pytest.mark.parametrize(("inputs", "dimensions"), [(2, 1), (8, 2), (200, 3), (1500, 64)])
def test_erf_matches_its_closed_form(inputs, dimensions, variance):
    K0 = variance * random_kernel(inputs, dimensions)
    assert error(kernel("erf", K0, 2, 2.0, 1e-7)[2], erf_kernel(K0, 2, 2.0, 1e-7)) < 1e-8


def test_relu_matches_its_closed_form_on_thousands_of_inputs():
    K = random_kernel(2001, 5)
    found = kernel("relu", K, 2, 1.7, 0.1)[2]
    for _ in range(2):
        norms = np.sqrt(np.outer(np.diag(K), np.diag(K)))
        angle = np.arccos(np.clip(K / norms, -1, 1))
        K = 0.1 + 1.7 * norms * (np.sin(angle) + (np.pi - angle) * np.cos(angle)) / (2 * np.pi)
    assert error(found, K) < 1e-8
    np.testing.assert_array_equal(found, found.T)


@pytest.mark.parametrize(
    ("name", "inputs", "variance", "weight_var", "depth", "tolerance"),
    [
        ("tanh", 48, 100, 100, 2, 1e-8),
        ("elu", 48, 100, 1, 2, 1e-8),
        ("gelu", 96, 100, 4, 3, 1e-6),  # the variance grows to 800
        ("hardtanh", 48, 1, 4, 30, 1e-3),  # chaos magnifies any error near ρ = 1
        ("hardtanh", 96, 1, 4, 30, 3e-3),  # over 500 pairs nearly coincide
    ],
)
def test_a_crowd_of_close_inputs_agrees_with_its_pairs(
    name, inputs, variance, weight_var, depth, tolerance
):
    angles = np.append(0, np.geomspace(1e-4, 3, inputs - 1))
    K0 = variance * np.cos(angles - angles[:, None])
    K = kernel(name, K0, depth, weight_var)
    for other in range(1, inputs, inputs // 4):
        alone = kernel(name, pair(np.cos(angles[other]), variance), depth, weight_var)
        assert error(K[1:, 0, other], alone[1:, 0, 1]) < tolerance


@pytest.mark.parametrize("bias_var", [0, 0.1])
def test_equal_opposite_collinear_and_zero_inputs(bias_var):
    assert (
        error(kernel("erf", AWKWARD, 5, 2, bias_var)[5], erf_kernel(AWKWARD, 5, 2, bias_var)) < 1e-8
    )


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_inputs_on_a_line_need_only_one_normal(name):
    g, step = np.linspace(-9, 9, 360_001, retstep=True)
    h = ACTIVATIONS[name][1](np.outer(AWKWARD[0] / np.sqrt(AWKWARD[0, 0]), g))
    expected = (h * np.exp(-(g**2) / 2) * step / np.sqrt(2 * np.pi)) @ h.T
    assert error(kernel(name, AWKWARD, 1, 1.0)[1], expected) < 1e-8


@pytest.mark.parametrize("rho", [1, -1])
def test_chaos_never_parts_equal_or_opposite_inputs(rho):
    K = kernel("tanh", pair(rho, 0.7), 1000, 9.0)[-1]
    assert error(K, pair(rho, K[0, 0])) < 1e-12


@pytest.mark.parametrize(("weight_var", "bias_var"), [(np.pi / 4, 0), (1, 0.2), (3, 0.05)])
def test_depth_1000(weight_var, bias_var):
    K0 = random_kernel(3, 4)
    expected = erf_kernel(K0, 1000, weight_var, bias_var)
    assert error(kernel("erf", K0, 1000, weight_var, bias_var)[-1], expected) < 1e-8


@pytest.mark.parametrize("factor", [1e-80, 1e80])
def test_variance_changes_by_1e80(factor):
    grown = kernel("relu", pair(0.5), 80, 2 * factor ** (1 / 80))[-1]
    assert error(grown, factor * kernel("relu", pair(0.5), 80)[-1]) < 1e-8


@pytest.mark.parametrize(
    ("name", "variance", "limit"),
    [("gelu", 1e80, "relu"), ("elu", 1e80, "relu"), ("tanh", 1e-80, "linear")],
)
def test_extreme_variances_reach_a_homogeneous_limit(name, variance, limit):
    K0 = variance * random_kernel(3, 4)
    assert error(kernel(name, K0, 3, 2.0)[3], kernel(limit, K0, 3, 2.0)[3]) < 1e-8


def test_a_smooth_network_shrinks_by_1e80():
    expected = sine_recursion(pair(0.5), 80, 0.1)[0]
    assert error(kernel("sin", pair(0.5), 80, 0.1)[-1], expected) < 1e-8


@pytest.mark.parametrize("K0", [2, [[2]], np.float32(2), torch.tensor([[2.0]], requires_grad=True)])
def test_depth_0_returns_K0_as_float64(K0):
    found = kernel("tanh", K0, 0)
    np.testing.assert_array_equal(found, np.full((1, 1, 1), 2.0), strict=True)


@given(names, kernels, st.randoms())
def test_permuting_the_inputs_permutes_a_covariance_matrix(name, K0, random):
    order = random.sample(range(len(K0)), len(K0))
    K = kernel(name, K0, 2, bias_var=0.1)[2]
    assert error(kernel(name, K0[order][:, order], 2, bias_var=0.1)[2], K[order][:, order]) < 1e-8
    np.testing.assert_array_equal(K, K.T)
    assert np.linalg.eigvalsh(K)[0] > -1e-8 * K.max()


@given(st.sampled_from(HOMOGENEOUS), kernels)
def test_homogeneous_networks_keep_each_inputs_scale(name, K0):
    scales = np.outer(*[np.geomspace(1e-20, 1e20, len(K0))] * 2)
    assert error(kernel(name, scales * K0, 4) / scales, kernel(name, K0, 4)) < 1e-12


@pytest.mark.parametrize("route", [pg.infinite_width, pg.first_order])
@pytest.mark.parametrize(
    ("net", "K0", "cause"),
    [
        (pg.Network(8, 2), [[1, 0.5], [0.2, 1]], "not symmetric"),
        (pg.Network(8, 2), [[1, 2], [2, 1]], "not positive semi-definite"),
        (pg.Network(8, 2), [[0, 0.1], [0.1, 1]], "not positive semi-definite"),
        (pg.Network(8, 2), -1, "negative variance"),
        (pg.Network(8, 2), [[1, np.nan], [np.nan, 1]], "NaN"),
        (pg.Network(8, 2), [[1, 0, 0], [0, 1, 0]], "square"),
        (pg.Network(8, 2), [], "square"),
        (pg.Network(8, 2), np.ones(50_000), "square"),
        (pg.Network(8, 2), "one", "real numbers"),
        (pg.Network(8, 10**6), np.eye(32), "too large"),
        (pg.Network(8, 400, "relu", 20), 1, "overflows float64 at layer 309"),
        (pg.Network(8, 400, "gelu", 20), 1, "overflows float64"),
        (pg.Network(8, 4, torch.exp, 1), 1, "overflows float64|too rough"),
        (pg.Network(8, 2, "sin"), 1e12, "too rough"),
        (pg.Network(8, 2, "sin"), pair(0.5, 20_000), "too large"),
    ],
)
def test_bad_input_names_its_cause(route, net, K0, cause):
    with pytest.raises(ValueError, match=cause):
        route(net, K0)


@pytest.mark.parametrize("slope", [0.0, 0.2, 1.0, -1.0])
@pytest.mark.parametrize(("depth", "weight_var"), [(1, 2.0), (8, 2.0), (40, 100.0), (600, 2.0)])
def test_many_inputs_get_the_kernel_of_a_few(slope, depth, weight_var):
    x = np.random.default_rng(0).normal(size=(140, 3))
    x[1], x[2], x[3], x[-1] = 1e-30 * x[0], -x[0], 0, x[0] + 1e-5
    net = pg.Network(1, depth, lambda z: z.maximum(slope * z), weight_var)
    few = [0, 1, 2, 3, 4, 70, 138, 139]
    expected = pg.infinite_width(net, pg.gram(x)[np.ix_(few, few)])
    found = pg.infinite_width(net, pg.gram(x))
    assert (found == found.mT).all()
    scales = np.sqrt(np.einsum("laa->la", expected))
    allowed = 1e-11 * scales[:, :, None] * scales[:, None]
    assert (np.abs(found[:, few][:, :, few] - expected) <= allowed).all()
