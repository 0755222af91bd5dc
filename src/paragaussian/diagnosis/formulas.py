"""Recognising an activation from the calls that compute it, however the model spells them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch

_ELEMENTWISE = """
    relu relu6 leaky_relu elu selu celu gelu silu mish softplus softsign tanh hardtanh sigmoid
    hardsigmoid hardswish log_sigmoid tanhshrink softshrink hardshrink threshold erf special_erf
    sin cos atan exp expm1 log log1p sqrt rsqrt square abs neg clamp clip clamp_min clamp_max
    maximum minimum where gt lt ge le add sub mul div truediv pow radd rsub rmul rdiv rpow
"""
_VALUE_PRESERVING = """
    view reshape flatten squeeze unsqueeze contiguous clone to float double half bfloat16 type_as
"""
ELEMENTWISE, VALUE_PRESERVING = set(_ELEMENTWISE.split()), set(_VALUE_PRESERVING.split())
MAX_CALLS = 64  # a formula that reuses its own result doubles in length each time


class Formula(NamedTuple):
    """A call whose arguments are constants or other formulas. With no function it is z itself."""

    function: Callable[..., torch.Tensor] | None = None
    args: tuple[Any, ...] = ()
    kwargs: tuple[tuple[str, Any], ...] = ()
    calls: int = 0

    def __call__(self, z: torch.Tensor) -> torch.Tensor:
        if self.function is None:
            return z.clone()  # the caller may work in place

        def value(argument: Any) -> Any:
            return argument(z) if isinstance(argument, Formula) else argument

        return self.function(*map(value, self.args), **{k: value(v) for k, v in self.kwargs})


def extended(
    kind: str, function: Callable[..., Any], args: list[Any], kwargs: dict[str, Any]
) -> Formula | None:
    """Return the formula after one more call, or None if that call is not elementwise.

    Arguments that are elementwise functions of z have been replaced by their formulas.
    """
    if kind in VALUE_PRESERVING or ("dropout" in kind and _drops_nothing(args, kwargs)):
        return args[0] if args and isinstance(args[0], Formula) else None
    if kind == "prelu" and isinstance(args[-1], torch.Tensor) and args[-1].min() == args[-1].max():
        function, args = torch.nn.functional.leaky_relu, [args[0], args[-1].max().item()]
    elif kind not in ELEMENTWISE and not (kind == "rrelu" and kwargs.get("training") is False):
        return None
    args = [a.item() if isinstance(a, torch.Tensor) and a.numel() == 1 else a for a in args]
    arguments = [*args, *kwargs.values()]
    calls = 1 + sum(each.calls for each in arguments if isinstance(each, Formula))
    if calls > MAX_CALLS or any(isinstance(each, torch.Tensor) for each in arguments):
        return None
    return Formula(function, tuple(args), tuple(kwargs.items()), calls)


def _drops_nothing(args: list[Any], kwargs: dict[str, Any]) -> bool:
    """``torch.dropout`` and its kin say `train` where ``torch.nn.functional`` says `training`."""
    given = dict(zip(("input", "p", "train"), args, strict=False)) | kwargs
    return not (given.get("p", 1) and given.get("training", given.get("train", True)))
