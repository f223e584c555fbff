"""One method in a comparison: the sources that it reads, and what it makes of them."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from irisfuse.core.extension.checked import broken
from irisfuse.core.extension.contracts import ScoreFuser
from irisfuse.core.fusion import Fusion
from irisfuse.core.fusion.separation import FAILED
from irisfuse.core.values import Bools, Floats
from irisfuse.study.experiments.thresholds import PatternThresholds
from irisfuse.study.measures.curve import Curve
from irisfuse.study.measures.pairs import Pairs
from irisfuse.study.measures.rates import by_fmr
from irisfuse.study.training.fitting import fit_fusion

_TIMED_ROWS = 20_000


@dataclass(frozen=True, eq=False)
class Contender:
    """A method that reads some columns of a study's scores, and fuses them if it has a fuser."""

    name: str
    sources: tuple[int, ...]
    fusion: Fusion | None = None
    guarded: bool = True
    thresholds: Mapping[str, float] = field(default_factory=dict)
    """The threshold for each target false match rate, as the training pairs set it.

    A fuser's are for rows that have all of its sources.
    """
    patterns: PatternThresholds = field(default_factory=PatternThresholds)
    training_impostors: int = 0
    fit_seconds: float = 0.0

    @classmethod
    def of(cls, name: str, sources: Sequence[int], fuser: ScoreFuser, guarded: bool) -> Self:
        """Make a contender whose fuser is yet to be fitted."""
        return cls(name, tuple(sources), Fusion(fuser), guarded)

    @property
    def vectors(self) -> int | None:
        """The number of support or relevance vectors that the fuser kept, if it has any."""
        return getattr(self.fusion.fuser, "vectors", None) if self.fusion else None

    def fitted(self, training: Pairs, fmrs: Sequence[float]) -> Self:
        """A copy with the fuser and the thresholds fitted on `training`, and on nothing else."""
        fitted = self
        if self.fusion:
            rows, start = training.of_sources(self.sources).labelled(), time.thread_time()
            fusion = fit_fusion(self.fusion.fuser, rows)
            fitted = replace(self, fusion=fusion, fit_seconds=time.thread_time() - start)
        impostors = training.where(~training.genuine)
        if self.fusion:
            own = impostors.of_sources(self.sources)
            own = Pairs(own.genuine, own.scores, coverage=own.coverage)
            fitted = replace(fitted, patterns=PatternThresholds(training=(fitted.fuse, own)))
            complete = np.asarray(np.isfinite(own.scores).all(axis=1))
            own = own.where(complete) if complete.any() else own
            scores = fitted.fuse(own.usable, own.coverage)
        else:
            scores = fitted.scored(impostors).scores
        if not np.isfinite(scores).any():
            return fitted
        thresholds = by_fmr(fmrs, Curve.of([FAILED], scores).threshold(fmrs))
        return replace(fitted, thresholds=thresholds, training_impostors=len(scores))

    def scored(self, pairs: Pairs) -> Pairs:
        """The pairs that have any of the contender's sources, with its score as their only one."""
        own = pairs.of_sources(self.sources)
        scores = self.fuse(own.usable, own.coverage)[:, None] if self.fusion else own.scores
        return replace(own, scores=scores, coverage=None)

    def fuse(self, scores: Floats, coverage: Floats | None = None) -> Floats:
        """Fuse (rows, its sources) scores to (rows,). A row with no source gives `FAILED`."""
        assert self.fusion is not None
        if not len(scores):
            return np.empty(0)
        fused = (self.fusion.fuse if self.guarded else self.fusion.raw)(scores, coverage)
        if np.isposinf(fused).any():
            raise broken(self.fusion.fuser, "returned an infinite score")
        return np.where(np.isnan(fused), FAILED, fused)

    def matches(self, scores: Floats, fused: Floats) -> Bools:
        """Decide each row at each target, by the sources that it has: (targets, rows)."""
        matches = fused >= np.array(list(self.thresholds.values()))[:, None]
        if self.fusion and not (present := np.isfinite(scores)).all():
            for rows, own in self.patterns.of_rows(present, self.thresholds):
                matches[:, rows] = (
                    fused[rows] >= np.array([own[k] for k in self.thresholds])[:, None]
                )
        return matches

    def decided(self, pairs: Pairs, scored: Pairs) -> Bools:
        """The `matches` of what `scored` made of these pairs."""
        own = pairs.of_sources(self.sources) if self.fusion else scored
        return self.matches(own.scores, scored.scores[:, 0])

    def timing(self, pairs: Pairs) -> dict[str, float]:
        """CPU time to fit, and to fuse one pair: by the fuser itself, and through its guard."""
        own = pairs.of_sources(self.sources)
        if not self.fusion or not len(own):
            return {}
        own = own.at(np.arange(_TIMED_ROWS) % len(own))
        scores, times = own.usable, {"fit_seconds": self.fit_seconds}
        for name, fuse in (("raw", self.fusion.raw), ("guarded", self.fusion.fuse)):
            rounds = []
            for _ in range(3):
                start = time.thread_time()
                fuse(scores, own.coverage)
                rounds.append(time.thread_time() - start)
            times[f"{name}_nanoseconds"] = 1e9 * min(rounds) / _TIMED_ROWS
        return times
