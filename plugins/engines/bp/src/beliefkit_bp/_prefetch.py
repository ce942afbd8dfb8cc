"""Asking for memory before it is needed, which numba has no word for."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from beliefkit_lib_jit import Floats, kernel

_VALUES_PER_LINE = 8
_MOST_VALUES = 512


@intrinsic  # type: ignore[untyped-decorator]
def _fetch_line(typing_context: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address, word = builder.gep(data, [arguments[1]]), ir.IntType(32)
        shape = ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
        function = builder.module.declare_intrinsic("llvm.prefetch", fnty=shape)
        # For reading, to be kept in every level of the data cache.
        builder.call(function, [address, word(0), word(3), word(1)])
        return context.get_dummy_value()

    return types.none(array, types.intp), generate


@kernel(inline=True)
def prefetch(values: Floats, start: int, count: int) -> None:
    """A hint only: it changes no result, and a place past the end does no harm."""
    for index in range(start, start + min(count, _MOST_VALUES), _VALUES_PER_LINE):
        _fetch_line(values, index)
