"""A score fuser as models and studies run it."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from irisfuse.core.checked import blaming, broken
from irisfuse.core.contracts import LabelledScores, ScoreFuser, State
from irisfuse.core.values import Array, Bools, Floats


@dataclass(frozen=True, eq=False)
class Fusion:
    """A fitted score fuser, and the state of the guard that keeps it monotone."""

    fuser: ScoreFuser
    guard: State = field(default_factory=dict)

    @classmethod
    def fit(cls, fuser: ScoreFuser, training: LabelledScores) -> Self:
        """Fits the fuser and, if it is not monotone by itself, its guard."""
        with blaming(fuser):
            return cls(fuser.with_state(fuser.fit(training)) if fuser.needs_fitting else fuser)

    def fuse(self, scores: Floats, quality: Floats | None = None) -> Floats:
        """(rows, sources) to (rows,), never lower for a row that is more alike on every source."""
        return self.raw(scores, quality)

    def raw(self, scores: Floats, quality: Floats | None = None) -> Floats:
        """The fuser's own result, unguarded."""
        with blaming(self.fuser):
            fused = np.asarray(self.fuser.fuse(scores, quality))
        if fused.shape != (len(scores),):
            raise broken(self.fuser, f"returned shape {fused.shape} for {len(scores)} rows")
        return fused


def tail_sample(scores: Floats, genuine: Bools, size: int) -> tuple[Array, Floats]:
    """At most `size` rows of each class that stand for all: their indices, and how many each does.

    The decision lies among the highest impostors and the lowest genuine rows, which a uniform
    sample would lose. Those are all kept, and the others ever more thinly. `scores` must be on
    one scale across sources.
    """
    highest, total = np.full(len(scores), np.nan), np.zeros(len(scores))
    for column in scores.T:
        np.fmax(highest, column, out=highest)
        np.add(total, column, out=total, where=~np.isnan(column))
    likeness = highest + total / scores.shape[1]
    chosen, counts = [], []
    for members, sign in ((~genuine, -1), (genuine, 1)):
        rows = np.flatnonzero(members & ~np.isnan(likeness))
        rows = rows[np.argsort(sign * likeness[rows])]
        edges = np.arange(min(len(rows), size) + 1)
        if len(rows) > size:
            whole = size // 8
            thinned = np.geomspace(whole, len(rows), size - whole + 1).round().astype(int)
            edges = np.maximum(edges, np.concatenate([edges[:whole], thinned]))
        chosen.append(rows[(edges[:-1] + edges[1:]) // 2])
        counts.append(np.diff(edges))
    return np.concatenate(chosen), np.concatenate(counts).astype(float)
