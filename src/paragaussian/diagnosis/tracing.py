"""Following a batch through a model, one torch call at a time, to find its layers."""

import dataclasses
import re
from collections import Counter
from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.autograd.graph import GradientEdge, get_gradient_edge
from torch.overrides import TorchFunctionMode

from .formulas import Formula, extended

# The calls that count as layers, with what to call them and the axis that runs over their units.
LAYERS = {
    r"linear": ("linear", -1),
    r"conv(_transpose)?\dd": ("convolution", 1),
    r"(batch|instance|group)_norm": ("normalisation", 1),
    r"(layer|rms)_norm": ("normalisation", -1),
    r"\w+_pool\dd": ("pooling", 1),
    r"embedding(_bag)?": ("embedding", -1),
    r"\w+_attention(_forward)?": ("attention", -1),
    r"(lstm|gru|rnn_tanh|rnn_relu)(_cell)?": ("recurrent", -1),
    r"matmul|mm|addmm|einsum|bilinear": ("product", -1),
}
INPUT = -1


@dataclasses.dataclass
class Layer:
    """One layer's output z, before its activation, and where to collect its gradient."""

    name: str
    kind: str
    axis: int
    z: Tensor
    edge: GradientEdge | None
    activation: Formula = Formula()  # noqa: RUF009
    operands: Mapping[str, Any] = dataclasses.field(default_factory=dict)  # of a linear layer


class Signal(NamedTuple):
    """A tensor, the last layer behind it, and its formula in that layer's z if it has one."""

    tensor: Tensor
    version: int
    source: int
    formula: Formula | None


def tensors_in(value: Any) -> list[Tensor]:
    """List the tensors in any nest of tuples, lists, mappings and dataclasses."""
    if isinstance(value, Tensor):
        return [value]
    if isinstance(value, tuple | list):
        return [tensor for item in value for tensor in tensors_in(item)]
    if isinstance(value, Mapping):
        return tensors_in(list(value.values()))
    if dataclasses.is_dataclass(value):
        return tensors_in([getattr(value, field.name) for field in dataclasses.fields(value)])
    return []


@cache
def _layer_kind(call: str) -> tuple[str, int] | None:
    return next((kind for pattern, kind in LAYERS.items() if re.fullmatch(pattern, call)), None)


class Tracer(TorchFunctionMode):
    """Records `layers`, and in `obstacles` why they are no plain stack. Hooks into `model`."""

    def __init__(self, model: nn.Module, inputs: Any) -> None:
        self.layers: list[Layer] = []
        self.obstacles: list[str] = []
        self._signals: dict[int, Signal] = {}
        self._follow(tensors_in(inputs), INPUT, None)
        self._uses: Counter[str] = Counter()
        self._seen_weights: set[int] = set()
        self._weight_names = {id(weight): name for name, weight in model.named_parameters()}
        self._modules, self._running = dict(model.named_modules()), [""]
        for name, module in self._modules.items():
            module.register_forward_pre_hook(partial(self._enter, name), prepend=True)
            module.register_forward_hook(self._leave, always_call=True)

    def _enter(self, name: str, *_: Any) -> None:
        self._running.append(name)

    def _leave(self, *_: Any) -> None:
        self._running.pop()

    def _follow(self, tensors: list[Tensor], source: int, formula: Formula | None) -> None:
        for tensor in tensors:
            if not tensor.is_inference():
                self._signals[id(tensor)] = Signal(tensor, tensor._version, source, formula)

    def signals_in(self, value: Any) -> list[Signal]:
        """Look up the tensors in `value`. One that was changed through a view loses its formula."""
        known = [self._signals[id(each)] for each in tensors_in(value) if id(each) in self._signals]
        return [s if s.version == s.tensor._version else s._replace(formula=None) for s in known]

    def note_activations(self, signals: list[Signal]) -> None:
        """These signals have left their run of elementwise calls, so their formulas are final."""
        for signal in signals:
            if signal.formula is not None and signal.formula.calls:
                self.layers[signal.source].activation = signal.formula

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        signals = self.signals_in([*args, *kwargs.values()])
        result = func(*args, **kwargs)
        call = getattr(func, "__name__", "").strip("_")
        outputs = tensors_in(args[0] if call == "setitem" else result)
        if not outputs or not (signals or call in ("linear", "embedding")):
            return result
        sources = {signal.source for signal in signals}
        if len(sources) == 1 and all(signal.formula is not None for signal in signals):
            known = {id(signal.tensor): signal.formula for signal in signals}
            positional = [known.get(id(each), each) for each in args]
            keywords = {key: known.get(id(each), each) for key, each in kwargs.items()}
            formula = extended(call, func, positional, keywords)
            z, output = self.layers[signals[0].source].z, outputs[0]
            keeps_units = output.numel() == z.numel() and output.shape[-1:] == z.shape[-1:]
            if (
                formula is not None
                and keeps_units
                and (output.is_floating_point() or output.dtype is torch.bool)
            ):
                self._follow(outputs, max(sources), formula)
                return result
        self.note_activations(signals)
        kind = _layer_kind(call)
        if len(sources) > 1 and call == "add" and outputs[0].is_floating_point():
            kind = "sum", self.layers[max(sources)].axis
        if kind:
            operands = dict(zip(("input", "weight", "bias"), args, strict=False)) | kwargs
            return self._record(*kind, result, signals, operands)
        if len(sources) > 1:
            self.obstacles.append(f"two paths meet, in a call of {call}")
        self._follow(outputs, max(sources), None)
        return result

    def _record(
        self, kind: str, axis: int, result: Any, signals: list[Signal], operands: dict[str, Any]
    ) -> Any:
        """Add a layer, and return what the model should carry on with."""
        z, *others = tensors_in(result)
        if z._is_view() and z is not operands.get("input"):
            z = z.clone()  # an in-place call on a view would take its edge out of the graph
        name = self._running[-1]
        if kind == "linear" and not isinstance(self._modules[name], nn.Linear):
            name = self._weight_names.get(id(operands["weight"]), name).removesuffix(".weight")
        name = name or type(self._modules[""]).__name__
        self._uses[name] += 1
        name += f" ({self._uses[name]})" if self._uses[name] > 1 else ""
        edge = get_gradient_edge(z) if z.requires_grad else None
        layer = Layer(name, kind, axis, z.detach().clone(), edge)
        if kind == "linear":
            layer.operands = operands
            self._check_link(layer, signals)
        else:
            self.obstacles.append(f"layer {name!r} ({kind}) is outside the theory")
        self._follow([z], len(self.layers), Formula())
        self._follow(others, len(self.layers), None)
        self.layers.append(layer)
        return z if isinstance(result, Tensor) else (z, *result[1:])

    def _check_link(self, layer: Layer, signals: list[Signal]) -> None:
        """In a stack, new weights act on an elementwise function of the layer before."""
        links = [(signal.source, signal.formula is not None) for signal in signals]
        weight = layer.operands["weight"]
        if weight.data_ptr() in self._seen_weights:
            self.obstacles.append(f"layer {layer.name!r} reuses weights")
        elif weight.ndim != 2 or (self.layers and links != [(len(self.layers) - 1, True)]):
            self.obstacles.append(
                f"the input of layer {layer.name!r} is not an elementwise function of the layer "
                "before (if the cause is dropout, call model.eval() first)"
            )
        elif self.layers and signals[0].formula is not None:
            self.layers[-1].activation = signals[0].formula
        self._seen_weights.add(weight.data_ptr())
