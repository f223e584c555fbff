"""What the fusers that learn from both classes share: standard scores, and a sample of them."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from irisfuse.core.extension.contracts import LabelledScores, ScoreFuser, State
from irisfuse.core.fusion import tail_sample
from irisfuse.core.values import Array, Bools, Floats
from irisfuse.plugins.score_fusers.scaling import fit_scaling, fitted_scaling, scaled

_BLOCK = 16_384  # rows whose intermediate arrays stay in the cache
_KNEE = 4.0
_NEUTRAL = 2.0


@dataclass(frozen=True, eq=False)
class Rows:
    """Training rows in standard scores. Each stands for `counts` of the rows that were given."""

    scores: Floats
    genuine: Bools
    counts: Floats
    subjects: Array

    def source(self, index: int) -> Self:
        """The same rows with that source alone."""
        return replace(self, scores=self.scores[:, [index]])

    def sample(self, size: int) -> Self:
        """At most `size` rows of each class, the tails whole."""
        rows, counts = tail_sample(self.scores, self.genuine, size)
        return type(self)(self.scores[rows], self.genuine[rows], counts, self.subjects[rows])

    @property
    def balanced(self) -> Floats:
        """Weights under which each class sums to a half."""
        totals = np.bincount(self.genuine, self.counts)
        return np.asarray(self.counts / (2 * totals[self.genuine.astype(int)]))


class Learner(ScoreFuser):
    """Works in standard scores: deviations from the impostors' mean, in their deviation."""

    compresses: ClassVar[bool] = True
    """Whether scores past a few deviations grow only as their logarithm. Genuine scores reach
    hundreds, and no one kernel width would suit both them and the impostors' tail."""

    @abstractmethod
    def learn(self, rows: Rows) -> State:
        """Learns from all the rows, of the sources that showed both classes."""

    @abstractmethod
    def predict(self, scores: Floats) -> Floats:
        """(rows, those sources) standard scores to (rows,)."""

    def fit(self, training: LabelledScores) -> State:
        state = fit_scaling(training, lambda impostors, _: (impostors.mean(), impostors.std()))
        known = ~np.isnan(state["floor"])
        fitted = self.with_state(state)
        scores = fitted.standard(training.scores)
        given = training.scores[:, known]
        scores[(given < state["floor"][known]) | np.isinf(given)] = np.nan
        subjects = training.subjects
        if subjects is None:
            subjects = np.broadcast_to(np.arange(len(scores))[:, None], (len(scores), 2))
        rows = Rows(scores, training.genuine, np.broadcast_to(1.0, len(scores)), subjects)
        state["ceiling"] = fitted.standard(state["top"][None])[0]
        state["neutral"] = np.minimum(np.nanmedian(scores[rows.genuine], axis=0) / 2, _NEUTRAL)
        return state | fitted.learn(rows)

    def fuse(self, scores: Floats, quality: Floats | None = None) -> Floats:
        fused = np.empty(len(scores))
        for start in range(0, len(scores), _BLOCK):
            standard = self.standard(scores[start : start + _BLOCK])
            block = fused[start : start + _BLOCK]
            block[:] = self.predict(standard)
            block[np.isnan(standard).all(axis=1)] = np.nan
        return fused

    def filled(self, scores: Floats) -> Floats:
        """With each missing score replaced by one that speaks for neither class."""
        return np.where(np.isnan(scores), self.state["neutral"], scores)

    def capped(self, scores: Floats) -> Floats:
        """No higher than the highest in training, past which a model only drifts."""
        return np.asarray(np.minimum(scores, self.state["ceiling"]))

    def standard(self, scores: Floats) -> Floats:
        """The standard scores of the sources that training showed."""
        scaling = fitted_scaling(self, scores)
        standard = scaled(scores, scaling)
        known = ~np.isnan(scaling["floor"])
        standard = standard if known.all() else np.asfortranarray(standard[:, known])
        if self.compresses:
            standard /= _KNEE
            np.arcsinh(standard, out=standard)
            standard *= _KNEE
        return standard
