"""Error rates at every threshold. A score at the threshold matches; tied scores move together."""

from bisect import bisect_left
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from irisfuse.core.errors import InputError
from irisfuse.core.values import Array, Floats
from irisfuse.study.measures.pairs import FAILED

_LOWEST = float(np.finfo(float).min)
_ROUNDING = 1e-12  # 0.29 * 100 is just under 29


@dataclass(frozen=True, eq=False)
class SortedScores:
    """One class's scores in rising order, failures first. A score may stand for several."""

    scores: Floats
    below: Floats | None = None
    """The weight of the first k scores, for k from 0 to all. Without it each weighs 1."""

    @classmethod
    def of(cls, scores: ArrayLike) -> Self:
        """Sorts them. NaN is a failure."""
        ordered = np.sort(np.asarray(scores, float), axis=None)
        if failed := len(ordered) - int(np.searchsorted(ordered, np.nan)):
            ordered = np.concatenate([np.full(failed, FAILED), ordered[:-failed]])
        return cls(ordered)

    @classmethod
    def weighted(cls, ordered: Floats, weights: Array) -> Self:
        """Scores that are already in order."""
        return cls(ordered, np.concatenate([[0.0], np.cumsum(weights)]))

    @property
    def total(self) -> float:
        """How many comparisons there were."""
        return float(len(self.scores) if self.below is None else self.below[-1])

    @property
    def failed(self) -> float:
        """How many of them failed."""
        return float(self.under(_LOWEST))

    def under(self, threshold: ArrayLike) -> Array:
        """How many scores lie below each threshold."""
        at = np.asarray(np.searchsorted(self.scores, threshold))
        return at if self.below is None else self.below[at]

    def moments(self) -> tuple[float, float]:
        """The mean and variance of the scores that did not fail."""
        start = int(np.searchsorted(self.scores, _LOWEST))
        scores = self.scores[start:]
        if not len(scores):
            return np.nan, np.nan
        weights = None if self.below is None else np.diff(self.below[start:])
        mean = float(np.average(scores, weights=weights))
        deviations = scores - mean
        squares = deviations @ (deviations if weights is None else deviations * weights)
        return mean, float(squares) / (self.total - self.failed)


@dataclass(frozen=True, eq=False)
class Curve:
    """Genuine and impostor scores, ranked. A failed comparison counts, and never matches."""

    genuine: SortedScores
    impostor: SortedScores

    def __post_init__(self) -> None:
        for name, ranking in vars(self).items():
            if not len(ranking.scores):
                raise InputError(f"There are no {name} pairs, so error rates can't be measured.")

    @classmethod
    def of(cls, genuine: ArrayLike, impostor: ArrayLike) -> Self:
        """The curve of two lists of scores, where higher is more alike."""
        return cls(SortedScores.of(genuine), SortedScores.of(impostor))

    def fmr(self, threshold: ArrayLike) -> Floats:
        """The share of impostors at or above each threshold."""
        return (self.impostor.total - self.impostor.under(threshold)) / self.impostor.total

    def fnmr(self, threshold: ArrayLike) -> Floats:
        """The share of genuine pairs below each threshold."""
        return self.genuine.under(threshold) / self.genuine.total

    def threshold(self, fmr: ArrayLike) -> Floats:
        """The lowest threshold whose FMR is at most each `fmr`: just above an impostor's score."""
        ranking = self.impostor
        allowed = np.asarray(fmr, float) * ranking.total * (1 + _ROUNDING)
        if ranking.below is None:
            refused = len(ranking.scores) - allowed.astype(int)
        else:
            refused = np.searchsorted(ranking.below, ranking.total - allowed)
        highest = np.where(refused > 0, ranking.scores[np.maximum(refused, 1) - 1], FAILED)
        return np.asarray(np.nextafter(highest, np.inf))

    def attained(self, thresholds: Floats) -> Floats:
        """Each threshold raised to the next score, if there is one. The rates stay the same."""
        above = []
        for ranking in (self.genuine, self.impostor):
            score = ranking.scores.take(np.searchsorted(ranking.scores, thresholds), mode="clip")
            above.append(np.where(score >= thresholds, score, np.inf))
        lowest = np.minimum(*above)
        return np.where(lowest < np.inf, lowest, thresholds)

    def eer(self) -> float:
        """The mean of both rates at the threshold where they are closest; the lowest, on a tie."""

        def crossed(threshold: float) -> bool:
            at = max(threshold, _LOWEST)
            return bool(self.fnmr(at) >= self.fmr(at))

        near = [_LOWEST, np.inf]
        for ranking in (self.genuine, self.impostor):
            at = bisect_left(ranking.scores, True, key=crossed)
            near.extend(ranking.scores[max(at - 1, 0) : at + 1])
        thresholds = np.maximum(near, _LOWEST)
        fmr, fnmr = self.fmr(thresholds), self.fnmr(thresholds)
        gaps = np.abs(fmr - fnmr)
        return float(((fmr + fnmr) / 2)[gaps <= gaps.min() + _ROUNDING].min())

    def auc(self) -> float:
        """How often a genuine pair outscores an impostor, a tie counting half."""
        scores, impostor = self.genuine.scores, self.impostor
        beaten = impostor.under(scores) + impostor.under(np.nextafter(scores, np.inf))
        weights = None if self.genuine.below is None else np.diff(self.genuine.below)
        return float(np.average(beaten, weights=weights)) / 2 / impostor.total

    def d_prime(self) -> float | None:
        """The distance between the means in pooled deviations, if there is any deviation."""
        (high, spread), (low, other) = self.genuine.moments(), self.impostor.moments()
        return (high - low) / float(np.sqrt((spread + other) / 2)) if spread + other > 0 else None
