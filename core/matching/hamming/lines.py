"""A cache line as one value in numba code, with the bitwise operators and shifts of its words.

It is a generic LLVM vector, which every CPU runs at the width that it has.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from irisfuse.core.runtime.compiled import inlined
from irisfuse.core.values import Array

Line = Any

WORDS = 8
BYTES = 8 * WORDS

_BYTE, _I32, _I64 = ir.IntType(8), ir.IntType(32), ir.IntType(64)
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


@inlined
def load(words: Array, offset: int) -> Line:
    """The line that starts so many words into a contiguous array. No bound is checked."""
    return _load(words.ctypes, offset)


@inlined
def store(words: Array, offset: int, line: Line) -> None:
    """Write a line where `load` would read it."""
    _store(words.ctypes, offset, line)


@inlined
def gather(words: Array, offset: int, stride: int) -> Line:
    """A line of words that lie `stride` bytes apart, from so many words into an array."""
    return _gather(words.ctypes, offset, stride)


@inlined
def prefetch(words: Array, offset: int) -> None:
    """Start to bring a line into the cache. It may lie beyond the array."""
    _prefetch(words.ctypes, offset)


_WORDS_AT = types.CPointer(types.uint64), types.intp
"""The types of an array's address and of an offset in words, as the instructions take them."""


def _address(code: Any, arguments: Any, kind: Any = _VECTOR) -> Any:
    return code.bitcast(code.gep(arguments[0], [arguments[1]]), kind.as_pointer())


@_intrinsic
def _load(_: Any, words: Any, offset: Any) -> Any:
    def generate(context: Any, code: Any, signature: Any, arguments: Any) -> Any:
        return code.load(_address(code, arguments), align=8)

    return _LINE(*_WORDS_AT), generate


@_intrinsic
def _store(_: Any, words: Any, offset: Any, line: Any) -> Any:
    def generate(context: Any, code: Any, signature: Any, arguments: Any) -> None:
        code.store(arguments[2], _address(code, arguments), align=8)

    return types.void(*_WORDS_AT, _LINE), generate


@_intrinsic
def _gather(_: Any, words: Any, offset: Any, stride: Any) -> Any:
    def generate(context: Any, code: Any, signature: Any, arguments: Any) -> Any:
        first, line = _address(code, arguments, _BYTE), _VECTOR(None)
        for lane in range(WORDS):
            word = _address(code, [first, code.mul(arguments[2], _I64(lane))], _I64)
            line = code.insert_element(line, code.load(word, align=1), _I32(lane))
        return line

    return _LINE(*_WORDS_AT, types.int64), generate


@_intrinsic
def _prefetch(_: Any, words: Any, offset: Any) -> Any:
    def generate(context: Any, code: Any, signature: Any, arguments: Any) -> None:
        kind = ir.FunctionType(ir.VoidType(), [_BYTE.as_pointer(), _I32, _I32, _I32])
        fetch = code.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
        code.call(fetch, [_address(code, arguments, _BYTE), _I32(0), _I32(3), _I32(1)])

    return types.void(*_WORDS_AT), generate


@_intrinsic
def repeated(_: Any, word: Any) -> Any:
    """A line with `word` in each of its words."""

    def generate(context: Any, code: Any, signature: Any, arguments: Any) -> Any:
        single = code.insert_element(_VECTOR(None), arguments[0], _I32(0))
        return code.shuffle_vector(single, single, ir.VectorType(_I32, WORDS)(None))

    return _LINE(types.int64), generate
