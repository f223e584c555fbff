"""Follows a plan over one tile. All sums are bit-sliced: a line for each binary place."""

import numpy as np

from irisfuse.core.matching.hamming.lines import WORDS, Line, load, prefetch, repeated, store
from irisfuse.core.matching.hamming.slices import PLACES, transpose
from irisfuse.core.matching.hamming.tally_plan import LOOK_AHEAD, STEP
from irisfuse.core.runtime.compiled import inlined
from irisfuse.core.values import Array

Pair = tuple[Line, Line]
"""Two lines of one place: the first, and where the second differs from it."""

_QUICK_PLACES = 7  # 2^7 lines carry at most once beyond these, so the higher places can wait
_FETCHED_LINES = 8
_FRACTION = 8  # bits


@inlined
def tally(tile: Array, order: Array, notes: Array, sums: Array, more: bool) -> None:
    """Fills (rows + 1, PLACES, WORDS) `sums`, each row but the last with a uint16 a column.

    With `more`, the next tile is fetched a little at a time, so that memory and arithmetic overlap.
    """
    for at in range(0, sums.size, WORDS):
        store(sums, at, repeated(0))
    counter, added = sums[-1], 0
    ahead = more * tile.size << _FRACTION
    pace = ahead * STEP // len(order)
    for note in range(len(notes)):
        while added < notes[note, 0]:
            stop, carry = min(np.int64(notes[note, 0]), added + 2**_QUICK_PLACES), repeated(0)
            while added < stop:
                for line in range(_FETCHED_LINES):
                    prefetch(tile, (ahead >> _FRACTION) + line * WORDS)
                sixteens = _add_16(tile, order, added, counter)
                carry = carry | _carried(counter, sixteens, 4, _QUICK_PLACES)
                added, ahead = added + STEP, ahead + pace
            _carried(counter, carry, _QUICK_PLACES, PLACES)
        _note(counter, sums[notes[note, 1]])
    for row in range(len(sums) - 1):
        transpose(sums[row], PLACES)


@inlined
def _note(counter: Array, total: Array) -> None:
    """total = counter - total - 1. Done twice, it adds what the counter gained in between."""
    carry = repeated(0)
    for at in range(0, PLACES * WORDS, WORDS):
        own = load(counter, at)
        digit, carry = _add_pair(carry, (own, own ^ load(total, at) ^ repeated(-1)))
        store(total, at, digit)


@inlined
def _carried(counter: Array, carry: Line, first: int, stop: int) -> Line:
    """Adds a carry at the first of these places, and returns the one out of the last."""
    for at in range(first * WORDS, stop * WORDS, WORDS):
        digit = load(counter, at)
        store(counter, at, digit ^ carry)
        carry = digit & carry
    return carry


@inlined
def _add_16(tile: Array, order: Array, at: int, counter: Array) -> Line:
    """A tree of carry-save adders into the counter's first four places. Returns the carry."""
    ones, twos = load(counter, 0), load(counter, WORDS)
    ones, twos, first = _add_8(tile, order, at, ones, twos)
    ones, twos, second = _add_8(tile, order, at + 8, ones, twos)
    store(counter, 0, ones)
    store(counter, WORDS, twos)
    fours, carries = _add_pairs(load(counter, 2 * WORDS), first, second)
    store(counter, 2 * WORDS, fours)
    eights, carry = _add_pair(load(counter, 3 * WORDS), carries)
    store(counter, 3 * WORDS, eights)
    return carry


@inlined
def _add_8(tile: Array, order: Array, at: int, ones: Line, twos: Line) -> tuple[Line, Line, Pair]:
    ones, first = _add_pairs(ones, _pair(tile, order, at), _pair(tile, order, at + 2))
    ones, second = _add_pairs(ones, _pair(tile, order, at + 4), _pair(tile, order, at + 6))
    twos, carries = _add_pairs(twos, first, second)
    return ones, twos, carries


@inlined
def _add_pairs(digit: Line, first: Pair, second: Pair) -> tuple[Line, Pair]:
    """Two full adders in eight gates (Demenkov, Kojevnikov, Kulikov and Yaroslavtsev, 2010)."""
    (a, odd), (b, other_odd) = first, second
    mixed, between = (a ^ digit) | odd, digit ^ odd
    unlike = (b ^ between) & (other_odd ^ repeated(-1))
    return between ^ other_odd, (mixed ^ between, mixed ^ unlike)


@inlined
def _add_pair(digit: Line, pair: Pair) -> tuple[Line, Line]:
    """A full adder."""
    a, odd = pair
    return digit ^ odd, (digit & odd) | (a & (odd ^ repeated(-1)))


@inlined
def _pair(tile: Array, order: Array, at: int) -> Pair:
    line = _line(tile, order, at)
    return line, line ^ _line(tile, order, at + 1)


@inlined
def _line(tile: Array, order: Array, at: int) -> Line:
    prefetch(tile, order[np.uint64(at + LOOK_AHEAD)])
    return load(tile, order[np.uint64(at)])
