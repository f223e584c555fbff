"""What the guard finds out about a fuser by calling it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np

from irisfuse.core.extension.contracts import LabelledScores
from irisfuse.core.values import Array, Floats

Fuse = Callable[[Floats, Floats | None], Floats]

_TRIALS = 500


@dataclass(frozen=True, eq=False)
class Probe:
    """A raw fuser as a function of rows: their scores, then their qualities if it heeds them."""

    fuse: Fuse
    sources: int
    rows: Floats
    """A sample of the training rows."""
    usual_quality: Floats | None

    @classmethod
    def of(cls, fuse: Fuse, sample: LabelledScores) -> Self:
        """Tries whether the fuser heeds quality."""
        scores = _borrowing(sample.scores)
        if sample.quality is None:
            return cls(fuse, scores.shape[1], scores, None)
        quality = _borrowing(np.where(np.isnan(scores), np.nan, sample.quality))
        rows = np.hstack([scores, quality])
        heeding = cls(fuse, scores.shape[1], rows, np.nanmedian(quality, axis=0))
        return replace(heeding, rows=scores) if _agree(heeding(rows), heeding(scores)) else heeding

    def __call__(self, rows: Floats) -> Floats:
        """The fuser's values. It is shown no row without a score, and no score without quality."""
        scored = ~np.isnan(rows[:, : self.sources]).all(axis=1)
        scores, given = np.hsplit(rows[scored], [self.sources])
        quality = self.usual_quality
        if quality is not None:
            quality = np.where(np.isnan(given), quality, given) if given.size else quality
            quality = np.where(np.isnan(scores), np.nan, quality)
        values = np.full(len(rows), np.nan)
        if len(scores):
            values[scored] = self.fuse(scores, quality)
        return values

    @property
    def own(self) -> Array:
        """(sources, 1 or 2): each source's columns."""
        return np.arange(self.rows.shape[1]).reshape(-1, self.sources).T

    @cached_property
    def varied(self) -> Floats:
        """The rows, and a copy with sources hidden at random, as they may be in use."""
        chances = np.random.default_rng(0).random((len(self.rows), self.sources))
        hidden = np.tile(chances < min(0.5, 1.5 / self.sources), self.own.shape[1])
        rows = np.vstack([self.rows, np.where(hidden, np.nan, self.rows)])
        return np.asarray(rows[~np.isnan(rows[:, : self.sources]).all(axis=1)])

    def combination(self) -> Literal["sum", "mean"] | None:
        """Whether the fuser gives the sum, or the mean, of its values for each source alone."""
        rows = self.varied
        total, count = np.zeros((2, len(rows)))
        for columns in self.own:
            alone, present = np.full_like(rows, np.nan), ~np.isnan(rows[:, columns[0]])
            alone[:, columns] = rows[:, columns]
            np.add(total, self(alone), out=total, where=present)
            count += present
        fused = self(rows)
        return "sum" if _agree(total, fused) else "mean" if _agree(total / count, fused) else None


def count_inversions(fuse: Fuse, rows: LabelledScores) -> int:
    """How many of a sample of the rows rank lower once some of their scores are raised."""
    rng = np.random.default_rng(0)
    classes = np.flatnonzero(rows.genuine), np.flatnonzero(~rows.genuine)
    some = np.concatenate(
        [rng.choice(members, _TRIALS * bool(len(members))) for members in classes]
    )
    some = some[np.isfinite(rows.scores[some]).any(axis=1)]
    if not len(some):
        return 0
    scores = rows.scores[some].astype(float)
    quality = None if rows.quality is None else rows.quality[some]
    finite = np.where(np.isfinite(scores), scores, 0)
    steps = np.abs(finite - rng.permutation(finite)) * (rng.random(scores.shape) < 0.5)
    steps *= 10 ** rng.uniform(-2, 1, (len(some), 1))
    return int((fuse(scores + steps, quality) < fuse(scores, quality)).sum())


def _borrowing(values: Floats) -> Floats:
    """With a column that is wholly missing filled from the others, so that it too gets knots."""
    values = values.astype(float)
    unseen = np.isnan(values).all(axis=0)
    values[:, unseen] = np.nan_to_num(np.fmax.reduce(values, axis=1))[:, None]
    return values


def _agree(ours: Floats, theirs: Floats) -> bool:
    typical = np.median(np.nan_to_num(np.abs(theirs), posinf=0))
    return bool(np.allclose(ours, theirs, rtol=1e-6, atol=1e-7 * typical, equal_nan=True))
