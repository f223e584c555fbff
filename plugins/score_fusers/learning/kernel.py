"""Weighted sums of Gaussian kernels, which the SVM and the RVM both are."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from irisfuse.core.extension.contracts import State
from irisfuse.core.values import Floats

_BLOCK = 65_536  # kernel values that stay in the cache


def gaussian(centres: Floats, points: Floats, width: float) -> Floats:
    """The kernel exp(-distance² / (2 width²)) of each centre and point, as (centres, points)."""
    centres, points = centres / width, points.T / width
    left = np.column_stack([centres, -0.5 * (centres**2).sum(axis=1), np.ones(len(centres))])
    right = np.vstack([points, np.ones(points.shape[1]), -0.5 * (points**2).sum(axis=0)])
    exponents = left @ right
    # Far smaller values are subnormal, which the CPU is very slow at.
    np.maximum(exponents, -200, out=exponents)
    values: Floats = np.exp(exponents, out=exponents)
    return values


def tie_break(scores: Floats) -> Floats:
    """A value between 0 and 1 that always rises, to order scores where a kernel sum is flat."""
    return np.asarray(0.5 + 0.5 * scores / (10 + np.abs(scores)))


@dataclass(frozen=True, eq=False)
class Expansion:
    """A bias plus a weighted kernel at each of the (vectors, sources) centres."""

    centres: Floats
    weights: Floats
    bias: float
    width: float

    @classmethod
    def from_state(cls, state: State, prefix: str = "") -> Self:
        centres, weights, bias, width = (state[prefix + field.name] for field in fields(cls))
        return cls(centres, weights, float(bias), float(width))

    def to_state(self, prefix: str = "") -> State:
        return {prefix + name: np.asarray(value) for name, value in vars(self).items()}

    def __call__(self, points: Floats) -> Floats:
        values = np.full(len(points), self.bias)
        rows = max(_BLOCK // max(len(self.centres), 1), 512)
        for start in range(0, len(points), rows):
            kernels = gaussian(self.centres, points[start : start + rows], self.width)
            values[start : start + rows] += self.weights @ kernels
        return values
