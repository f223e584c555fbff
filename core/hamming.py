"""The Hamming kernel: rotated probes against many references, masked or not.

References lie in tiles of eight, word by word, so that one vector holds the same word of eight
references and each rotation has its own accumulator: no sum across a vector is ever needed. The
vectors are generic LLVM ones, which every CPU runs at the width that it has.
"""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from irisfuse.core.parallel import ordered_map, worker_count
from irisfuse.core.values import Array

LANES = 8
_LINE = 64
_WORDS_PER_THREAD = 4_000_000  # less work than this is done before a thread has started


def tiled(codes: Array) -> Array:
    """(references, planes, words) uint64 as (tiles, words, planes, LANES), padded with zeros."""
    count, planes, words = codes.shape
    shape = (-(-count // LANES), words, planes, LANES)
    size = 8 * int(np.prod(shape))
    memory = np.zeros(size + _LINE, np.uint8)
    start = -memory.ctypes.data % _LINE
    tiles = memory[start : start + size].view(np.uint64).reshape(shape)
    by_reference, whole = tiles.transpose(0, 3, 2, 1), count // LANES
    by_reference[:whole] = codes[: whole * LANES].reshape(whole, LANES, planes, words)
    by_reference[whole:, : count % LANES] = codes[whole * LANES :]
    return tiles


def best_counts(probes: Array, tiles: Array, weigh: bool = True, workers: int | None = 1) -> Array:
    """Compares every probe, at each of its rotations, with every reference.

    `probes` is (probes, rotations, planes, words) uint64: plane 0 holds the bits and plane 1, if
    there is one, the mask. Returns (3, probes, tiles * LANES) int32: at the best rotation, the
    bits that differ, the bits compared (0 without masks) and the rotation's index.

    The best rotation is the first with the least Hamming distance or, with masks and `weigh`,
    with the greatest (compared - 2 * differing) / sqrt(compared).
    """
    if probes.shape[2:] != (tiles.shape[2], tiles.shape[1]) or not probes.shape[1]:
        raise ValueError(f"probes of shape {probes.shape} don't fit tiles of shape {tiles.shape}")
    probes = np.ascontiguousarray(probes)
    out = np.empty((3, len(probes), len(tiles) * LANES), np.int32)
    threads = probes.size * len(tiles) // _WORDS_PER_THREAD
    if threads < 2 or workers == 1:
        _scan(probes, tiles, 0, len(tiles), weigh, out)
        return out
    threads = min(threads, worker_count(workers))

    def scan_share(share: int) -> None:
        start, stop = (len(tiles) * edge // threads for edge in (share, share + 1))
        _scan(probes, tiles, start, stop, weigh, out)

    list(ordered_map(scan_share, range(threads), threads))
    return out


_I32, _I64 = ir.IntType(32), ir.IntType(64)
_WORDS = ir.VectorType(_I64, LANES)
_COUNTS = ir.VectorType(_I32, LANES)
_MERITS = ir.VectorType(ir.DoubleType(), LANES)


def _emit_tile(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Emits the code of `_compare_tile`."""
    probe, tile, out = (
        context.make_array(signature.args[i])(context, builder, arguments[i]) for i in range(3)
    )
    weigh = arguments[3]
    rotations, planes, words = cgutils.unpack_tuple(builder, probe.shape)
    tile_data = builder.bitcast(tile.data, _WORDS.as_pointer())
    popcount = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(_WORDS, [_WORDS]), f"llvm.ctpop.v{LANES}i64"
    )
    prefetch = cgutils.get_or_insert_function(
        builder.module,
        ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _I32, _I32, _I32]),
        "llvm.prefetch.p0",
    )

    def variable(start: Any) -> Any:
        slot = cgutils.alloca_once(builder, start.type)
        builder.store(start, slot)
        return slot

    def spread(word: Any) -> Any:
        return builder.shuffle_vector(
            builder.insert_element(_WORDS(None), word, _I32(0)), _WORDS(None), _COUNTS(None)
        )

    def add(slot: Any, amount: Any) -> None:
        builder.store(builder.add(builder.load(slot), amount), slot)

    best = [variable(_WORDS(None)) for _ in range(3)]
    best_merit = variable(_MERITS([-np.inf] * LANES))
    first = variable(_I64(0))
    # The next tile is fetched a little with each word, so that memory and arithmetic overlap.
    tile_bytes = builder.mul(builder.mul(words, planes), _I64(_LINE))
    ahead = variable(builder.add(builder.ptrtoint(tile.data, _I64), tile_bytes))
    passes = builder.udiv(builder.add(rotations, _I64(5)), _I64(6))
    stride = builder.udiv(builder.mul(planes, _I64(_LINE)), passes)

    def keep_if_better(differing: Any, compared: Any, rotation: Any, masked: bool) -> None:
        merit = builder.sitofp(builder.sub(compared, builder.add(differing, differing)), _MERITS)
        if masked:  # the merit's signed square needs no root
            positive = builder.fcmp_ordered(">", merit, _MERITS(None))
            squared = builder.fmul(merit, builder.select(positive, merit, builder.fneg(merit)))
            none = builder.icmp_signed("==", compared, _WORDS(None))
            count = builder.sitofp(builder.select(none, _WORDS([1] * LANES), compared), _MERITS)
            merit = builder.fdiv(builder.select(weigh, squared, merit), count)
        better = builder.fcmp_ordered(">", merit, builder.load(best_merit))
        values = (merit, differing, compared, spread(rotation))
        for slot, value in zip([best_merit, *best], values, strict=True):
            builder.store(builder.select(better, value, builder.load(slot)), slot)

    def one_pass(size: int, masked: bool) -> None:
        """Goes through the tile once for `size` rotations; those past the end repeat the last."""
        last, start = builder.sub(rotations, _I64(1)), builder.load(first)
        wanted = [builder.add(start, _I64(k)) for k in range(size)]
        chosen = [builder.select(builder.icmp_signed("<", r, last), r, last) for r in wanted]
        rows = [
            builder.gep(probe.data, [builder.mul(r, builder.mul(planes, words))]) for r in chosen
        ]
        sums = [(variable(_WORDS(None)), variable(_WORDS(None))) for _ in chosen]
        with cgutils.for_range(builder, words) as loop:
            address = builder.inttoptr(builder.load(ahead), cgutils.voidptr_t)
            builder.call(prefetch, [address, _I32(0), _I32(3), _I32(1)])
            add(ahead, stride)
            at = builder.gep(tile_data, [builder.mul(loop.index, _I64(1 + masked))])
            bits = builder.load(at, align=8)
            mask = builder.load(builder.gep(at, [_I64(1)]), align=8) if masked else None
            for row, (differing, compared) in zip(rows, sums, strict=True):
                word = builder.gep(row, [loop.index])
                unequal = builder.xor(bits, spread(builder.load(word)))
                if masked:
                    both = builder.and_(mask, spread(builder.load(builder.gep(word, [words]))))
                    unequal = builder.and_(unequal, both)
                    add(compared, builder.call(popcount, [both]))
                add(differing, builder.call(popcount, [unequal]))
        for rotation, (differing, compared) in zip(chosen, sums, strict=True):
            keep_if_better(builder.load(differing), builder.load(compared), rotation, masked)
        add(first, _I64(size))

    def all_passes(masked: bool) -> None:
        """Sixes, then fives: that covers most numbers of rotations exactly."""
        with cgutils.for_range(builder, passes) as loop:
            left = builder.sub(rotations, builder.load(first))
            room = builder.mul(builder.sub(passes, loop.index), _I64(5))
            with builder.if_else(builder.icmp_signed(">", left, room)) as branches:
                for branch, size in zip(branches, (6, 5), strict=True):
                    with branch:
                        one_pass(size, masked)

    with builder.if_else(builder.icmp_signed("==", planes, _I64(2))) as branches:
        for branch, masked in zip(branches, (True, False), strict=True):
            with branch:
                all_passes(masked)
    row_bytes = builder.extract_value(out.strides, 0)
    for row, slot in enumerate(best):
        at = cgutils.pointer_add(
            builder, out.data, builder.mul(row_bytes, _I64(row)), _COUNTS.as_pointer()
        )
        builder.store(builder.trunc(builder.load(slot), _COUNTS), at, align=4)
    return context.get_dummy_value()


def _type_tile(_: Any, probe: Any, tile: Any, out: Any, weigh: Any) -> Any:
    """One (rotations, planes, words) probe against one tile, into a (3, LANES) view."""
    return types.void(probe, tile, out, weigh), _emit_tile


_compare_tile: Any = intrinsic(_type_tile)


@numba.njit(nogil=True, cache=True)
def _scan(probes: Array, tiles: Array, start: int, stop: int, weigh: bool, out: Array) -> None:
    for p in range(len(probes)):
        for t in range(start, stop):
            _compare_tile(probes[p], tiles[t], out[:, p, t * LANES : (t + 1) * LANES], weigh)
