"""What the fixed rules share: an optional normalisation of each source.

A. Jain, K. Nandakumar and A. Ross, Score normalization in multimodal biometric systems, 2005.
"""

from abc import abstractmethod
from typing import Literal

import numpy as np
from pydantic import Field

from irisfuse.core.extension.contracts import LabelledScores, ScoreFuser, State
from irisfuse.core.values import Floats
from irisfuse.plugins.score_fusers.scaling import Estimator, fit_scaling, fitted_scaling, scaled

_HAMPEL = (0.7, 0.85, 0.95)
_TANH_REACH = 5.0


class Rule(ScoreFuser):
    """A rule that rises with every source and learns nothing but their scales."""

    normalisation: Literal["none", "min-max", "z-score", "median", "tanh"] = Field(
        "none", description="How sources are brought to one scale; all but none are fitted"
    )

    @abstractmethod
    def combine(self, scores: Floats) -> Floats:
        """Apply the rule to (rows, sources) normalised scores, giving (rows,)."""

    @property
    def needs_fitting(self) -> bool:
        return self.normalisation != "none"

    @property
    def monotone(self) -> bool:
        return True

    @property
    def saturates(self) -> bool:
        return self.normalisation == "tanh"

    def fit(self, training: LabelledScores) -> State:
        return fit_scaling(training, _ESTIMATORS[self.normalisation]) if self.needs_fitting else {}

    def fuse(self, scores: Floats, quality: Floats | None = None) -> Floats:
        if self.needs_fitting:
            scores = scaled(scores, fitted_scaling(self, scores))
        return self.combine(_tanh(scores) if self.normalisation == "tanh" else scores)

    def fuse_unbounded(self, scores: Floats, quality: Floats | None = None) -> Floats | None:
        if not self.saturates:
            return None
        return self.combine(0.5 * (0.01 * scaled(scores, fitted_scaling(self, scores)) + 1))


def coarse(values: Floats) -> Floats:
    """Round to float32, so that a library function's own rounding can't swap two values' order."""
    return values.astype(np.float32).astype(float)


def _tanh(scores: Floats) -> Floats:
    reach = np.clip(0.01 * scores, -_TANH_REACH, _TANH_REACH)
    # The last term keeps the order where tanh has gone flat.
    return np.asarray(0.5 * (np.tanh(coarse(reach)) + 1) + 1e-12 * scores)


def _min_max(impostors: Floats, genuine: Floats) -> tuple[float, float]:
    scores = np.concatenate([impostors, genuine])
    return float(scores.min()), float(np.ptp(scores))


def _z_score(impostors: Floats, genuine: Floats) -> tuple[float, float]:
    scores = np.concatenate([impostors, genuine])
    return float(scores.mean()), float(scores.std())


def _median(impostors: Floats, genuine: Floats) -> tuple[float, float]:
    scores = np.concatenate([impostors, genuine])
    middle = float(np.median(scores))
    deviations = np.abs(scores - middle)
    return middle, float(np.median(deviations) or deviations.mean())


def _hampel(impostors: Floats, genuine: Floats) -> tuple[float, float]:
    """The genuine scores' mean and deviation under Hampel's influence function."""
    middle = np.median(genuine)
    distance = np.abs(genuine - middle)
    a, b, c = np.quantile(distance, _HAMPEL)
    influence = np.sign(genuine - middle) * np.interp(distance, [0, a, b, c], [0, a, a, 0])
    return float(middle + influence.mean()), float(influence.std())


_ESTIMATORS: dict[str, Estimator] = {
    "min-max": _min_max,
    "z-score": _z_score,
    "median": _median,
    "tanh": _hampel,
}
