"""The description of a randomly initialised, fully connected network."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .activations import Activation, TorchFunction, as_activation
from .arguments import variance, whole_number
from .gaussian.homogeneous import mean_square

MAX_DEPTH = 1_000_000


@dataclass(frozen=True, init=False)
class Network:
    """A fully connected network with independent Gaussian weights and biases (chapter 7).

    Layer 0 is Gaussian with covariance ``K0``. Each later layer sums `width` activations of the
    layer before, with weights of variance ``weight_var / width``, and adds a bias.

    Parameters
    ----------
    width : int or sequence of int
        One width, or one for each of the `depth` layers that are summed over.
    depth : int
        The index of the last layer, from 0 to a million.
    activation : str or callable
        ``linear``, ``relu``, ``leaky_relu`` (slope 0.01), ``abs``, ``tanh``, ``erf``, ``gelu``,
        ``silu``, ``elu``, ``sin``, or any elementwise torch callable.
    weight_var : float, optional
        The default, 1 / E[φ(G)²] for a standard normal G, keeps a variance of 1 at 1.
    bias_var : float
        The variance of each bias.

    Examples
    --------
    >>> Network(width=64, depth=8)
    Network(width=64, depth=8, activation='relu', weight_var=2.0, bias_var=0.0)
    >>> Network(width=[32, 16], depth=2, activation="tanh").widths
    (32, 16)
    """

    width: int | tuple[int, ...]
    depth: int
    activation: Activation
    weight_var: float
    bias_var: float

    def __init__(
        self,
        width: int | Sequence[int],
        depth: int,
        activation: str | TorchFunction | Activation = "relu",
        weight_var: float | None = None,
        bias_var: float = 0.0,
    ) -> None:
        depth = whole_number("depth", depth, least=0)
        if depth > MAX_DEPTH:
            raise ValueError(f"depth must be at most {MAX_DEPTH:,}, not {depth:,}")
        phi = as_activation(activation)
        if weight_var is None:
            weight_var = _normalising_weight_var(phi)
        vars(self).update(
            width=_checked_width(width, depth),
            depth=depth,
            activation=phi,
            weight_var=variance("weight_var", weight_var),
            bias_var=variance("bias_var", bias_var),
        )

    @property
    def widths(self) -> tuple[int, ...]:
        """The widths of layers 0 to ``depth - 1``: ``widths[l]`` neurons feed layer ``l + 1``."""
        return self.width if isinstance(self.width, tuple) else (self.width,) * self.depth


def _checked_width(width: Any, depth: int) -> int | tuple[int, ...]:
    if hasattr(width, "tolist"):
        width = width.tolist()
    if not isinstance(width, Sequence) or isinstance(width, str):
        return whole_number("width", width, least=1)
    if len(width) != depth:
        raise ValueError(f"width lists {len(width)} layers, but depth is {depth}")
    return tuple(whole_number("each width", each, least=1) for each in width)


def _normalising_weight_var(phi: Activation) -> float:
    second_moment = mean_square(phi.slopes) if phi.slopes else float(phi.value_moment(2, 1.0))
    if second_moment == 0:
        raise ValueError(f"activation {phi!r} is zero everywhere, so give weight_var yourself")
    return 1 / second_moment
