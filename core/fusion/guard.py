"""The monotone guard: tables that stand in for a fuser, and never fall as a score rises.

No number of calls can prove that an unknown function is monotone, so the guard replaces the fuser.
This module looks rows up in the tables, and `guard_fitting` makes them.
"""

import inspect
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from irisfuse.core.errors import ModelError
from irisfuse.core.extension.contracts import State
from irisfuse.core.runtime.compiled import compiled, inlined, reads, worth_compiling, writes
from irisfuse.core.values import Array, Floats

KNOTS = {1: 512, 2: 128, 3: 40, 4: 18}
"""The knots on each axis of a table, by the number of its axes."""

_BITS = 20
_ONE = 1 << _BITS
_TIE_BREAK = 1 / 64  # of a rank
_LARGEST = 1e30
_BLOCK, _ROWS_AT_ONCE = 256, 16_384
_UNCOMPILED_SECONDS = 2e-5  # for one row on one axis


@dataclass(frozen=True, eq=False)
class Guard:
    """The sum, or the mean over the present sources, of tables that span some columns each.

    A row's columns are its scores, then any qualities, then any `leading_scores`.
    """

    state: State

    def __call__(self, scores: Floats, quality: Floats | None = None) -> Floats:
        """Fuse (rows, sources) scores to (rows,). A row with no source gives NaN."""
        tables, knots = self._tables, np.ascontiguousarray(self.state["knots"])
        with_quality, with_leading, averaged = self.state["form"]
        sources = self.state["scale"].shape[1]
        if scores.shape[1:] != (sources,):
            raise ModelError(
                f"The score fuser was fitted on {sources} sources, not on {scores.shape[-1]}."
            )
        many = worth_compiling(_UNCOMPILED_SECONDS * len(scores) * len(knots))
        add_table = _add_table if many else inspect.unwrap(_add_table)
        fused = np.zeros(len(scores))
        for start in range(0, len(scores), _ROWS_AT_ONCE):
            block = slice(start, start + _ROWS_AT_ONCE)
            out = fused[block]
            columns = np.full((len(knots), len(out)), np.nan)
            columns[:sources] = scores[block].T
            if with_quality and quality is not None:
                columns[sources : 2 * sources] = quality[block].T
            if with_leading:
                columns[-2:] = leading_scores(columns[:sources].T, self.state["scale"]).T
            for axes, ranks, levels in tables:
                add_table(columns, axes, sources, knots, ranks, levels, out)
            present = sources - np.isnan(columns[:sources]).sum(axis=0)
            out[present == 0] = np.nan
            if averaged:
                out /= present
        return fused

    @cached_property
    def _tables(self) -> list[tuple[Array, Array, Floats]]:
        """Each table's axes, the rank of each of its nodes, and the value of each rank."""
        if not _is_sound(self.state):
            raise ModelError("The score fuser's monotone guard is damaged. Train the model again.")
        ranked = []
        for axes, table in zip(self.state["axes"], self.state["tables"], strict=True):
            levels, ranks = np.unique(table.ravel().astype(float), return_inverse=True)
            # One more level makes room to break the ties of the highest.
            room = 1e-5 * np.abs(levels).max() or 1
            ranked.append((axes.astype(np.int64), ranks, np.append(levels, levels[-1] + room)))
        return ranked


def leading_scores(scores: Floats, scale: Floats) -> Floats:
    """Each row's two highest standard scores, with NaN where it has too few sources."""
    first, second = np.full((2, len(scores)), np.nan)
    for standard in ((scores - scale[0]) / scale[1]).T:
        first, second = np.fmax(first, standard), np.fmax(second, np.minimum(first, standard))
    return np.column_stack([first, second])


def _is_sound(state: State) -> bool:
    """Whether the arrays fit together. They may come from a file, and the kernel checks nothing."""
    try:
        axes, knots, tables, scale = (state[key] for key in ("axes", "knots", "tables", "scale"))
        with_quality, with_leading, _ = map(bool, state["form"])
        count = KNOTS[axes.shape[1]]
        columns = scale.shape[1] * (1 + with_quality) + 2 * with_leading
        return bool(
            knots.dtype == np.float64
            and knots.shape == (columns, count)
            and tables.shape == (len(axes), *[count + 1] * axes.shape[1])
            and (axes.ndim, scale.ndim, len(scale)) == (2, 2, 2)
            and np.isin(axes, np.arange(columns)).all()
            and all(np.isfinite(array).all() for array in (knots, tables, scale))
            and (np.diff(knots) >= 0).all()
            and (knots[:, 0] < knots[:, -1]).all()
        )
    except (LookupError, TypeError, ValueError):
        return False


@inlined
def _find_cells(edges: Floats, given: Floats, cells: Array) -> None:
    """Binary searches that advance together, which lets the CPU overlap them."""
    cells[:] = 0
    span = len(edges) - 1
    while span > 1:
        half = span // 2
        for row in range(len(given)):
            cells[row] += half * (edges[np.uint64(cells[row] + half)] <= given[row])
        span -= half


@compiled(
    reads("float64", 2),
    reads("int64"),
    "int64",
    reads("float64", 2),
    reads("int64"),
    reads("float64"),
    writes("float64"),
)
def _add_table(
    columns: Floats,
    axes: Array,
    sources: int,
    knots: Floats,
    ranks: Array,
    levels: Floats,
    out: Floats,
) -> None:
    """Add to `out` one table's value for each row.

    The table spans the `axes` of the (columns, rows) input; those below `sources` are scores.
    Each axis has a node for each of the column's `knots`, and a last one for NaN. `ranks` is flat,
    and indexes `levels`. Where the table is level, and past its ends, the scores break the tie.

    Interpolation in floating point is monotone only up to rounding. So the integer ranks are
    interpolated in fixed point, and each step in floating point keeps order under rounding.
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
            _find_cells(edges, given, cells)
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
