"""The sampler's final judge: torch.nn networks with every weight drawn."""

import numpy as np
import pytest
import torch
from scipy import stats
from torch import nn

import paragaussian as pg

NETWORKS = 20_000
ONE = [[1.0, -2.0, 0.5]]
TWO = [[1.0, 1.0, 1.0], [1.0, -1.0, 0.5]]
OBTUSE = [[1.0, 0.2, 0.0], [-2.0, 0.3, 0.4]]
AWKWARD = [[1.0, 2.0, 0.0], [1.0, 2.0, 0.0], [-1.0, -2.0, 0.0], [0.0, 0.0, 0.0], [3.0, 6.0, 0.0]]
MANY = np.random.default_rng(0).standard_normal((10, 12)).tolist()


class Apply(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, z):
        return self.function(z)


def real_networks(x, widths, function, weight_var, bias_var):
    """Σ and two neurons of the last layer, from an nn.Sequential with fresh weights each time."""
    sizes = [*widths, 2]
    model = nn.Sequential(nn.Linear(len(x[0]), sizes[0], bias=False))
    for fan_in, fan_out in zip(widths, sizes[1:], strict=True):
        model.extend([Apply(function), nn.Linear(fan_in, fan_out)])
    generator = torch.Generator().manual_seed(0)
    x = torch.tensor(x, dtype=torch.float64)

    def variance(name, shape):
        if name.endswith("bias"):
            return bias_var
        return (1 if name == "0.weight" else weight_var) / shape[1]

    weights = {
        name: torch.randn(NETWORKS, *p.shape, generator=generator).double()
        * variance(name, p.shape) ** 0.5
        for name, p in model.named_parameters()
    }

    def run(part):
        own = {name: weights[name] for name, _ in part.named_parameters()}
        return torch.vmap(lambda w: torch.func.functional_call(part, w, x))(own).numpy()

    h = run(model[:-1])
    return bias_var + weight_var * h @ h.swapaxes(1, 2) / widths[-1], run(model)


def questions(sigma, z):
    a, b = np.triu_indices(min(sigma.shape[1], 5))
    determinant = sigma[:, 0, 0] * sigma[:, -1, -1] - sigma[:, 0, -1] ** 2
    answers = [*sigma[:, a, b].T, determinant, z[:, 0, 0], z[:, 0, 0] - z[:, -1, 0]]
    answers.append(z[:, 0, 0] * z[:, -1, 1])
    return np.round(answers, 3)  # so that rounding cannot split an atom in two


CASES = {
    "relu, one input": (ONE, [7, 7, 7], torch.relu, 2.0, 0.0),
    "relu, one input, bias, unequal widths": (ONE, [3, 70, 1], torch.relu, 1.5, 0.3),
    "leaky, one input": (ONE, [4, 5], nn.LeakyReLU(0.4), 1.0, 0.1),
    "abs, one input": (ONE, [4, 2], torch.abs, 1.0, 0.0),
    "relu, two inputs": (TWO, [12, 12, 12], torch.relu, 2.0, 0.0),
    "relu, obtuse inputs, bias": (OBTUSE, [9, 5], torch.relu, 2.0, 0.2),
    "relu, two inputs, only live neurons": (TWO, [32, 33], torch.relu, 2.0, 0.0),
    "mirrored relu, wide after narrow, bias": (OBTUSE, [2, 40], lambda z: (-z).relu(), 2.0, 0.2),
    "relu, wide after either input has died": (OBTUSE, [2, 40], torch.relu, 2.0, 0.0),
    "relu, two inputs, in slabs": (OBTUSE, [301], torch.relu, 2.0, 0.0),
    "relu, width 1": (OBTUSE, [1, 1], torch.relu, 2.0, 0.0),
    "relu, width 2": (TWO, [2, 2, 2], torch.relu, 2.0, 0.0),
    "mirrored relu": (OBTUSE, [5, 5], lambda z: 3 * torch.relu(-z), 0.2, 0.0),
    "steeper on the left": (TWO, [5, 5], nn.LeakyReLU(-2.5), 0.3, 0.1),
    "relu, awkward inputs": (AWKWARD, [3, 3], torch.relu, 2.0, 0.0),
    "linear": (TWO, [6, 3, 6], torch.clone, 1.0, 0.0),
    "linear, bias, narrower than the inputs": (MANY, [3, 1, 4], lambda z: -2 * z, 0.3, 0.2),
    "linear, awkward inputs": (AWKWARD, [2, 2], torch.clone, 1.0, 0.1),
    "tanh, bias": (TWO, [8, 4, 8], torch.tanh, 2.0, 0.1),
    "tanh, awkward inputs": (AWKWARD, [4, 4], torch.tanh, 2.0, 0.0),
    "gelu, many inputs": (MANY, [12, 3], nn.GELU(), 2.0, 0.1),
    "a callable": (AWKWARD, [5, 5], nn.Softplus(), 1.0, 0.0),
    "elu, wide": (TWO, [300], nn.ELU(), 1.0, 0.0),
}


@pytest.mark.parametrize("case", CASES)
def test_law_of_sigma_and_neurons(case):
    x, widths, function, weight_var, bias_var = CASES[case]
    net = pg.Network(widths, len(widths), function, weight_var, bias_var)
    sigma = pg.sample_covariance(net, pg.gram(x), NETWORKS)
    z = pg.sample(net, pg.gram(x), NETWORKS, neurons=2)
    real = real_networks(x, widths, function, weight_var, bias_var)
    test = stats.ks_2samp(questions(sigma, z), questions(*real), axis=1, method="asymp")
    assert test.pvalue.min() > 1e-6


def test_the_judge_notices_a_small_error():
    net = pg.Network(12, 3, weight_var=2.1)
    sigma = pg.sample_covariance(net, pg.gram(TWO), NETWORKS)
    real, _ = real_networks(TWO, [12] * 3, torch.relu, 2.0, 0.0)
    assert stats.ks_2samp(sigma[:, 0, 0], real[:, 0, 0]).pvalue < 1e-6
