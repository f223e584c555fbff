"""A cache line as one value in numba code, with the bitwise operators and shifts of its words.

It is a generic LLVM vector, which every CPU runs at the width that it has.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from irisfuse.core.values import Array

Line = Any

WORDS = 8
BYTES, BITS = 8 * WORDS, 64 * WORDS

_I32, _I64 = ir.IntType(32), ir.IntType(64)
_VECTOR = ir.VectorType(_I64, WORDS)
_intrinsic: Callable[[Any], Any] = intrinsic


def empty_lines(*shape: int) -> Array:
    """A (*shape, WORDS) uint64 array whose rows are the CPU's cache lines."""
    size = BYTES * math.prod(shape)
    memory = np.empty(size + BYTES, np.uint8)
    start = -memory.ctypes.data % BYTES
    return memory[start : start + size].view(np.uint64).reshape(*shape, WORDS)


class _LineType(types.Type):
    pass


_LINE = _LineType("irisfuse.line")
register_model(_LineType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _define(symbol: Callable[..., Any], instruction: str) -> None:
    def generate(context: Any, code: Any, signature: Any, operands: Any) -> Any:
        return getattr(code, instruction)(*operands)

    type_callable(symbol)(lambda _: lambda a, b: _LINE if a == b == _LINE else None)
    lower_builtin(symbol, _LineType, _LineType)(generate)


_define(operator.and_, "and_")
_define(operator.or_, "or_")
_define(operator.xor, "xor")
_define(operator.lshift, "shl")
_define(operator.rshift, "lshr")


def _address(context: Any, code: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, code, arguments[0]).data
    offset = context.cast(code, arguments[1], signature.args[1], types.intp)
    return code.bitcast(code.gep(data, [offset]), _VECTOR.as_pointer())


@_intrinsic
def load(_: Any, words: Any, offset: Any) -> Any:
    """The line that starts so many words into a contiguous array. No bound is checked."""

    def generate(context: Any, code: Any, *rest: Any) -> Any:
        return code.load(_address(context, code, *rest), align=8)

    return _LINE(words, offset), generate


@_intrinsic
def store(_: Any, words: Any, offset: Any, line: Any) -> Any:
    """The reverse of `load`."""

    def generate(context: Any, code: Any, signature: Any, arguments: Any) -> None:
        code.store(arguments[2], _address(context, code, signature, arguments), align=8)

    return types.void(words, offset, line), generate


@_intrinsic
def gather(_: Any, words: Any, offset: Any, stride: Any) -> Any:
    """A line of words that lie `stride` bytes apart, from so many words into an array."""

    def generate(context: Any, code: Any, signature: Any, arguments: Any) -> Any:
        first, line = _address(context, code, signature, arguments), _VECTOR(None)
        for lane in range(WORDS):
            distance = code.mul(arguments[2], _I64(lane))
            word = code.load(cgutils.pointer_add(code, first, distance, _I64.as_pointer()), align=1)
            line = code.insert_element(line, word, _I32(lane))
        return line

    return _LINE(words, offset, types.int64), generate


@_intrinsic
def prefetch(_: Any, words: Any, offset: Any) -> Any:
    """Starts to bring a line into the cache. It may lie beyond the array."""

    def generate(context: Any, code: Any, *rest: Any) -> None:
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _I32, _I32, _I32])
        fetch = cgutils.get_or_insert_function(code.module, kind, "llvm.prefetch.p0")
        address = code.bitcast(_address(context, code, *rest), cgutils.voidptr_t)
        code.call(fetch, [address, _I32(0), _I32(3), _I32(1)])

    return types.void(words, offset), generate


@_intrinsic
def repeated(_: Any, word: Any) -> Any:
    """A line with `word` in each of its words."""

    def generate(context: Any, code: Any, signature: Any, arguments: Any) -> Any:
        value = context.cast(code, arguments[0], signature.args[0], types.int64)
        single = code.insert_element(_VECTOR(None), value, _I32(0))
        return code.shuffle_vector(single, single, ir.VectorType(_I32, WORDS)(None))

    return _LINE(word), generate
