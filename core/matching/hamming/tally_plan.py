"""The order in which to count a tile's lines, so that several rows of bits share one pass.

Each row asks for the sum of the lines at its set bits. Within a group of k rows, the positions fall
into at most 2^k classes by their bits in those rows. One counter adds up the lines class by class.
A row's sum is what the counter gains while the row's bit is set, so the counter is noted wherever
that bit changes; in Gray code order, that is one row from one class to the next. It is the mailman
algorithm (E. Liberty and S. W. Zucker, 2009), with running sums.
"""

import numpy as np

from irisfuse.core.matching.hamming.lines import WORDS
from irisfuse.core.runtime.compiled import compiled, inlined, popcount, reads, writes
from irisfuse.core.values import Array

STEP = 16
"""The lines that are added at a time. The zero line fills up a class."""
LOOK_AHEAD = 32
"""The order runs on for so many lines, which are only prefetched."""

_MOST_ROWS = 10
_NOTE_LINES = 12  # noting the counter takes as long as adding this many lines


def plan(rows: Array) -> tuple[Array, Array]:
    """For (rows, words) uint64: the lines in order, as offsets in words, and the notes.

    A note is the number of lines that have been added by then, and the row whose bit changes.
    """
    bits = np.unpackbits(rows.view(np.uint8), axis=1, bitorder="little")
    # No group is dearer than single rows would be, each with one class and two notes.
    lines = len(bits) * (bits.shape[1] + STEP + 2 * _NOTE_LINES)
    order = np.empty(lines + LOOK_AHEAD, np.uint32)
    notes = np.empty((lines // _NOTE_LINES, 2), np.uint32)
    keys, sizes = np.empty(bits.shape[1], np.uint16), np.empty(2 << _MOST_ROWS, np.int64)
    added, noted = _plan(bits, keys, sizes, order, notes)
    return order[: added + LOOK_AHEAD].copy(), notes[:noted].copy()


@inlined
def _padded(lines: int) -> int:
    return -(-lines // STEP) * STEP


@inlined
def _changed(key: int, other: int) -> int:
    """A bit for each row in which two classes differ. A key is a place in Gray code order."""
    return key ^ other ^ ((key ^ other) >> 1)


@inlined
def _classify(bits: Array, keys: Array, sizes: Array) -> None:
    """Each position's key. `sizes[2**k + key]` gets a class's size by the first k rows."""
    for at in range(len(keys)):
        keys[at] = 0
    for row in range(len(bits)):
        for at in range(len(keys)):
            keys[at] = keys[at] << 1 | (keys[at] ^ bits[row, at]) & 1
    first = 1 << len(bits)
    for at in range(first, 2 * first):
        sizes[at] = 0
    for key in keys:
        if key:  # class 0 is in no sum, and its long runs would stall the counting
            sizes[np.uint64(first + key)] += 1
    for at in range(first - 1, 0, -1):
        sizes[at] = sizes[2 * at] + sizes[2 * at + 1]


@inlined
def _cost(sizes: Array, rows: int) -> int:
    """What it costs to count a group of so many rows, in lines read."""
    cost = last = 0
    for key in range(1, 1 << rows):
        size = sizes[(1 << rows) + key]
        if size:
            cost += _padded(size) + _NOTE_LINES * popcount(_changed(key, last))
            last = key
    return cost + _NOTE_LINES * int(popcount(_changed(0, last)))


@compiled(
    reads("uint8", 2), writes("uint16"), writes("int64"), writes("uint32"), writes("uint32", 2)
)
def _plan(bits: Array, keys: Array, sizes: Array, order: Array, notes: Array) -> tuple[int, int]:
    added = noted = first = 0
    zero_line = len(keys) * WORDS
    while first < len(bits):
        left = len(bits) - first
        most = min(left, _MOST_ROWS)
        _classify(bits[first : first + most], keys, sizes)
        rows, least = 0, np.inf
        for tried in range(1, most + 1):
            cost = _cost(sizes, tried)
            fits = cost <= tried * (len(keys) + STEP + 2 * _NOTE_LINES)
            if fits and cost * -(-left // tried) < least:
                rows, least = tried, cost * -(-left // tried)
        starts, last = sizes[1 << rows :], 0
        for index in range(1, (1 << rows) + 1):
            key = index % (1 << rows)  # class 0 comes last, to close the open rows
            size = starts[key] if key else 0
            if size or not key:
                for row in range(rows):
                    if _changed(key, last) >> (rows - 1 - row) & 1:
                        notes[noted, 0], notes[noted, 1] = added, first + row
                        noted += 1
                for at in range(added + size, added + _padded(size)):
                    order[at] = zero_line
                starts[key], added, last = added, added + _padded(size), key
        for at in range(len(keys)):
            own = np.uint64(keys[at] >> (most - rows))
            if own:
                order[np.uint64(starts[own])] = at * WORDS
                starts[own] += 1
        first += rows
    for at in range(added, added + LOOK_AHEAD):
        order[at] = zero_line
    return added, noted
