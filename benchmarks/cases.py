"""The calls that are timed, each with its baselines."""

import contextlib
import io
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache, partial

import numpy as np
import torch
from scipy import special, stats
from torch import nn

import paragaussian as pg
from paragaussian.arguments import Array

from . import baselines
from .timing import median_seconds

Timer = Callable[[], float | None]  # seconds for the same work, or None if it is not installed
PAIR = np.array([[1.0, 0.5], [0.5, 1.0]])
NUMPY_ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "relu": lambda z: np.maximum(z, 0),
    "linear": lambda z: z,
    "tanh": np.tanh,
    "gelu": lambda z: z * special.ndtr(z),
}


@dataclass
class Case:
    name: str
    call: Callable[[], object]
    baselines: dict[str, Timer] = field(default_factory=dict)


def timer(call: Callable[..., object], *arguments: object, share: int = 1) -> Timer:
    """Time a baseline that does one `share`-th of the work, and scale it up."""
    return lambda: share * median_seconds(partial(call, *arguments))


def tangents(activation: str, inputs: int) -> float | None:
    python = os.environ.get("TANGENTS_PYTHON")
    if not python:
        return None
    command = [python, "-m", "benchmarks.tangents", activation, str(inputs)]
    return float(subprocess.run(command, capture_output=True, check=True).stdout)


@cache
def vectors(inputs: int) -> Array:
    return np.random.default_rng(0).standard_normal((inputs, 64))


def kernel(inputs: int) -> Array:
    return pg.gram(vectors(inputs))


def sampling() -> Iterator[Case]:
    for route, activation, inputs, width, depth, networks in [
        ("simulate", "relu", 2, 64, 32, 2**15),
        ("simulate", "relu", 2, 64, 32, 10 * 2**15),
        ("simulate", "relu", 2, 64, 320, 2**15),
        ("simulate", "relu", 2, 640, 32, 2**15),
        ("simulate", "relu", 2, 16, 2, 2**10),
        ("simulate", "relu", 8, 64, 8, 2**14),
        ("simulate", "relu", 2, 4096, 4, 2**12),
        ("simulate", "relu", 2, 256, 1000, 2**9),
        ("simulate", "tanh", 2, 64, 8, 2**16),
        ("simulate", "gelu", 2, 64, 8, 2**16),
        ("sample", "relu", 1, 100, 8, 2**20),
        ("sample_covariance", "linear", 2, 32, 8, 2**19),
    ]:
        net = pg.Network(width, depth, activation)
        K0 = PAIR[:inputs, :inputs] if inputs <= 2 else kernel(inputs)
        share = max(1, min(networks * inputs * width * depth >> 25, 32))
        phi = NUMPY_ACTIVATIONS[activation]
        case = Case(
            f"{route}, {activation}, A={inputs}, n={width}, L={depth}, {networks:,} networks",
            partial(getattr(pg, route), net, K0, networks=networks),
            {"NumPy": timer(baselines.numpy_sampler, net, K0, networks // share, phi, share=share)},
        )
        if (width, depth, networks) == (64, 32, 2**15):
            case.baselines["weights"] = timer(baselines.explicit_weights, net, K0, 2**10, share=32)
            case.baselines["normals"] = timer(baselines.only_normals, networks * 2 * width * depth)
        yield case


def theory() -> Iterator[Case]:
    for activation, inputs in [("relu", 2), ("relu", 1000), ("tanh", 2), ("tanh", 300)]:
        net = pg.Network(64, 8, activation, weight_var=2 if activation == "relu" else 1)
        yield Case(
            f"infinite_width, {activation}, A={inputs}, L=8",
            lambda net=net, inputs=inputs: pg.infinite_width(net, kernel(inputs)),
            {"neural-tangents": partial(tangents, activation, inputs)},
        )
    for route, activation, inputs, width, depth in [
        ("first_order", "relu", 2, 64, 8),
        ("first_order", "gelu", 4, 64, 3),
        ("first_order", "relu", 8, 64, 3),
        ("first_order", "tanh", 8, 64, 3),
        ("first_order", "tanh", 2, 4096, 1000),
        ("exact", "relu", 1, 64, 8),
        ("exact", "linear", 8, 64, 1000),
        ("resummed", "relu", 2, 64, 32),
        ("resummed", "relu", 2, 4096, 1000),
    ]:
        name = f"{route}, {activation}, A={inputs}, n={width}, L={depth}"
        net = pg.Network(width, depth, activation)
        yield Case(name, partial(getattr(pg, route), net, kernel(inputs)))
    x = np.random.default_rng(0).standard_normal((1000, 784))
    yield Case("gram, 1,000 inputs of length 784", partial(pg.gram, x))
    yield Case("Network, from a torch module", partial(pg.Network, 64, 8, nn.Softplus()))
    yield Case("critical, tanh with biases", partial(pg.critical, "tanh", bias_var=0.05))


def densities() -> Iterator[Case]:
    moments = pg.exact(pg.Network(32, 4, "linear"), PAIR)
    law = moments.law()
    gaussian = stats.multivariate_normal(cov=PAIR)
    for count in (10, 10**6):
        points = np.random.default_rng(0).standard_normal((count, 2))
        yield Case(
            f"ParaGaussian.pdf, 2 dimensions, {count:,} points",
            partial(law.pdf, points),
            {"SciPy's Gaussian": timer(gaussian.pdf, points)},
        )
        yield Case(
            f"exact_law and its pdf, relu, n=100, L=8, {count:,} points",
            lambda x=points[:, 0]: pg.exact_law(pg.Network(100, 8), 1.0).pdf(x),
        )
    yield Case("Moments.law, 4 neurons", partial(moments.law, neurons=4))
    edges = np.linspace(-5, 5, 101)
    yield Case("ParaGaussian.bin_masses, 100 × 100", partial(law.bin_masses, edges, edges))
    yield Case("ParaGaussian.expect", partial(law.expect, lambda x: np.cos(x[:, 0] * x[:, 1])))
    yield Case("ParaGaussian.negative_mass", law.negative_mass)
    sigma = pg.sample_covariance(pg.Network(32, 1, "linear"), PAIR, networks=2**20)
    yield Case(
        "neuron_cumulant, order 6, 2²⁰ draws", partial(pg.neuron_cumulant, sigma, [0, 1] * 3)
    )


def the_rest() -> Iterator[Case]:
    for width, depth, batch in [(64, 32, 64), (1024, 8, 512)]:
        blocks = ((nn.Linear(width, width), nn.ReLU()) for _ in range(depth))
        model = nn.Sequential(*(layer for block in blocks for layer in block))
        x = torch.randn(batch, width)
        yield Case(
            f"diagnose, n={width}, L={depth}, batch {batch}",
            partial(pg.diagnose, model, x),
            {"one pass": timer(baselines.forward_and_backward, model, x)},
        )

    def check(draws: Array) -> None:
        with contextlib.redirect_stdout(io.StringIO()):
            pg.check("mean", 1, samples=draws)

    def python(code: str) -> None:
        subprocess.run([sys.executable, "-c", code], check=True)

    yield Case("check, 1,000,000 samples", partial(check, np.linspace(0, 2, 10**6)))
    for name, code in [
        ("import", "pass"),
        ("import and one call", "pg.exact(pg.Network(8, 2), 1)"),
    ]:
        yield Case(
            name,
            partial(python, f"import paragaussian as pg; {code}"),
            {"import torch": timer(python, "import torch")},
        )


def all_cases() -> Iterator[Case]:
    for group in (sampling, theory, densities, the_rest):
        yield from group()
