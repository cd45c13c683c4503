"""Small matrix products inside kernels, where a BLAS call would cost more than it saves and start its own threads."""

from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from pt2pc_ray.ops.cpu.jit import kernel
from pt2pc_ray.ops.cpu.vectors import COLUMNS, Vectors

ROWS = 4  # of a block of the result, which stays in registers


@intrinsic
def _block(_: Any, a: Any, b: Any, out: Any, row: Any, column: Any, depth: Any) -> Any:
    """out[row:row + ROWS, column:column + COLUMNS] = a[those rows, :depth] @ b[:depth, those columns]"""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        v, (first_row, first_column, steps) = Vectors(context, builder, signature, arguments, a.dtype), arguments[3:]
        rows = [builder.add(first_row, first_row.type(n)) for n in range(ROWS)]
        sums = [cgutils.alloca_once_value(builder, v.vector(None)) for _ in rows]
        with cgutils.for_range(builder, steps) as loop:
            right = v.load(1, loop.index, first_column)
            for i, total in zip(rows, sums):
                builder.store(v.fma(v.spread(v.item(0, i, loop.index)), right, builder.load(total)), total)
        for i, total in zip(rows, sums):
            v.store(builder.load(total), 2, i, first_column)

    return types.void(a, b, out, types.intp, types.intp, types.intp), generate


@kernel()
def product(a: np.ndarray, b: np.ndarray, out: np.ndarray, rows: int, depth: int, columns: int) -> None:
    """out[:rows, :columns] = a[:rows, :depth] @ b[:depth, :columns], in whole blocks: the arrays need room."""
    for column in range(0, columns, COLUMNS):
        for row in range(0, rows, ROWS):
            _block(a, b, out, row, column, depth)  # type: ignore[call-arg]


def padded(width: int) -> int:
    """A row length of whole blocks, and an odd number of them, so that columns spread over the cache."""
    return (-(-width // COLUMNS) | 1) * COLUMNS
