"""References laid out bit by bit: one cache line holds the same bit of 512 columns.

A column is a reference's code. With masks, the first half of a tile's columns are codes with their
hidden bits cleared, and the second half are their masks.
"""

from irisfuse.core.compiled import compiled, inlined, reads, writes
from irisfuse.core.lines import BITS, WORDS, empty_lines, load, repeated, store
from irisfuse.core.values import Array

COLUMNS = BITS
PLACES = 16
"""The binary places of a count."""


def sliced(references: Array) -> Array:
    """(references, planes, words) uint64 as (tiles, bits + 1, WORDS). The last line is zero."""
    count, planes, words = references.shape
    tiles = empty_lines(-(-count * planes // COLUMNS), 64 * words + 1)
    _slice(references, tiles)
    return tiles


@inlined
def _swap(lines: Array, size: int, distance: int, low_bits: int) -> None:
    mask, shift = repeated(low_bits), repeated(distance)
    for pair in range(size // 2):
        first = (pair + pair // distance * distance) * WORDS
        a, b = load(lines, first), load(lines, first + distance * WORDS)
        moved = ((a >> shift) ^ b) & mask
        store(lines, first, a ^ (moved << shift))
        store(lines, first + distance * WORDS, b ^ moved)


@inlined
def transpose(lines: Array, size: int) -> None:
    """Turns each square of 16 or 64 bits in as many lines about its diagonal.

    That makes the `PLACES` lines of a count into one uint16 for each column, in their order.
    """
    if size == 64:
        _swap(lines, size, 32, 0x00000000FFFFFFFF)
        _swap(lines, size, 16, 0x0000FFFF0000FFFF)
    _swap(lines, size, 8, 0x00FF00FF00FF00FF)
    _swap(lines, size, 4, 0x0F0F0F0F0F0F0F0F)
    _swap(lines, size, 2, 0x3333333333333333)
    _swap(lines, size, 1, 0x5555555555555555)


@inlined
def _gather(references: Array, word: int, block: Array) -> None:
    """Puts one word of each column where, once transposed, `transpose` finds that column."""
    planes = references.shape[1]
    if len(references) * planes < COLUMNS:
        for at in range(0, 64 * WORDS, WORDS):
            store(block, at, repeated(0))
    for column in range(len(references)):
        bit, lane = column % 4 * PLACES + column // 32, column % 32 // 4
        last = references[column, planes - 1, word]
        block[bit, lane] = references[column, 0, word] & last
        if planes == 2:
            block[bit + COLUMNS // 2 // 32, lane] = last


@compiled(reads("uint64", 3, "A"), writes("uint64", 3))
def _slice(references: Array, tiles: Array) -> None:
    _, planes, words = references.shape
    width = COLUMNS // planes
    for index in range(len(tiles)):
        tile, own = tiles[index], references[index * width : (index + 1) * width]
        for word in range(words):
            _gather(own, word, tile[word * 64 :])
            transpose(tile[word * 64 :], 64)
        store(tile, 64 * words * WORDS, repeated(0))
