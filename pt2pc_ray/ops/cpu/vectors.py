"""Explicit SIMD vectors for Numba intrinsics: the compiler won't keep accumulators in registers by itself."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

COLUMNS = 16  # numbers a vector; LLVM splits it into as many registers as the machine needs


class Vectors:
    """Emits vector operations on an intrinsic's array arguments, which are named by their position."""

    def __init__(self, context: Any, builder: Any, signature: Any, arguments: Any, dtype: Any) -> None:
        self.context, self.builder, self.types, self.arguments = context, builder, signature.args, arguments
        self.vector = ir.VectorType(context.get_data_type(dtype), COLUMNS)

    def _array(self, which: int) -> Any:
        return self.context.make_array(self.types[which])(self.context, self.builder, self.arguments[which])

    def _pointer(self, which: int, *index: Any) -> Any:
        places = [self.context.get_constant(types.intp, i) if isinstance(i, int) else i for i in index]
        return cgutils.get_item_pointer(self.context, self.builder, self.types[which], self._array(which), places)

    def length(self, which: int) -> Any:
        return self.builder.extract_value(self._array(which).shape, 0)

    def item(self, which: int, *index: Any) -> Any:
        return self.builder.load(self._pointer(which, *index))

    def load(self, which: int, *index: Any) -> Any:
        return self.builder.load(self.builder.bitcast(self._pointer(which, *index), self.vector.as_pointer()), align=4)

    def store(self, value: Any, which: int, *index: Any) -> None:
        self.builder.store(value, self.builder.bitcast(self._pointer(which, *index), self.vector.as_pointer()), align=4)

    def spread(self, number: Any) -> Any:
        lane = ir.IntType(32)
        first = self.builder.insert_element(self.vector(None), number, lane(0))
        return self.builder.shuffle_vector(first, first, ir.VectorType(lane, COLUMNS)(None))

    def fma(self, a: Any, b: Any, c: Any) -> Any:
        return self.builder.fadd(self.builder.fmul(a, b, flags=["contract"]), c, flags=["contract"])
