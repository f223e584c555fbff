"""From a fused score to its evidence: minus the log10 of how often impostors score as high."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from irisfuse.core.errors import ModelError
from irisfuse.core.settings import Settings
from irisfuse.core.values import Floats

MIN_IMPOSTORS = 1000
_SUPPORT = 20  # impostors that must lie beyond a threshold for it to count as measured
_SLOPE_DECADES = 1.5
_MEDIAN = 0.3
_LEVELS = np.concatenate([[0.0, 0.05, _MEDIAN], np.arange(1, 12.5, 0.5)])


class Tail(Settings):
    """The impostor distribution, as thresholds and the evidence at each, joined by lines."""

    thresholds: tuple[float, ...] = Field(min_length=1)
    evidence: tuple[float, ...]
    slope: float = Field(ge=0, description="Evidence per unit of score past the last threshold")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(self.evidence) != len(self.thresholds):
            raise ValueError("there must be one evidence for each threshold")
        if (np.diff([self.thresholds, self.evidence]) < 0).any():
            raise ValueError("thresholds and evidence must rise")
        return self

    @classmethod
    def fit(cls, groups: Sequence[Floats], margin: float, extrapolate: bool = True) -> Self:
        """The tail that holds for the worst of several groups of impostor scores, such as cameras.

        Past the largest group's last measured threshold, its rate is taken to fall exponentially,
        at the pace of its last decades. A normal tail falls ever faster, so this errs on the safe
        side. A smaller group's own pace is mostly chance: past its last threshold it follows the
        largest, stretched as far as its measured part is wider.
        Evidence is then divided by `margin`, for conditions that no group showed.
        """
        groups = [np.sort(scores[np.isfinite(scores)]) for scores in groups]
        fewest, most = min(map(len, groups)), max(map(len, groups))
        if fewest < MIN_IMPOSTORS:
            raise ModelError(
                f"Calibration needs {MIN_IMPOSTORS:,} impostor pairs and got {fewest:,}. "
                "Use more subjects."
            )
        levels = _LEVELS[: _measured(most if extrapolate else fewest)]
        guide, pace = _guide(max(groups, key=len), levels)
        curves, stretches = zip(*(_following(s, guide, levels) for s in groups), strict=True)
        return cls(
            thresholds=tuple(np.max(curves, axis=0).tolist()),
            evidence=tuple((levels / margin).tolist()),
            slope=1 / (pace * max(stretches) * margin) if extrapolate and pace > 1e-9 else 0,
        )

    @property
    def limit(self) -> float:
        """The most evidence that any score can give."""
        return np.inf if self.slope else self.evidence[-1]

    def __call__(self, fused: Floats) -> Floats:
        """The evidence of each score; NaN stays NaN."""
        beyond = np.maximum(fused.astype(float) - self.thresholds[-1], 0)
        evidence: Floats = np.interp(fused, self.thresholds, self.evidence) + self.slope * beyond
        return evidence


def _measured(impostors: int) -> int:
    """How many of the levels so many impostors can show."""
    return int(np.searchsorted(_LEVELS, np.log10(impostors / _SUPPORT), "right"))


def _thresholds(ordered: Floats, levels: Floats) -> Floats:
    """Those of the levels that the scores can show."""
    measured = levels[: _measured(len(ordered))]
    ranks = np.maximum(np.ceil(len(ordered) * (1 - 10.0**-measured)).astype(int) - 1, 0)
    # Just above the score of that rank, so that its ties don't pass.
    return np.asarray(np.nextafter(ordered[ranks], np.inf), float)


def _guide(ordered: Floats, levels: Floats) -> tuple[Floats, float]:
    """The threshold of each level, and how far the score moves in a decade of the tail."""
    thresholds, start = _thresholds(ordered, levels), max(levels[-1] - _SLOPE_DECADES, _MEDIAN)
    rise = float(thresholds[-1] - np.interp(start, levels, thresholds))
    return thresholds, rise / (levels[-1] - start)


def _following(ordered: Floats, guide: Floats, levels: Floats) -> tuple[Floats, float]:
    """The threshold of each level, and how much wider than the guide's the scores' tail is."""
    own = _thresholds(ordered, levels)
    last, middle = len(own) - 1, int(np.searchsorted(levels, _MEDIAN))
    width = guide[last] - guide[middle]
    stretch = max(float((own[last] - own[middle]) / width), 1.0) if width > 0 else 1.0
    return np.concatenate([own, own[last] + stretch * (guide[last + 1 :] - guide[last])]), stretch
