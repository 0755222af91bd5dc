"""How much of the machine a call may use, and how large a number may grow."""

import os

import numpy as np

from .arguments import Array

MAX_GIB = 4


def thread_count() -> int:
    """Return one for each core that we may use, or the first number in ``OMP_NUM_THREADS``."""
    asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0]
    return (int(asked) if asked.isdecimal() else 0) or os.process_cpu_count() or 1


def require_room(numbers: int, what: str, advice: str) -> None:
    """Raise unless this many float64 numbers are within the limit."""
    if numbers > MAX_GIB * 2**27:
        raise ValueError(
            f"{what} is too large: {numbers >> 27:,} GiB of memory or more, "
            f"and the limit is {MAX_GIB} GiB; {advice}"
        )


def require_finite(what: str, values: Array, layer: int) -> None:
    """Raise if a layer has left the range of float64."""
    if not np.isfinite(values).all():
        raise ValueError(
            f"{what} overflows float64 at layer {layer}, or the activation returns NaN there: "
            "use a smaller weight_var, depth or K0"
        )
