import dataclasses

import numpy as np
import pytest
import torch
from scipy import integrate, stats

import paragaussian as pg
from tests.theory.oracles import ACTIVATIONS


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_the_default_weight_var_keeps_unit_variance(name):
    activation, phi = ACTIVATIONS[name]
    square, _ = integrate.quad(
        lambda z: phi(z) ** 2 * stats.norm.pdf(z), -12, 12, points=[-1, 0, 1]
    )
    assert pg.Network(8, 2, activation).weight_var * square == pytest.approx(1, abs=1e-10)


@pytest.mark.parametrize(
    "width", [[3, 5], (3, 5), range(3, 6, 2), np.r_[3, 5], torch.tensor([3, 5])]
)
def test_any_sequence_gives_the_widths(width):
    assert pg.Network(width, 2) == pg.Network((3, 5), 2)
    assert pg.Network(width, 2).widths == (3, 5)


@pytest.mark.parametrize("depth", [0, 3])
def test_one_width_serves_every_layer(depth):
    assert pg.Network(np.int64(4), depth).widths == (4,) * depth


def test_a_network_is_a_value():
    net = pg.Network(8, 2, "tanh", torch.tensor(1.5), np.float32(0.5))
    assert {net} == {pg.Network(8, 2, torch.tanh, 1.5, 0.5)}
    assert dataclasses.replace(net, depth=3) == pg.Network(8, 3, "tanh", 1.5, 0.5)
    with pytest.raises(dataclasses.FrozenInstanceError):
        net.depth = 3


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        *(({"width": bad}, "width must be") for bad in (0, -1, 2.5, True, None, "8", [8, 0])),
        ({"width": [8, 8, 8]}, "width lists 3 layers, but depth is 2"),
        *(({"depth": bad}, "depth must be") for bad in (-1, 1.5, None, 10**7)),
        *(({"weight_var": bad}, "weight_var must be") for bad in (-1, np.nan, np.inf, "2")),
        *(({"bias_var": bad}, "bias_var must be") for bad in (-1, np.nan, None)),
        ({"activation": "rleu"}, "unknown activation 'rleu'"),
        ({"activation": torch.zeros_like}, "zero everywhere"),
    ],
)
def test_bad_input_names_its_cause(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        pg.Network(**{"width": 8, "depth": 2} | arguments)


@pytest.mark.parametrize(
    "route",
    [pg.infinite_width, pg.first_order, pg.exact, pg.resummed, pg.simulate, pg.sample_covariance],
)
@pytest.mark.parametrize("depth", [0, 2])
def test_no_route_writes_to_or_keeps_the_callers_matrix(route, depth):
    K0 = np.array([[2.0, 0.5], [0.5, 1.0]])
    K0.flags.writeable = False
    result = route(pg.Network(16, depth, "linear"), K0)
    assert not np.shares_memory(K0, result if isinstance(result, np.ndarray) else result.mean)
    assert not np.shares_memory(K0, pg.ParaGaussian(K0, np.zeros((2,) * 4)).cov)
