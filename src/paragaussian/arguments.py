"""Turning what a caller passes into arrays and numbers, or an error that names the cause."""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[np.float64]
type Indices = NDArray[np.intp]
type Mask = NDArray[np.bool]


def as_array(values: Any) -> Array:
    """Return a number, list, NumPy array or tensor as a float64 array."""
    if hasattr(values, "detach"):  # a tensor; asking by type would import torch
        values = values.detach().cpu()
        values = (values if values.is_complex() else values.double()).numpy()
    if np.iscomplexobj(values):
        raise TypeError("complex numbers are not supported")
    return np.asarray(values, dtype=np.float64)


def as_divisor(scales: Array) -> Array:
    """Return `scales` with each zero replaced by one, to divide by."""
    return np.where(scales > 0, scales, 1.0)


def finite_array(name: str, values: Any) -> Array:
    """Return `values` as a float64 array with no NaN or infinity."""
    try:
        array = as_array(values)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be an array of real numbers: {error}") from error
    if not np.isfinite(array).all():
        raise ValueError(f"{name} must be finite, but contains NaN or infinity")
    return array


def whole_number(name: str, value: Any, least: int) -> int:
    """Return `value` as an int of at least `least`."""
    if not _is_integer(value) or int(value) < least:
        raise ValueError(f"{name} must be an integer of at least {least}, not {value!r}")
    return int(value)


def variance(name: str, value: Any) -> float:
    """Return `value` as a finite float that is not negative."""
    if getattr(value, "ndim", None) == 0:
        value = value.item()
    if not isinstance(value, Real) or not 0 <= float(value) < math.inf:
        raise ValueError(f"{name} must be a finite number of at least 0, not {value!r}")
    return float(value)


def layer_index(layer: Any, depth: int) -> int:
    """Return `layer` as an index from 0 to `depth`, counting negative ones from the end."""
    if not _is_integer(layer) or not -depth - 1 <= int(layer) <= depth:
        raise ValueError(f"layer must be an integer from {-depth - 1} to {depth}, not {layer!r}")
    return int(layer) % (depth + 1)


def _is_integer(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)
