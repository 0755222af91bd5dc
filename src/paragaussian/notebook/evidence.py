"""The small table that a check prints."""

import math
from collections.abc import Sequence

import numpy as np

from ..arguments import Array

MAX_ROWS = 6


def evidence_table(
    columns: dict[str, Array],
    errors: Array,
    badness: Array,
    at: Sequence[object] | None,
    notes: list[str],
) -> list[str]:
    """Lay out two columns and their errors. Of a long comparison, show the worst entry alone."""
    (first_name, first), (second_name, second) = columns.items()
    if at is not None and len(at) != len(first):
        raise ValueError(f"`at` names {len(at)} entries, but {len(first)} are compared")
    shown = list(range(len(first)))
    if len(first) > MAX_ROWS:
        shown = [_worst(badness, np.abs(first))]
        notes = [f"the least favourable of {len(first):,} entries", *notes]
    table = [
        [first_name, *(f"{first[i]:.6g}" for i in shown)],
        [second_name, *(_to_precision(second[i], errors[i]) for i in shown)],
    ]
    if errors.any():
        table.append(["s.e.", *(_to_precision(errors[i], errors[i]) for i in shown)])
    table = [[cell.rjust(max(map(len, column))) for cell in column] for column in table]
    if at is not None:
        names = ["", *(str(at[i]) for i in shown)]
        table.insert(0, [name.ljust(max(map(len, names))) for name in names])
    return ["   ".join(row) for row in zip(*table, strict=True)] + notes


def _worst(badness: Array, sizes: Array) -> int:
    """Return the index of the worst entry: of ties the largest, then the last. NaN beats all."""
    tied = np.arange(len(badness))
    for key in (badness, sizes):
        values = key[tied]
        tied = tied[np.isnan(values) | (values == values.max())]
    return int(tied[-1])


def _to_precision(value: float, error: float) -> str:
    """Write `value` down to the second significant digit of its error."""
    if not 1e-7 < error < 1e6:
        return f"{value:.2g}" if value == error else f"{value:.6g}"
    return f"{value:.{max(0, 1 - math.floor(math.log10(error)))}f}"
