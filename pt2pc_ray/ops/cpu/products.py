"""Small matrix products inside kernels, where a BLAS call would cost more than it saves and start its own threads."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from pt2pc_ray.ops.cpu.jit import kernel

ROWS, COLUMNS = 4, 16  # a block of the result, which stays in registers


@intrinsic
def _block(_: Any, a: Any, b: Any, out: Any, row: Any, column: Any, depth: Any) -> Any:
    """out[row:row + ROWS, column:column + COLUMNS] = a[those rows, :depth] @ b[:depth, those columns]

    Written with explicit vectors, since the compiler won't keep accumulators in registers by itself.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector, lane = ir.VectorType(context.get_data_type(a.dtype), COLUMNS), ir.IntType(32)
        arrays = [context.make_array(t)(context, builder, value) for t, value in zip(signature.args, arguments[:3])]
        first_row, first_column, steps = arguments[3:]
        rows = [builder.add(first_row, first_row.type(n)) for n in range(ROWS)]

        def at(which: int, i: Any, j: Any) -> Any:
            return cgutils.get_item_pointer(context, builder, signature.args[which], arrays[which], [i, j])

        sums = [cgutils.alloca_once_value(builder, vector(None)) for _ in rows]
        with cgutils.for_range(builder, steps) as loop:
            right = builder.load(builder.bitcast(at(1, loop.index, first_column), vector.as_pointer()), align=4)
            for i, total in zip(rows, sums):
                left = builder.insert_element(vector(None), builder.load(at(0, i, loop.index)), lane(0))
                left = builder.shuffle_vector(left, left, ir.VectorType(lane, COLUMNS)(None))
                term = builder.fmul(left, right, flags=["contract"])
                builder.store(builder.fadd(builder.load(total), term, flags=["contract"]), total)
        for i, total in zip(rows, sums):
            builder.store(builder.load(total), builder.bitcast(at(2, i, first_column), vector.as_pointer()), align=4)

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
