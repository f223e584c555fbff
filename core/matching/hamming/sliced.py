"""The Hamming kernel for many references: distances from sums of their bit-sliced lines.

Let x be the probe's visible ones and h its hidden bits, y a reference's visible ones and m its
mask, and 1 all bits. Then (1 - h)·m bits are compared, and x·m + (1 - h)·y - 2 x·y of them differ.
Without masks that is x·1 + 1·y - 2 x·y.
"""

from dataclasses import dataclass
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np
from numba import boolean, int64

from irisfuse.core.matching.hamming.best_rotation import choose
from irisfuse.core.matching.hamming.lines import empty_lines
from irisfuse.core.matching.hamming.slices import COLUMNS, PLACES, sliced
from irisfuse.core.matching.hamming.tally import tally
from irisfuse.core.matching.hamming.tally_plan import plan
from irisfuse.core.runtime.compiled import compiled, reads, writes
from irisfuse.core.template import Part
from irisfuse.core.values import Array

_plans: WeakKeyDictionary[Part, tuple[Array, Array, Array]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class SlicedCodes:
    """References in tiles."""

    tiles: Array
    planes: int

    @classmethod
    def of(cls, words: Array) -> Self:
        """From (references, planes, words) uint64, with fewer than 2^16 bits in a plane."""
        return cls(sliced(words), words.shape[1])

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A copy on another machine has its lines aligned too."""
        tiles = empty_lines(*state["tiles"].shape[:2])
        tiles[:] = state["tiles"]
        vars(self).update(state, tiles=tiles)

    @property
    def width(self) -> int:
        """The references in a tile."""
        return COLUMNS // self.planes

    @property
    def shape(self) -> tuple[int, ...]:
        """The planes and words of each reference."""
        return self.planes, self.tiles.shape[1] // 64

    def some_bits(self, positions: Array) -> Self:
        """Codes of the bits at these positions alone."""
        chosen = empty_lines(len(self.tiles), len(positions) + 1)
        self.tiles.take(np.append(positions, -1), 1, chosen, "wrap")
        return type(self)(chosen, self.planes)

    def scan(self, probe: Part, first: int, stop: int, weigh: bool, out: Array) -> None:
        """Fills the columns of (3, references) `out` that belong to these tiles."""
        if probe not in _plans:
            _plans[probe] = _planned(probe.words)
        sums = empty_lines(len(probe.words) * self.planes + 2, PLACES)
        dots = sums.view(np.uint16).reshape(-1, COLUMNS)
        _scan(*_plans[probe], self.tiles, sums, dots, first, stop, weigh, out)


def _planned(probe: Array) -> tuple[Array, Array, Array]:
    """The plan for the rows 1, each rotation's x and each one's h; then each x·1."""
    x, every = probe[:, 0] & probe[:, -1], np.full_like(probe[:1, 0], 2**64 - 1)
    rows = np.concatenate([every, x, *(~probe[:, 1:]).swapaxes(0, 1)])
    return *plan(rows), np.bitwise_count(x).sum(axis=1, dtype=np.int32)


@compiled(
    reads("uint32"),
    reads("uint32", 2),
    reads("int32"),
    reads("uint64", 3),
    writes("uint64", 3),
    reads("uint16", 2),
    int64,
    int64,
    boolean,
    writes("int32", 2),
    makes_arrays=True,
)
def _scan(
    order: Array,
    notes: Array,
    ones: Array,
    tiles: Array,
    sums: Array,
    dots: Array,
    first: int,
    stop: int,
    weigh: bool,
    out: Array,
) -> None:
    rotations, half = len(ones), COLUMNS // 2
    width = COLUMNS // ((len(sums) - 2) // rotations)
    differing, merits = np.empty((rotations, width), np.int32), np.empty(width, np.float32)
    compared = np.empty((rotations * (width == half), width), np.int32)
    for index in range(first, stop):
        tally(tiles[index], order, notes, sums, index + 1 < stop)
        for rotation in range(rotations):
            every, x = dots[0], dots[1 + rotation]
            if width == half:
                h = dots[1 + rotations + rotation]
                for at in range(half):
                    shown = np.int32(every[at]) - np.int32(h[at])
                    differing[rotation, at] = np.int32(x[half + at]) + shown - 2 * np.int32(x[at])
                    compared[rotation, at] = np.int32(every[half + at]) - np.int32(h[half + at])
            else:
                own = ones[rotation]
                for at in range(COLUMNS):
                    differing[rotation, at] = own + np.int32(every[at]) - 2 * np.int32(x[at])
        choose(differing, compared, weigh, merits, out, index)
