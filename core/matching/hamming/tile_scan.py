"""Compares a probe with tiles of references: distances follow from sums of their lines.

Let x be the probe's visible ones and h its hidden bits, y a reference's visible ones and m its
mask, and 1 all bits. Then (1 - h)·m bits are compared, and x·m + (1 - h)·y - 2 x·y of them differ.
Without masks that is x·1 + 1·y - 2 x·y.
"""

from weakref import WeakKeyDictionary

import numpy as np

from irisfuse.core.matching.hamming.best_rotation import choose
from irisfuse.core.matching.hamming.lines import empty_lines
from irisfuse.core.matching.hamming.sliced import COLUMNS
from irisfuse.core.matching.hamming.slices import PLACES
from irisfuse.core.matching.hamming.tally import tally
from irisfuse.core.matching.hamming.tally_plan import plan
from irisfuse.core.runtime.compiled import compiled, reads, writes
from irisfuse.core.template import Part
from irisfuse.core.values import Array

_plans: WeakKeyDictionary[Part, tuple[Array, Array, Array]] = WeakKeyDictionary()


def scan_tiles(probe: Part, tiles: Array, first: int, stop: int, weigh: bool, out: Array) -> None:
    """Fill the columns of (3, references) `out` that belong to the tiles from `first` to `stop`."""
    if probe not in _plans:
        _plans[probe] = _planned(probe.words)
    rotations, planes, _ = probe.words.shape
    sums = empty_lines(rotations * planes + 2, PLACES)
    dots = sums.view(np.uint16).reshape(-1, COLUMNS)
    _scan(*_plans[probe], tiles, sums, dots, first, stop, weigh, out)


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
    "int64",
    "int64",
    "boolean",
    writes("int32", 2),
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
