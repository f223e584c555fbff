"""What the fusers that learn from both classes share: standard scores, and a sample of them."""

from abc import abstractmethod
from collections.abc import Callable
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
_LINE_POINTS = 257
_NUDGE = 1e-4
_LEAST_SLOPE = 0.05  # of the steepest, so that every source can decide when it is the only one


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
        """A weighted sample of at most `size` rows of each class, which keeps the tails whole."""
        rows, counts = tail_sample(self.scores, self.genuine, size)
        return type(self)(self.scores[rows], self.genuine[rows], counts, self.subjects[rows])

    @property
    def balanced(self) -> Floats:
        """Weights under which each class sums to a half."""
        totals = np.bincount(self.genuine, self.counts)
        return np.asarray(self.counts / (2 * totals[self.genuine.astype(int)]))


class Learner(ScoreFuser):
    """The base of the fusers that learn from both classes.

    They work in standard scores: distances from the impostors' mean, in the impostors' standard
    deviation.
    """

    compresses: ClassVar[bool] = True
    """Whether scores past a few deviations grow only as their logarithm. Genuine scores reach
    hundreds, and no one kernel width would suit both them and the impostors' tail."""

    @abstractmethod
    def learn(self, rows: Rows) -> State:
        """Fit the fuser. The rows have only the sources in which training showed both classes."""

    @abstractmethod
    def predict(self, scores: Floats) -> Floats:
        """Fuse (rows, sources) standard scores to (rows,), for the sources that `learn` saw."""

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
        median = np.nanmedian(scores[rows.genuine], axis=0)
        state["neutral"], state["typical"] = np.minimum(median / 2, _NEUTRAL), np.fmax(median, 0.1)
        return state | fitted.learn(rows)

    def fuse(self, scores: Floats, quality: Floats | None = None) -> Floats:
        return self.applied(self.predict, scores)

    def applied(self, predict: Callable[[Floats], Floats], scores: Floats) -> Floats:
        """Call `predict` on the standard scores, a block at a time. An empty row gives NaN."""
        fused = np.empty(len(scores))
        for start in range(0, len(scores), _BLOCK):
            standard = self.standard(scores[start : start + _BLOCK])
            block = fused[start : start + _BLOCK]
            block[:] = predict(standard)
            block[np.isnan(standard).all(axis=1)] = np.nan
        return fused

    def filled(self, scores: Floats) -> Floats:
        """Replace each missing standard score with one that speaks for neither class."""
        return np.where(np.isnan(scores), self.state["neutral"], scores)

    def capped(self, scores: Floats) -> Floats:
        """Limit standard scores to the highest in training, past which a fitted model drifts."""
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


def continued(function: Callable[[Floats], Floats], points: Floats, typical: Floats) -> Floats:
    """Follow a function of compressed standard scores up to its steepest rise, then its tangent.

    Among the genuine scores a fuser levels off, as it is sure of them all. Its rise is looked for
    on the line from the impostors' mean to the `typical` genuine scores. The tangent is straight
    in the matcher's own scores, so that one very good source can outweigh a poor one.

    Where the classes lie far apart, no data say how steep that rise is, and the best source would
    often get the gentlest. So the result is scaled to the slope that the log-odds of two normal
    classes have, which is the distance between them.
    """
    line = np.linspace(0, 1, _LINE_POINTS)[:, None] * typical
    runs = np.linalg.norm(np.diff(_uncompressed(line), axis=0), axis=1)
    edge = line[np.argmax(np.diff(function(line)) / runs)]
    rises = function(edge + _NUDGE * np.eye(len(edge))) - function(edge[None])
    slopes = rises / (_uncompressed(edge + _NUDGE) - _uncompressed(edge))
    slopes = np.maximum(slopes, _LEAST_SLOPE * (np.abs(slopes).max() or 1))
    beyond = np.fmax(_uncompressed(points) - _uncompressed(edge), 0)
    scale = np.linalg.norm(_uncompressed(typical)) / np.linalg.norm(slopes)
    return np.asarray(scale * (function(np.minimum(points, edge)) + beyond @ slopes))


def _uncompressed(scores: Floats) -> Floats:
    return np.asarray(_KNEE * np.sinh(scores / _KNEE))
