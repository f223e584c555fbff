"""Error rates at every threshold. A score at the threshold matches; tied scores move together."""

from bisect import bisect_left
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from irisfuse.core.errors import InputError
from irisfuse.core.fusion.separation import FAILED, LOWEST, SortedScores
from irisfuse.core.values import Floats

CURVE_FMRS = np.logspace(-7, 0, 281)
"""The false match rates at which curves are read."""
_ROUNDING = 1e-12  # 0.29 * 100 is just under 29


@dataclass(frozen=True, eq=False)
class Curve:
    """Sorted genuine and impostor scores. A failed comparison is counted, and never matches."""

    genuine: SortedScores
    impostor: SortedScores

    def __post_init__(self) -> None:
        for name, side in vars(self).items():
            if not len(side.scores):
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
        side = self.impostor
        allowed = np.asarray(fmr, float) * side.total * (1 + _ROUNDING)
        if side.below is None:
            refused = len(side.scores) - allowed.astype(int)
        else:
            refused = np.searchsorted(side.below, side.total - allowed)
        highest = np.where(refused > 0, side.scores[np.maximum(refused, 1) - 1], FAILED)
        return np.asarray(np.nextafter(highest, np.inf))

    def attained(self, thresholds: Floats) -> Floats:
        """Each threshold raised to the next score, if there is one. The rates stay the same."""
        above = []
        for side in (self.genuine, self.impostor):
            score = side.scores.take(np.searchsorted(side.scores, thresholds), mode="clip")
            above.append(np.where(score >= thresholds, score, np.inf))
        lowest = np.minimum(*above)
        return np.where(lowest < np.inf, lowest, thresholds)

    def eer(self) -> float:
        """The mean of both rates at the threshold where they are closest; the lowest, on a tie."""
        threshold = self.eer_threshold()
        return float((self.fmr(threshold) + self.fnmr(threshold)) / 2)

    def eer_threshold(self) -> float:
        """The threshold that gives the `eer`."""

        def crossed(threshold: float) -> bool:
            at = max(threshold, LOWEST)
            return bool(self.fnmr(at) >= self.fmr(at))

        near = [LOWEST, np.inf]
        for side in (self.genuine, self.impostor):
            at = bisect_left(side.scores, True, key=crossed)
            near.extend(side.scores[max(at - 1, 0) : at + 1])
        thresholds = np.maximum(near, LOWEST)
        fmr, fnmr = self.fmr(thresholds), self.fnmr(thresholds)
        gaps = np.abs(fmr - fnmr)
        best = np.where(gaps <= gaps.min() + _ROUNDING, fmr + fnmr, np.inf).argmin()
        return float(self.attained(thresholds[best]))

    def points(self, x: str, y: str) -> dict[str, list[float]]:
        """The distinct points at `CURVE_FMRS` and the EER, as the lists `x`, `y` and threshold."""
        at = self.attained(np.append(self.threshold(CURVE_FMRS), self.eer_threshold()))
        at = np.unique(at)[::-1]
        return {x: self.fmr(at).tolist(), y: self.fnmr(at).tolist(), "threshold": at.tolist()}
