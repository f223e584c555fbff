"""The Hamming kernel for many references, which it lays out bit by bit in tiles.

The modules that work on tiles load numba, so they are imported only when they are needed.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from irisfuse.core.matching.hamming.uncompiled import is_small, scan_uncompiled
from irisfuse.core.runtime.compiled import worth_compiling
from irisfuse.core.template import Part, some_bits
from irisfuse.core.values import Array

COLUMNS = 512
"""The codes and masks in a tile: one for each bit of a cache line."""

_SLICED_AT_ONCE = 1024  # so many references are probably one block of a larger gallery


@dataclass(eq=False)
class SlicedCodes:
    """References that are sliced into tiles as soon as there is enough work to pay for it."""

    shape: tuple[int, ...]
    """The planes and words of each reference."""
    held: tuple[bool, Array]
    """True and the tiles, or False and the words as they are stored."""

    @classmethod
    def of(cls, words: Array) -> Self:
        """Take (references, planes, words) uint64, with fewer than 2^16 bits in a plane."""
        if len(words) < _SLICED_AT_ONCE and not worth_compiling(0):
            return cls(words.shape[1:], (False, words.copy()))
        return cls(words.shape[1:], (True, _tiles_of(words)))

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Align the lines of a copy that was sent to another process."""
        vars(self).update(state)
        is_sliced, tiles = self.held
        if is_sliced:
            self.held = True, _taken(tiles, np.arange(tiles.shape[1]))

    @property
    def width(self) -> int:
        """The number of references in a tile."""
        return COLUMNS // self.shape[0]

    def some_bits(self, positions: Array) -> Self:
        """Codes of the bits at these positions alone."""
        is_sliced, held = self.held
        chosen = _taken(held, np.append(positions, -1)) if is_sliced else some_bits(held, positions)
        return type(self)((self.shape[0], len(positions) // 64), (is_sliced, chosen))

    def scan(self, probe: Part, first: int, stop: int, weigh: bool, out: Array) -> None:
        """Fill the columns of (3, references) `out` that belong to these tiles."""
        is_sliced, held = self.held
        if not is_sliced:
            references = held[first * self.width : stop * self.width]
            if is_small(probe.words, references):
                scan_uncompiled(probe.words, references, weigh, out[:, first * self.width :])
                return
            self.held = _, held = True, _tiles_of(held)
        from irisfuse.core.matching.hamming.tile_scan import scan_tiles

        scan_tiles(probe, held, first, stop, weigh, out)


def _tiles_of(words: Array) -> Array:
    from irisfuse.core.matching.hamming.slices import sliced

    return sliced(words)


def _taken(tiles: Array, lines: Array) -> Array:
    """Tiles of these lines alone, aligned to the cache."""
    from irisfuse.core.matching.hamming.lines import empty_lines

    return tiles.take(lines, 1, empty_lines(len(tiles), len(lines)), "wrap")
