"""The entry point: run a model once in each direction, and set what happens against the theory."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_map_only

from ..arguments import Array
from .borrowing import borrowed
from .faults import Fault, judge, listed
from .measuring import as_stack, offsets, root_mean_square, saturated_and_dead
from .prediction import predict
from .report import Diagnosis
from .tracing import Layer, Tracer, tensors_in


def diagnose(model: nn.Module, x: Any) -> Diagnosis:
    """Measure a freshly initialised model layer by layer, and say what is wrong (chapter 20).

    Every model gets measurements. A plain stack of linear layers and elementwise activations
    also gets a prediction and a verdict. The model runs in its current mode, on copies of its
    tensors, and is left exactly as it was, as are `x` and the global random state.

    Parameters
    ----------
    model : torch.nn.Module
        Any eager module. Its output may be a tensor, or tuples, lists and dicts of them.
    x : tensor, ndarray, tuple or dict
        A batch of real inputs. A tuple is passed as ``model(*x)``, and a dict as ``model(**x)``.

    Returns
    -------
    Diagnosis
        It shows as a table and a plot in a notebook, and as text in a terminal.

    Examples
    --------
    >>> layers = [part for _ in range(8) for part in (nn.Linear(64, 64), nn.ReLU())]
    >>> model, x = nn.Sequential(*layers), torch.randn(100, 64)
    >>> report = diagnose(model, x)
    >>> report.flagged
    True
    >>> for name, scale in report.scales.items():
    ...     model.get_submodule(name).weight.data *= scale
    >>> diagnose(model, x).flagged
    False
    """
    if not isinstance(model, nn.Module):
        raise TypeError(f"model must be a torch.nn.Module, not {type(model).__name__}")
    with torch.inference_mode(False), torch.enable_grad(), borrowed(model) as model:
        args, kwargs = _arguments(model, x)
        with Tracer(model, (args, kwargs)) as tracer:
            output = model(*args, **kwargs)
        if not (layers := tracer.layers):
            raise ValueError("the model ran no layer to measure, such as nn.Linear or nn.Conv2d")
        ends = tracer.signals_in(output)
        tracer.note_activations(ends)
        saturated, dead = np.array([saturated_and_dead(layer) for layer in layers]).T
        measured = Diagnosis(
            names=tuple(layer.name for layer in layers),
            kinds=tuple(layer.kind for layer in layers),
            forward=np.array([root_mean_square(layer.z) for layer in layers]),
            backward=_gradient_scales(layers, tensors_in(output)),
            saturated=saturated,
            dead=dead,
            obstacle=next(iter(tracer.obstacles), None),
        )
    # Gradients that enter before the last layer are not in the theory.
    has_one_end = all(end.source == len(layers) - 1 for end in ends if end.tensor.requires_grad)
    judged = measured if measured.obstacle else _with_theory(measured, layers, has_one_end)
    return _with_breakdowns(judged)


def _arguments(model: nn.Module, x: Any) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """Return copies of the inputs, which the model may overwrite."""
    dtype = next((p.dtype for p in model.parameters() if p.is_floating_point()), None)

    def copied(values: Any) -> Any:
        if isinstance(values, np.ndarray):
            values = torch.tensor(values.copy(), dtype=dtype if values.dtype.kind == "f" else None)
        if values.isnan().any():
            raise ValueError("x contains NaN")
        return values.detach().clone().requires_grad_(values.is_floating_point()).clone()

    x = tree_map_only((Tensor, np.ndarray), copied, dict(x) if isinstance(x, Mapping) else x)
    if not any(tensor.numel() for tensor in tensors_in(x)):
        raise ValueError("x must hold a batch of at least one input, as a tensor or an array")
    return ((), x) if isinstance(x, dict) else (x if type(x) is tuple else (x,), {})


def _gradient_scales(layers: list[Layer], outputs: list[Tensor]) -> Array:
    """Send a gradient of random signs back from every output, so that no loss is needed."""
    outputs = [output for output in outputs if output.requires_grad]
    edges = [layer.edge for layer in layers if layer.edge]
    if not outputs or not edges:
        return np.full(len(layers), np.nan)
    generator = torch.Generator().manual_seed(1)
    signs = [torch.randint(2, y.shape, generator=generator).to(y) * 2 - 1 for y in outputs]
    total = torch.stack([(y * sign).sum() for y, sign in zip(outputs, signs, strict=True)]).sum()
    gradients = iter(torch.autograd.grad(total, edges, allow_unused=True))
    found = [next(gradients) if layer.edge else None for layer in layers]
    scales = np.array([root_mean_square(gradient) for gradient in found])
    return np.where(np.isnan(scales) & [each is not None for each in found], np.inf, scales)


def _with_theory(report: Diagnosis, layers: list[Layer], has_one_end: bool) -> Diagnosis:
    stack = as_stack(layers)
    if isinstance(stack, str):
        return replace(report, obstacle=stack)
    if not np.isfinite([*stack.weight_var, *stack.bias_var, *stack.inputs]).all():
        return replace(report, obstacle="some weights, biases or inputs are not finite")
    is_skewed = offsets(layers, "weight", np.sqrt(stack.weight_var / stack.fan_in)) > 0
    is_skewed[:-1] |= stack.weight_var[:-1] == 0  # only a head may start at zero
    if skewed := tuple(compress(report.names, is_skewed)):
        advice = f"The weights of {listed(skewed)} are not spread around zero: draw them again."
        obstacle = "the theory needs centred, random weights"
        return replace(report, obstacle=obstacle, faults=(Fault(advice, skewed),))
    if offsets(layers, "bias", np.sqrt(stack.bias_var))[:-1].sum() > 0.5:  # 0.01 each is harmless
        return replace(report, obstacle="the theory needs biases that are spread around zero")

    mended, faults = judge(stack, list(report.names))
    prediction = predict(stack, mended, report.backward[-1] if has_one_end else np.nan)
    prediction.saturated[np.isnan(report.saturated)] = np.nan
    low, high = prediction.forward_band
    strays = np.flatnonzero((report.forward + 1e-60 < low) | (report.forward > high))
    if len(strays) and not faults:
        name = report.names[strays[0]]
        message = (
            f"The signal leaves the band at layer {name!r}, though the weights have the right "
            "variance. Either weights or biases are not independent and centred (as after "
            "training), or this is a rare draw: try another seed."
        )
        faults = [Fault(message, (name,))]
    return replace(report, prediction=prediction, faults=tuple(faults))


def _with_breakdowns(report: Diagnosis) -> Diagnosis:
    """Name the layer where the signal, or else the gradient, first stops being finite."""
    signal = np.flatnonzero(~np.isfinite(report.forward))
    gradient = np.flatnonzero(np.isinf(report.backward))
    if not len(signal) and not len(gradient):
        return report
    what, layer = ("signal", signal[0]) if len(signal) else ("gradient", gradient[-1])
    name = report.names[layer]
    fault = Fault(f"The {what} first becomes NaN or infinite at layer {name!r}.", (name,))
    return replace(report, faults=(fault, *report.faults))
