"""How well scores separate genuine pairs from impostors: the AUC and d'."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from irisfuse.core.values import Array, Floats

FAILED = -np.inf
"""The score of a comparison that was tried and failed. It is counted, and never matches."""
LOWEST = float(np.finfo(float).min)
"""The lowest threshold that a failed comparison does not reach."""


@dataclass(frozen=True, eq=False)
class SortedScores:
    """The genuine or the impostor scores, in rising order with the failures first."""

    scores: Floats
    below: Floats | None = None
    """The total weight of the first k scores, for k from 0 to all. None if each weighs 1."""

    @classmethod
    def of(cls, scores: ArrayLike) -> Self:
        """Sort the scores. NaN counts as a failed comparison."""
        ordered = np.sort(np.asarray(scores, float), axis=None)
        if failed := len(ordered) - int(np.searchsorted(ordered, np.nan)):
            ordered = np.concatenate([np.full(failed, FAILED), ordered[:-failed]])
        return cls(ordered)

    @classmethod
    def weighted(cls, ordered: Floats, weights: Array) -> Self:
        """Wrap scores that are already sorted, each of which stands for `weights` comparisons."""
        return cls(ordered, np.concatenate([[0.0], np.cumsum(weights)]))

    @property
    def total(self) -> float:
        """How many comparisons there were."""
        return float(len(self.scores) if self.below is None else self.below[-1])

    @property
    def failed(self) -> float:
        """How many comparisons failed."""
        return float(self.under(LOWEST))

    def under(self, threshold: ArrayLike) -> Array:
        """How many scores lie below each threshold."""
        at = np.asarray(np.searchsorted(self.scores, threshold))
        return at if self.below is None else self.below[at]

    def moments(self) -> tuple[float, float]:
        """The mean and variance of the scores that did not fail."""
        start = int(np.searchsorted(self.scores, LOWEST))
        scores = self.scores[start:]
        if not len(scores):
            return np.nan, np.nan
        weights = None if self.below is None else np.diff(self.below[start:])
        mean = float(np.average(scores, weights=weights))
        deviations = scores - mean
        squares = deviations @ (deviations if weights is None else deviations * weights)
        return mean, float(squares) / (self.total - self.failed)


def auc(genuine: SortedScores, impostor: SortedScores) -> float:
    """How often a genuine pair outscores an impostor pair, with a tie counting as half."""
    beaten = impostor.under(genuine.scores) + impostor.under(np.nextafter(genuine.scores, np.inf))
    weights = None if genuine.below is None else np.diff(genuine.below)
    return float(np.average(beaten, weights=weights)) / 2 / impostor.total


def d_prime(genuine: SortedScores, impostor: SortedScores) -> float | None:
    """The distance between the two means in pooled standard deviations; None if those are 0."""
    (high, spread), (low, other) = genuine.moments(), impostor.moments()
    return (high - low) / float(np.sqrt((spread + other) / 2)) if spread + other > 0 else None
