"""Running someone's model and leaving no trace on it."""

import random
from collections import OrderedDict, defaultdict, deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from copy import deepcopy
from typing import Any

import numpy as np
import torch
from torch import nn


@contextmanager
def borrowed(model: nn.Module) -> Iterator[nn.Module]:
    """Give each module copies of its tensors and containers, and put the originals back after.

    Hooks, buffers and submodules live in those containers, so whatever is added or updated in
    the meantime goes with the copies. The global random generators are put back too.
    """
    tensors: list[Any] = [*model.parameters(), *model.buffers()]
    if unborn := [each for each in tensors if bool(nn.parameter.is_lazy(each))]:
        # A lazy module changes class as it draws its weights, so lend a copy of the whole model.
        model = deepcopy(model, {id(t): type(t)(device=t.device, dtype=t.dtype) for t in unborn})
    copies: dict[int, torch.Tensor] = {}  # tied weights stay tied

    def duplicate(value: Any) -> Any:
        if type(value) in (dict, OrderedDict, defaultdict, list, set, deque):
            value = value.copy()
            if value and isinstance(value, dict):
                value.update({k: duplicate(v) for k, v in value.items() if torch.is_tensor(v)})
        elif torch.is_tensor(value) and not nn.parameter.is_lazy(value):
            if id(value) not in copies:
                copy = value.detach().clone()
                is_weight = isinstance(value, nn.Parameter)
                copies[id(value)] = (
                    nn.Parameter(copy, copy.is_floating_point()) if is_weight else copy
                )
            return copies[id(value)]
        return value

    with ExitStack() as afterwards:
        afterwards.enter_context(torch.random.fork_rng())
        afterwards.callback(random.setstate, random.getstate())
        afterwards.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        for module in list(model.modules()):
            afterwards.callback(object.__setattr__, module, "__dict__", vars(module))
            attributes = {name: duplicate(value) for name, value in vars(module).items()}
            attributes.pop("_compiled_call_impl", None)  # a compiled module runs as it was written
            if "_orig_mod" in module._modules:
                attributes["forward"] = module._orig_mod
            object.__setattr__(module, "__dict__", attributes)
        yield model
