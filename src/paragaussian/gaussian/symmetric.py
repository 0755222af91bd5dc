"""Filling a large symmetric matrix from one triangle, in blocks that stay in the cache."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations_with_replacement

import numpy as np

from ..arguments import Array
from ..limits import thread_count

_SIDE = 128


def upper_blocks(size: int) -> list[tuple[slice, slice]]:
    """Return the rows and columns of square blocks that cover the upper triangle."""
    count = -(-size // _SIDE)
    spans = [slice(size * i // count, size * (i + 1) // count) for i in range(count)]
    return list(combinations_with_replacement(spans, 2))


def for_upper_blocks(job: Callable[[slice, slice], None], size: int) -> None:
    """Call ``job(rows, columns)`` on each of those blocks, on every core."""
    blocks = upper_blocks(size)
    if len(blocks) == 1:
        return job(*blocks[0])
    with ThreadPoolExecutor(thread_count()) as pool:
        list(pool.map(lambda block: job(*block), blocks))


def mirror(block: Array, matrix: Array, rows: slice, columns: slice) -> None:
    """Write a block, and its transpose, so that `matrix` is exactly symmetric."""
    if rows == columns:
        np.maximum(block, block.T, out=matrix[rows, columns])
    else:
        matrix[rows, columns], matrix[columns, rows] = block, block.T
