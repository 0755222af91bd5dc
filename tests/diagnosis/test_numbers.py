"""Measurements against plain torch, and predictions against the theory and real networks."""

import numpy as np
import pytest
import torch
from scipy import stats
from torch import nn

import paragaussian as pg
from paragaussian.activations import as_activation
from paragaussian.diagnosis.prediction import Stack, bands
from paragaussian.diagnosis.responses import Response


def exactly_scaled(model, weight_var, bias_var):
    for index, layer in enumerate(model[::2]):
        target = (weight_var if index else 1) / layer.in_features
        layer.weight.data *= (target / layer.weight.square().mean()).sqrt()
        layer.bias.data = bias_var**0.5 * torch.randn_like(layer.bias).sign() * bool(index)
    return model


@pytest.mark.parametrize("activation", [nn.Tanh, nn.ReLU, nn.Sigmoid])
def test_measurements_match_a_pass_by_hand(mlp, activation):
    model, x = mlp(4, 64, activation, 40, 30, outputs=1).double(), torch.randn(1, 64).double()
    zs, h = [], x
    for part in model:
        h = part(h)
        zs += [h] if isinstance(part, nn.Linear) else []
    gradients = torch.autograd.grad(h.sum(), zs)  # with one output, its sign is immaterial
    forward, backward = (
        np.array([t.square().mean().sqrt().item() for t in ts]) for ts in (zs, gradients)
    )
    report = pg.diagnose(model, x)
    assert report.names == ("0", "2", "4", "6", "8")
    np.testing.assert_allclose(report.forward, forward)
    np.testing.assert_allclose(report.backward, backward)
    np.testing.assert_allclose(report.forward_ratio[1:], forward[1:] / forward[:-1])
    np.testing.assert_allclose(report.backward_ratio[:-1], backward[:-1] / backward[1:])


@pytest.mark.parametrize(
    "activation, is_flat",
    [
        (nn.ReLU, lambda z: z <= 0),
        (nn.Tanh, lambda z: z.tanh().abs() > 0.99),
        (nn.Sigmoid, lambda z: (z.sigmoid() - 0.5).abs() > 0.495),
        (nn.ReLU6, lambda z: (z <= 0) | (z >= 6)),
        (lambda: nn.LeakyReLU(0.2), lambda z: z != z),
    ],
)
@pytest.mark.parametrize("convolution", [False, True])
def test_saturated_and_dead_fractions(activation, is_flat, convolution):
    layer = nn.Conv1d(8, 40, 3) if convolution else nn.Linear(8, 40)
    layer.bias.data = torch.linspace(-30, 30, 40)
    x = 3 * torch.randn(50, 8, 8)
    flat = is_flat(layer(x)).movedim(1 if convolution else -1, 0).flatten(1)
    report = pg.diagnose(nn.Sequential(layer, activation()), x)
    assert report.saturated[0] == pytest.approx(flat.double().mean().item(), abs=2e-4)
    assert report.dead[0] == flat.all(1).double().mean().item()


def test_tiny_and_huge_float32_values_keep_their_scale(mlp, x):
    model = mlp(2)
    for factor in 1e-30, 1e30:
        np.testing.assert_allclose(
            pg.diagnose(model, factor * x).forward, factor * pg.diagnose(model, x).forward, 1e-4
        )


@pytest.mark.parametrize(
    "activation, weight_var, bias_var",
    [
        (nn.ReLU, 1 / 3, 0.01),
        (nn.ReLU, 9, 0),
        (nn.Tanh, 25 / 9, 0),
        (nn.Tanh, 0.3, 0),
        (nn.GELU, 2, 0.2),
    ],
)
def test_the_forecast_is_the_infinite_width_kernel(mlp, activation, weight_var, bias_var):
    model = exactly_scaled(mlp(16, 64, activation), weight_var, bias_var)
    kernel = pg.infinite_width(pg.Network(64, 16, activation(), weight_var, bias_var), 1.0)
    prediction = pg.diagnose(model, torch.ones(1, 64)).prediction
    np.testing.assert_allclose(prediction.forward**2, kernel[:, 0, 0], rtol=3e-3)


def test_the_band_follows_the_exact_law_of_the_variance(mlp):
    """A ReLU layer multiplies Σ by (2/n) χ² with Binomial(n, ½) degrees of freedom."""
    n, depth, rng = 256, 32, np.random.default_rng(0)
    factors = 2 / n * rng.chisquare(rng.binomial(n, 0.5, (100_000, depth)))
    log_scale = np.log(factors.prod(1) * rng.chisquare(n, 100_000) / n) / 2
    model = exactly_scaled(mlp(depth, n, outputs=n), 2, 0)
    band = np.log(pg.diagnose(model, torch.ones(1, 64)).prediction.forward_band[:, -1])
    # The band is right to first order in 1/n, and the next order is about 2% here.
    np.testing.assert_allclose((band - log_scale.mean()) / log_scale.std(), [-4, 4], rtol=0.03)


@pytest.mark.parametrize(
    "activation, weight_var", [(nn.ReLU, 2), (nn.Tanh, 25 / 9), (nn.GELU, 2.2)]
)
def test_predictions_are_the_means_over_wide_networks(mlp, activation, weight_var):
    sizes = torch.logspace(-0.5, 0.3, 32)[:, None]  # unequal inputs matter when φ bends
    ratios = []
    for _ in range(64):
        model = mlp(
            width=[256, 128, 256], activation=activation, weight_var=weight_var, bias_var=0.1
        )
        report = pg.diagnose(model, sizes * torch.randn(32, 64))
        theory = report.prediction
        squares = [
            (getattr(report, way) / getattr(theory, way)) ** 2 for way in ("forward", "backward")
        ]
        ratios.append(np.r_[*squares, 1 + (report.saturated - theory.saturated)[:-1]])
    # 3/128 allows for the bias of order depth over width.
    assert (np.abs(np.mean(ratios, 0) - 1) < 5 * stats.sem(ratios) + 3 / 128).all()


@pytest.mark.parametrize("activation, weight_var", [(nn.ReLU, 2), (nn.Tanh, 25 / 9), (nn.Tanh, 1)])
@pytest.mark.parametrize("way", ["forward", "backward"])
def test_the_bands_are_a_few_standard_deviations_wide(mlp, activation, weight_var, way):
    reports = [
        pg.diagnose(mlp(16, 64, activation, weight_var), torch.ones(1, 64)) for _ in range(64)
    ]
    measured = np.log([getattr(report, way) for report in reports])
    low, high = np.log([getattr(r.prediction, f"{way}_band") for r in reports]).swapaxes(0, 1)
    assert ((low < measured) & (measured < high)).all(1).mean() >= 0.95
    far = -2 if way == "forward" else 0
    assert 2.5 < (high - low)[:, far].mean() / 2 / measured[:, far].std() < 8


def test_the_gradient_inherits_the_spread_of_simulated_variances():
    """A layer multiplies the gradient's mean square by E erf'² = (4/π) / √(1 + 4Σ)."""
    n, depth, networks = 1024, 8, 2**15
    net = pg.Network(n, depth, "erf", weight_var=1.0)
    sigma = pg.sample_covariance(net, 1.0, networks, layers=range(depth), seed=0)[..., 0, 0]
    inherited = np.std(np.log1p(4 * sigma).sum(axis=0) / 2)
    K = pg.infinite_width(net, 1.0).ravel()[:-1]
    own = np.sqrt(np.log1p((3 * (1 + 4 * K) / np.sqrt(1 + 8 * K) - 1) / n).sum())
    readout = np.ptp(np.log(stats.chi2.ppf(stats.norm.cdf([-4, 4]), n))) / 2

    ones, response = np.ones(depth + 1), Response(as_activation("erf"))
    stack = Stack(np.ones(1), n * ones, n * ones, ones, 0 * ones, [response] * (depth + 1))
    half_width = np.ptp(np.log(bands(stack, ones)[1][:, 0]))  # of the log of the mean square
    found = np.sqrt(half_width**2 - readout**2) / 4 - own
    # Five standard errors of a standard deviation, and depth / n for the next order.
    assert found == pytest.approx(inherited, rel=5 / np.sqrt(2 * networks) + depth / n)


@pytest.mark.parametrize("K", [2, 4, 9])
def test_with_large_biases_the_sensible_weights_end_a_tenth_past_the_critical_line(K):
    weight_var = np.pi / 4 * np.sqrt(1 + 4 * K)  # erf's critical line, in closed form
    bias_var = K - weight_var * 2 / np.pi * np.arcsin(2 * K / (1 + 2 * K))
    _, greatest = Response(as_activation("erf")).sensible_weight_vars(bias_var)
    assert greatest == pytest.approx(1.1 * weight_var, rel=3e-3)  # it interpolates a table
