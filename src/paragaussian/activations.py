"""Activation functions, by name or from any elementwise torch callable."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from typing import Any

import numpy as np
lazy import torch

from .arguments import Array
from .gaussian.mesh import Mesh
from .gaussian.quadrature import gaussian_mean

type TorchFunction = Callable[[torch.Tensor], torch.Tensor]

STEP = 1e-5  # of finite differences, which are then good to about 1e-10


@dataclass(frozen=True)
class _InTorch:
    """A function of torch's, looked up when it is called: the closed forms never import torch."""

    path: str

    def __call__(self, z: torch.Tensor) -> torch.Tensor:
        function: TorchFunction = attrgetter(self.path)(torch)
        return function(z)


@dataclass(frozen=True, repr=False)
class Activation:
    """An elementwise function φ. Call it on NumPy arrays; `function` takes tensors.

    `slopes` is ``(a, b)`` when φ(z) is az for z > 0 and bz for z < 0, and otherwise None.
    """

    name: str
    function: TorchFunction
    slopes: tuple[float, float] | None = None

    def __call__(self, z: Array) -> Array:
        return self.function(torch.from_numpy(np.array(z, dtype=np.float64))).numpy()

    def __repr__(self) -> str:
        return repr(self.name)

    @cached_property
    def mesh(self) -> Mesh:
        """Where φ bends and has its kinks, for quadrature."""
        return Mesh(self)

    def value_moment(self, power: int, K: Any) -> Array:
        """Return E[φ(z)^power] for z drawn from N(0, K)."""
        return gaussian_mean(lambda z: self(z) ** power, K, self.mesh)

    def slope_moment(self, power: int, K: Any) -> Array:
        """Return E[φ'(z)^power] for z drawn from N(0, K), with K > 0."""

        def slope(z: Array) -> Array:
            step = STEP * np.minimum(np.abs(z), 1)  # it never straddles a kink at zero
            return np.asarray((self(z + step) - self(z - step)) / ((z + step) - (z - step)))

        return gaussian_mean(lambda z: slope(z) ** power, K, self.mesh)


NAMED = {
    activation.name: activation
    for activation in (
        Activation("linear", _InTorch("clone"), (1.0, 1.0)),
        Activation("relu", _InTorch("relu"), (1.0, 0.0)),
        Activation("leaky_relu", _InTorch("nn.functional.leaky_relu"), (1.0, 0.01)),
        Activation("abs", _InTorch("abs"), (1.0, -1.0)),
        Activation("tanh", _InTorch("tanh")),
        Activation("erf", _InTorch("erf")),
        Activation("gelu", _InTorch("nn.functional.gelu")),
        Activation("silu", _InTorch("nn.functional.silu")),
        Activation("elu", _InTorch("nn.functional.elu")),
        Activation("sin", _InTorch("sin")),
    )
}

# A callable is recognised by its values here: dense where activations bend, and far out as well.
_MAGNITUDES = np.concatenate([np.geomspace(1e-60, 1e60, 241), np.linspace(0.01, 12, 1200)])
_PROBES = np.concatenate([-_MAGNITUDES, _MAGNITUDES])


def as_activation(activation: str | TorchFunction | Activation) -> Activation:
    """Look up a name, or wrap a callable and recognise it if it is a known function."""
    if isinstance(activation, Activation):
        return activation
    if isinstance(activation, str) and activation.lower() in NAMED:
        return NAMED[activation.lower()]
    if not callable(activation):
        raise ValueError(
            f"unknown activation {activation!r}: use one of {', '.join(NAMED)}, "
            "or an elementwise torch callable"
        )
    wrapped = _wrap(activation)
    values = _probe(wrapped)
    for known in NAMED.values():
        if _agree(values, known(_PROBES)):
            return known
    right, minus_left = wrapped(np.array([1.0, -1.0])).tolist()
    if _agree(values, np.where(_PROBES > 0, right, -minus_left) * _PROBES):
        return Activation(wrapped.name, wrapped.function, (right, -minus_left))
    return wrapped


def _agree(first: Array, second: Array) -> bool:
    return np.allclose(first, second, rtol=1e-13, atol=0)


def _wrap(function: TorchFunction) -> Activation:
    """Evaluate in float64 on a copy, so that in-place and parametrised modules are safe."""
    name = getattr(function, "__name__", None) or repr(function)
    if isinstance(function, torch.nn.Module):
        function = copy.deepcopy(function).to("cpu", torch.float64)

    def evaluate(z: torch.Tensor) -> torch.Tensor:
        with torch.no_grad():
            return function(z.to(torch.float64, copy=True)).to(z.dtype)

    return Activation(name, evaluate)


def _probe(activation: Activation) -> Array:
    """Return the values at the probes, having made sure that the function is elementwise."""
    pieces = np.array_split(_PROBES, 7)
    try:
        with torch.random.fork_rng(devices=[]):
            values = activation(_PROBES)
            piecewise = np.concatenate([activation(piece[::-1])[::-1] for piece in pieces])
    except Exception as error:
        raise ValueError(
            f"activation {activation!r} must map a tensor to a tensor, but raised: {error}"
        ) from error
    if values.shape != _PROBES.shape or not np.allclose(values, piecewise, equal_nan=True):
        raise ValueError(f"activation {activation!r} must be elementwise and not random")
    if not np.isfinite(values[np.abs(_PROBES) <= 12]).all():
        raise ValueError(f"activation {activation!r} returns NaN or infinity")
    return values
