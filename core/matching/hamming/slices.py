"""References laid out bit by bit: one cache line holds the same bit of 512 columns.

A column is a reference's code. With masks, the first half of a tile's columns are codes with their
hidden bits cleared, and the second half are their masks.
"""

import numpy as np

from irisfuse.core.matching.hamming.lines import (
    WORDS,
    Line,
    empty_lines,
    gather,
    load,
    repeated,
    store,
)
from irisfuse.core.matching.hamming.sliced import COLUMNS
from irisfuse.core.runtime.compiled import compiled, inlined, reads, writes
from irisfuse.core.values import Array

PLACES = 16
"""The binary places of a count."""

_FIELDS = 64 // PLACES  # counts in a word
_PER_LINE = _FIELDS * WORDS


def sliced(references: Array) -> Array:
    """(references, planes, words) uint64 as (tiles, bits + 1, WORDS). The last line is zero."""
    count, planes, words = references.shape
    width = COLUMNS // planes
    whole, rest = divmod(count, width)
    tiles = empty_lines(whole + bool(rest), 64 * words + 1)
    _slice(references if references.strides[2] == 8 else references.copy(), tiles[:whole])
    if rest:
        padded = np.zeros((width, planes, words), np.uint64)
        padded[:rest] = references[-rest:]
        _slice(padded, tiles[whole:])
    return tiles


@inlined
def transpose(lines: Array, size: int) -> None:
    """Turns each square of 16 or 64 bits in as many lines about its diagonal.

    That makes the `PLACES` lines of a count into one uint16 for each column, in their order.
    """
    if size == 64:
        _swap_twice(lines, size, 16, 0x00000000FFFFFFFF, 0x0000FFFF0000FFFF)
    _swap_twice(lines, size, 4, 0x00FF00FF00FF00FF, 0x0F0F0F0F0F0F0F0F)
    _swap_twice(lines, size, 1, 0x3333333333333333, 0x5555555555555555)


@inlined
def _swap_twice(lines: Array, size: int, distance: int, coarse: int, fine: int) -> None:
    step = distance * WORDS
    for group in range(size // 4):
        at = (group + group // distance * 3 * distance) * WORDS
        a, c = _swap(load(lines, at), load(lines, at + 2 * step), 2 * distance, coarse)
        b, d = _swap(load(lines, at + step), load(lines, at + 3 * step), 2 * distance, coarse)
        for index, line in enumerate(_swap(a, b, distance, fine) + _swap(c, d, distance, fine)):
            store(lines, at + index * step, line)


@inlined
def _swap(a: Line, b: Line, distance: int, low_bits: int) -> tuple[Line, Line]:
    moved = ((a >> repeated(distance)) ^ b) & repeated(low_bits)
    return a ^ (moved << repeated(distance)), b ^ moved


@compiled(reads("uint64", 3, "A"), writes("uint64", 3))
def _slice(references: Array, tiles: Array) -> None:
    _, planes, words = references.shape
    width, stride = COLUMNS // planes, _FIELDS * references.strides[0]
    for index in range(len(tiles)):
        tile = tiles[index]
        for place in range(PLACES // planes):
            for field in range(_FIELDS):
                # The bit at which `transpose` will find this column of a count.
                own = references[index * width + place * _PER_LINE + field]
                bit = field * PLACES + place
                for word in range(words):
                    at, last = (64 * word + bit) * WORDS, gather(own[planes - 1], word, stride)
                    if planes == 2:
                        store(tile, at + PLACES // 2 * WORDS, last)
                        last = last & gather(own[0], word, stride)
                    store(tile, at, last)
        for word in range(words):
            transpose(tile[64 * word :], 64)
        store(tile, 64 * words * WORDS, repeated(0))
