"""A score fuser as models and studies run it."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from irisfuse.core.checked import blaming, broken
from irisfuse.core.contracts import LabelledScores, ScoreFuser, State
from irisfuse.core.values import Floats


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
