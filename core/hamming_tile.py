"""The Hamming kernel's inner loop, as vector code.

The vectors are generic LLVM ones, which every CPU runs at the width that it has. One that counts a
vector's bits in one instruction is limited by its loads, so it takes several rotations in each pass
over a tile. On any other, counting is the dear part, so carry-save adders first squeeze a group of
words into a few.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from irisfuse.core.compiled import compiled
from irisfuse.core.values import Array

LANES = 8
LINE = 64
"""The bytes of a vector, and of a cache line."""

_I32, _I64 = ir.IntType(32), ir.IntType(64)
_WORDS = ir.VectorType(_I64, LANES)
_COUNTS = ir.VectorType(_I32, LANES)
_MERITS = ir.VectorType(ir.DoubleType(), LANES)


def plan(cpu_features: str) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The rotations in a pass and the words in a group, each largest first."""
    # Sixes, then fives, cover most numbers of rotations exactly.
    return ((6, 5), (1,)) if "+avx512vpopcntdq" in cpu_features else ((1,), (31, 7, 3, 1))


class _Tile:
    """Emits the code of `_compare_tile`."""

    def __init__(self, context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        self.ir = builder
        # Or a vector that spills to the stack may straddle two pages, which is very slow.
        builder.function.attributes.alignstack = LINE
        builder.function.attributes.add("noinline")
        self.probe, tile, self.out = (
            context.make_array(signature.args[i])(context, builder, arguments[i]) for i in range(3)
        )
        self.weigh = arguments[3]
        self.sizes, self.groups = plan(context.codegen().magic_tuple()[2])
        self.rotations, self.planes, self.words = cgutils.unpack_tuple(builder, self.probe.shape)
        self.tile = builder.bitcast(tile.data, _WORDS.as_pointer())
        self.best = [self.variable(_WORDS(None)) for _ in range(3)]
        self.best_merit = self.variable(_MERITS([-np.inf] * LANES))
        self.first = self.variable(_I64(0))
        most = self.sizes[0]
        self.passes = builder.udiv(builder.add(self.rotations, _I64(most - 1)), _I64(most))
        # The next tile is fetched a little at a time, so that memory and arithmetic overlap.
        word_bytes = builder.mul(self.planes, _I64(LINE))
        end = builder.add(builder.ptrtoint(tile.data, _I64), builder.mul(self.words, word_bytes))
        self.ahead = self.variable(end)
        self.stride = builder.udiv(word_bytes, self.passes)

    def emit(self) -> None:
        b = self.ir
        with b.if_else(b.icmp_signed("==", self.planes, _I64(2))) as branches:
            for branch, masked in zip(branches, (True, False), strict=True):
                with branch, cgutils.for_range(b, self.passes) as loop:
                    self.next_pass(b.sub(self.passes, loop.index), masked)
        row_bytes = b.extract_value(self.out.strides, 0)
        for row, slot in enumerate(self.best):
            offset = b.mul(row_bytes, _I64(row))
            at = cgutils.pointer_add(b, self.out.data, offset, _COUNTS.as_pointer())
            b.store(b.trunc(b.load(slot), _COUNTS), at, align=4)

    def next_pass(self, passes_left: Any, masked: bool) -> None:
        """A small pass, if small ones can take all the rotations that are left."""
        b = self.ir
        if len(self.sizes) == 1:
            self.one_pass(self.sizes[0], masked)
            return
        left = b.sub(self.rotations, b.load(self.first))
        room = b.mul(passes_left, _I64(self.sizes[1]))
        with b.if_else(b.icmp_signed(">", left, room)) as branches:
            for branch, size in zip(branches, self.sizes, strict=True):
                with branch:
                    self.one_pass(size, masked)

    def one_pass(self, size: int, masked: bool) -> None:
        """Goes through the tile once for `size` rotations; those past the end repeat the last."""
        b = self.ir
        last = b.sub(self.rotations, _I64(1))
        wanted = [b.add(b.load(self.first), _I64(k)) for k in range(size)]
        chosen = [b.select(b.icmp_signed("<", r, last), r, last) for r in wanted]
        rows = [b.gep(self.probe.data, [b.mul(r, b.mul(self.planes, self.words))]) for r in chosen]
        sums = [(self.variable(_WORDS(None)), self.variable(_WORDS(None))) for _ in chosen]
        done = _I64(0)
        for group in self.groups:
            rounds = b.udiv(b.sub(self.words, done), _I64(group))
            with cgutils.for_range(b, rounds) as loop:
                self.prefetch(group)
                start = b.add(done, b.mul(loop.index, _I64(group)))
                for row, slots in zip(rows, sums, strict=True):
                    words = (self.word(row, b.add(start, _I64(k)), masked) for k in range(group))
                    for slot, count in zip(slots, self.counts(words), strict=False):
                        self.add(slot, count)
            done = b.add(done, b.mul(rounds, _I64(group)))
        for rotation, (differing, compared) in zip(chosen, sums, strict=True):
            self.keep_if_better(b.load(differing), b.load(compared), rotation, masked)
        self.add(self.first, _I64(size))

    def word(self, row: Any, index: Any, masked: bool) -> list[Any]:
        """One word of each reference against the probe's: the bits that differ, and that count."""
        b = self.ir
        theirs, own = b.gep(self.tile, [b.mul(index, _I64(1 + masked))]), b.gep(row, [index])
        unequal = b.xor(b.load(theirs, align=8), self.spread(b.load(own)))
        if not masked:
            return [unequal]
        mask = b.load(b.gep(theirs, [_I64(1)]), align=8)
        both = b.and_(mask, self.spread(b.load(b.gep(own, [self.words]))))
        return [b.and_(unequal, both), both]

    def counts(self, words: Iterable[list[Any]]) -> list[Any]:
        """For each kind of vector in `words`, the bits that are set in all of that kind."""
        b = self.ir
        # By kind, then by place value, the vectors that wait for a third to be added to.
        waiting: dict[int, dict[int, list[Any]]] = {}
        for kinds in words:
            for kind, vector in enumerate(kinds):
                places, place = waiting.setdefault(kind, {}), 0
                while len(held := places.setdefault(place, [])) == 2:
                    odd = b.xor(*held)
                    places[place] = [b.xor(odd, vector)]
                    vector, place = b.or_(b.and_(*held), b.and_(odd, vector)), place + 1
                held.append(vector)
        popcount = self.declared(f"llvm.ctpop.v{LANES}i64", _WORDS, _WORDS)
        totals = []
        for places in waiting.values():
            total = _WORDS(None)
            for place in sorted(places, reverse=True):
                total = b.add(total, total)
                for vector in places[place]:
                    total = b.add(total, b.call(popcount, [vector]))
            totals.append(total)
        return totals

    def keep_if_better(self, differing: Any, compared: Any, rotation: Any, masked: bool) -> None:
        b = self.ir
        merit = self.real(b.sub(compared, b.add(differing, differing)))
        if masked:  # the merit's signed square needs no root
            positive = b.fcmp_ordered(">", merit, _MERITS(None))
            squared = b.fmul(merit, b.select(positive, merit, b.fneg(merit)))
            none = b.icmp_signed("==", compared, _WORDS(None))
            count = self.real(b.select(none, _WORDS([1] * LANES), compared))
            merit = b.fdiv(b.select(self.weigh, squared, merit), count)
        better = b.fcmp_ordered(">", merit, b.load(self.best_merit))
        values = (merit, differing, compared, self.spread(rotation))
        for slot, value in zip([self.best_merit, *self.best], values, strict=True):
            b.store(b.select(better, value, b.load(slot)), slot)

    def prefetch(self, words: int) -> None:
        b = self.ir
        fetch = self.declared("llvm.prefetch.p0", ir.VoidType(), cgutils.voidptr_t, *[_I32] * 3)
        address = b.inttoptr(b.load(self.ahead), cgutils.voidptr_t)
        b.call(fetch, [address, _I32(0), _I32(3), _I32(1)])
        self.add(self.ahead, b.mul(self.stride, _I64(words)))

    def declared(self, name: str, result: Any, *arguments: Any) -> Any:
        kind = ir.FunctionType(result, arguments)
        return cgutils.get_or_insert_function(self.ir.module, kind, name)

    def variable(self, start: Any) -> Any:
        slot = cgutils.alloca_once(self.ir, start.type)
        self.ir.store(start, slot)
        return slot

    def add(self, slot: Any, amount: Any) -> None:
        self.ir.store(self.ir.add(self.ir.load(slot), amount), slot)

    def real(self, counts: Any) -> Any:
        """By way of 32 bits, since AVX2 converts 64-bit integers one at a time."""
        return self.ir.sitofp(self.ir.trunc(counts, _COUNTS), _MERITS)

    def spread(self, word: Any) -> Any:
        single = self.ir.insert_element(_WORDS(None), word, _I32(0))
        return self.ir.shuffle_vector(single, _WORDS(None), _COUNTS(None))


def _type_tile(_: Any, probe: Any, tile: Any, out: Any, weigh: Any) -> Any:
    """One (rotations, planes, words) probe against one tile, into a (3, LANES) view."""

    def generate(context: Any, *rest: Any) -> Any:
        _Tile(context, *rest).emit()
        return context.get_dummy_value()

    return types.void(probe, tile, out, weigh), generate


_compare_tile: Any = intrinsic(_type_tile)


@compiled
def scan(probes: Array, tiles: Array, start: int, stop: int, weigh: bool, out: Array) -> None:
    """Fills the columns of `out` that belong to the tiles from `start` to `stop`."""
    for p in range(len(probes)):
        for t in range(start, stop):
            _compare_tile(probes[p], tiles[t], out[:, p, t * LANES : (t + 1) * LANES], weigh)
