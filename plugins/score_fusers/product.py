"""The product rule."""

import numpy as np

from irisfuse.core.values import Floats
from irisfuse.plugins.score_fusers.rule import Rule, coarse

_SMALL = 1e-6


class ProductFuser(Rule):
    """The geometric mean of the sources that are present."""

    name = "product"
    version = 1

    def combine(self, scores: Floats) -> Floats:
        present = np.sum([~np.isnan(column) for column in scores.T], axis=0)
        root, product = 1 / np.maximum(present, 1), np.where(present, 1.0, np.nan)
        for column in scores.T:
            np.multiply(product, _positive(column) ** root, out=product, where=~np.isnan(column))
        return product


def _positive(scores: Floats) -> Floats:
    """Squeeze scores near or below zero to just above it, so two negatives make no high product."""
    scores = np.clip(scores, -1e20, 1e30, dtype=float)
    return coarse(np.maximum(scores, _SMALL / (2 - np.minimum(scores / _SMALL, 1))))
