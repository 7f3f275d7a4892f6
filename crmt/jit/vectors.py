"""Writing a step in LLVM's vector instructions, where the compiler does not find them itself.

LLVM splits a vector to fit the machine's registers, so the same code serves every CPU.
"""

from typing import Any

from llvmlite import ir

LANES = 64
Value = Any
"""One of LLVM's: a number, a vector or a pointer."""

_INDEX = ir.IntType(64)
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class Vectors:
    """Emits the instructions of an `intrinsic`, on vectors of 32-bit floats."""

    def __init__(self, context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        self._builder = builder
        self.arrays = [
            context.make_array(kind)(context, builder, argument).data
            for kind, argument in zip(signature.args, arguments, strict=True)
        ]
        """The arguments, which must be contiguous arrays."""

    def item(self, array: Value, number: int) -> Value:
        return self._builder.load(self._builder.gep(array, [_INDEX(number)]))

    def repeated(self, item: Value) -> Value:
        first = self._builder.insert_element(_VECTOR(None), item, _INDEX(0))
        return self._builder.shuffle_vector(
            first, first, ir.VectorType(ir.IntType(32), LANES)(None)
        )

    def row(self, matrix: Value, number: Value) -> Value:
        """Of a matrix with a column for each lane."""
        rows = self._builder.bitcast(matrix, _VECTOR.as_pointer())
        place = self._builder.gep(rows, [self._builder.zext(number, _INDEX)])
        return self._builder.load(place, align=4)

    def where_over(self, values: Value, bounds: Value, over: Value, otherwise: Value) -> Value:
        return self._builder.select(
            self._builder.fcmp_ordered(">", values, bounds), over, otherwise
        )

    def add_to(self, array: Value, values: Value) -> None:
        place = self._builder.bitcast(array, _VECTOR.as_pointer())
        total = self._builder.fadd(self._builder.load(place, align=4), values)
        self._builder.store(total, place, align=4)
