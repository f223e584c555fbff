"""The sum rule."""

import numpy as np
from pydantic import Field, NonNegativeFloat, field_validator

from irisfuse.core.errors import InputError
from irisfuse.core.values import Floats
from irisfuse.plugins.score_fusers.rule import Rule


class SumFuser(Rule):
    """The mean of the sources that are present."""

    name = "sum"
    version = 1
    weights: tuple[NonNegativeFloat, ...] | None = Field(
        None, description="One for each source, in their order; equal by default"
    )

    @field_validator("weights")
    @classmethod
    def _check(cls, weights: tuple[float, ...] | None) -> tuple[float, ...] | None:
        if weights is not None and not any(weights):
            raise ValueError("at least one must be above 0")
        return weights

    def combine(self, scores: Floats) -> Floats:
        sources = scores.shape[1]
        if self.weights and len(self.weights) != sources:
            raise InputError(
                f"The score fuser 'sum' has {len(self.weights)} weights for {sources} sources. "
                "Give one for each source."
            )
        return present_mean(scores, self.weights)


def present_mean(scores: Floats, weights: tuple[float, ...] | None = None) -> Floats:
    """Each row's mean over the sources that it has; NaN if those have no weight."""
    total, mass = np.zeros((2, len(scores)))
    for column, weight in zip(scores.T, weights or (1,) * scores.shape[1], strict=True):
        if weight:
            present = ~np.isnan(column)
            np.add(total, column if weight == 1 else weight * column, out=total, where=present)
            np.add(mass, weight, out=mass, where=present)
    with np.errstate(invalid="ignore"):
        mean: Floats = np.divide(total, mass, out=total)
    return mean
