"""Looks rows up in the guard's tables.

Interpolation in floating point is monotone only up to rounding. So tables hold integer ranks,
which are interpolated in fixed point, and every step in floating point is a chain of operations
that each keep order under rounding.
"""

import numpy as np
from numba import int64

from irisfuse.core.runtime.compiled import compiled, reads, writes
from irisfuse.core.values import Array, Floats

_BITS = 20
_ONE = 1 << _BITS
_TIE_BREAK = 1 / 64  # of a rank
_LARGEST = 1e30
_BLOCK = 256


@compiled(
    reads("float64", 2),
    reads("int64"),
    int64,
    reads("float64", 2),
    reads("int64"),
    reads("float64"),
    writes("float64"),
    makes_arrays=True,
)
def add_table(
    columns: Floats,
    axes: Array,
    sources: int,
    knots: Floats,
    ranks: Array,
    levels: Floats,
    out: Floats,
) -> None:
    """Adds to `out` one table's value for each row.

    The table spans the `axes` of the (columns, rows) input; those below `sources` are scores.
    Each axis has a node for each of the column's `knots`, and a last one for NaN. `ranks` is flat,
    and indexes `levels`. Where the table is level, and past its ends, the scores break the tie.
    """
    count = knots.shape[1]
    cells = np.empty(_BLOCK, np.int64)
    corner = np.empty(_BLOCK, np.int64)
    likeness = np.empty(_BLOCK)
    fractions = np.empty((len(axes), _BLOCK), np.int64)
    values = np.empty((1 << len(axes), _BLOCK), np.int64)
    offsets = np.zeros(1 << len(axes), np.int64)
    for axis in range(len(axes)):
        for index in range(1 << axis):
            offsets[index + (1 << axis)] = offsets[index] + (count + 1) ** (len(axes) - 1 - axis)
    for start in range(0, len(out), _BLOCK):
        size = min(_BLOCK, len(out) - start)
        corner[:] = 0
        likeness[:] = 0
        for axis in range(len(axes)):
            given, edges = columns[axes[axis], start : start + size], knots[axes[axis]]
            slope = (axes[axis] < sources) / (edges[-1] - edges[0])
            # The rows' binary searches advance together, so that the CPU overlaps them.
            cells[:] = 0
            span = count - 1
            while span > 1:
                half = span // 2
                for row in range(size):
                    cells[row] += half * (edges[np.uint64(cells[row] + half)] <= given[row])
                span -= half
            for row in range(size):
                score, cell, fraction = given[row], cells[row], 0.0
                if np.isnan(score):
                    cell = count
                else:
                    score = min(max(score, -_LARGEST), _LARGEST)
                    likeness[row] += (score - edges[0]) * slope
                    if score >= edges[cell + 1]:
                        fraction = 1.0
                    elif score > edges[cell]:
                        fraction = (score - edges[cell]) / (edges[cell + 1] - edges[cell])
                corner[row] = corner[row] * (count + 1) + cell
                fractions[axis, row] = int(fraction * _ONE)
        for index in range(len(offsets)):
            for row in range(size):
                # The node past NaN does not exist, and gets no weight.
                node = min(corner[row] + offsets[index], len(ranks) - 1)
                values[index, row] = ranks[np.uint64(node)] << _BITS
        for axis in range(len(axes) - 1, -1, -1):
            for index in range(1 << axis):
                low, high = values[index], values[index + (1 << axis)]
                for row in range(size):
                    low[row] += ((high[row] - low[row]) * fractions[axis, row]) >> _BITS
        for row in range(size):
            squashed = 1 - 1 / (1 + abs(likeness[row]))
            tie = 0.5 + 0.5 * np.copysign(squashed, likeness[row])
            # The whole rank is set aside so that it takes none of the tie-break's digits.
            rank = values[0, row] >> _BITS
            part = (values[0, row] & (_ONE - 1)) / _ONE * (1 - _TIE_BREAK) + _TIE_BREAK * tie
            floor, ceiling = levels[rank], levels[rank + 1]
            out[start + row] += min(floor + part * (ceiling - floor), ceiling)
