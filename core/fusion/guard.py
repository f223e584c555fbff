"""The monotone guard: tables that stand in for a fuser and never fall as a score rises.

No finite number of calls can prove a black box monotone, so the guard replaces it. Sources that
the fuser adds up or averages get a table each. Up to four that it mixes share one table. For more,
a sum of curves is fitted to its ranking. Qualities are further axes, along which a table may fall.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from irisfuse.core.errors import ModelError
from irisfuse.core.extension.contracts import LabelledScores, State
from irisfuse.core.fusion.guard_additive import LEADERS, leaders, rising_curves
from irisfuse.core.fusion.guard_lattice import place_knots, rising_table
from irisfuse.core.fusion.guard_probe import Fuse, Probe
from irisfuse.core.values import Array, Floats

_KNOTS = {1: 512, 2: 128, 3: 40, 4: 18}  # on each axis, by the number of axes
_LARGEST = 1e38
_BLOCK = 16_384


@dataclass(frozen=True, eq=False)
class Guard:
    """The sum, or the mean over the present sources, of tables over some columns each.

    A row's columns are its scores, then any qualities, then any `leaders`.
    """

    state: State

    @classmethod
    def fit(cls, fuse: Fuse, sample: LabelledScores, scale: Floats) -> Self:
        """From a tail-keeping sample, and the (2, sources) centre and spread of the impostors."""
        probe = Probe.of(fuse, sample)
        rows, sources, combination = probe.rows, probe.sources, probe.combination()
        width = rows.shape[1]
        additive = combination is None and width not in _KNOTS
        if additive:
            rows = np.hstack([rows, leaders(rows[:, :sources], scale)])
        columns = np.arange(rows.shape[1])
        axes = columns[:, None] if additive else probe.own if combination else columns[None]
        knots = np.array([place_knots(c, sample.genuine, _KNOTS[axes.shape[1]]) for c in rows.T])
        if additive:
            varied = np.hstack([probe.varied, leaders(probe.varied[:, :sources], scale)])
            rising = (columns < sources) | (columns >= width)
            tables = rising_curves(varied, probe(probe.varied), rising, knots)
        else:
            impostors = rows[~sample.genuine]
            tables = np.array([rising_table(probe, a, knots, impostors, scale[0]) for a in axes])
        if combination:
            tables[:, -1] = 0
        return cls(
            {
                "scale": scale,
                "axes": axes,
                "knots": knots,
                "tables": np.clip(tables, -_LARGEST, _LARGEST).astype(np.float32),
                "form": np.array([width > sources, additive, combination == "mean"]),
            }
        )

    def __call__(self, scores: Floats, quality: Floats | None = None) -> Floats:
        """(rows, sources) to (rows,); NaN for a row with no source."""
        from irisfuse.core.fusion.guard_kernel import add_table

        tables, knots, scale = (
            self._tables,
            np.ascontiguousarray(self.state["knots"]),
            self.state["scale"],
        )
        with_quality, with_leaders, averaged = self.state["form"]
        sources = scale.shape[1]
        if scores.shape[1:] != (sources,):
            raise ModelError(
                f"The score fuser was fitted on {sources} sources, not on {scores.shape[-1]}."
            )
        fused = np.zeros(len(scores))
        for start in range(0, len(scores), _BLOCK):
            block = slice(start, start + _BLOCK)
            out = fused[block]
            columns = np.full((len(knots), len(out)), np.nan)
            columns[:sources] = scores[block].T
            if with_quality and quality is not None:
                columns[sources : 2 * sources] = quality[block].T
            if with_leaders:
                columns[-LEADERS:] = leaders(columns[:sources].T, scale).T
            for axes, ranks, levels in tables:
                add_table(columns, axes, sources, knots, ranks, levels, out)
            present = sources - np.isnan(columns[:sources]).sum(axis=0)
            out[present == 0] = np.nan
            if averaged:
                out /= present
        return fused

    @cached_property
    def _tables(self) -> list[tuple[Array, Array, Floats]]:
        """Each table's axes, its nodes' ranks, and the value of each rank."""
        if not _sound(self.state):
            raise ModelError("The score fuser's monotone guard is damaged. Train the model again.")
        ranked = []
        for axes, table in zip(self.state["axes"], self.state["tables"], strict=True):
            levels, ranks = np.unique(table.ravel().astype(float), return_inverse=True)
            # One more level makes room to break the ties of the highest.
            room = 1e-5 * np.abs(levels).max() or 1
            ranked.append((axes.astype(np.int64), ranks, np.append(levels, levels[-1] + room)))
        return ranked


def _sound(state: State) -> bool:
    """Whether the arrays fit together. They may come from a file, and the kernel checks nothing."""
    try:
        axes, knots, tables, scale = (state[key] for key in ("axes", "knots", "tables", "scale"))
        with_quality, with_leaders, _ = map(bool, state["form"])
        count = _KNOTS[axes.shape[1]]
        columns = scale.shape[1] * (1 + with_quality) + LEADERS * with_leaders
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
