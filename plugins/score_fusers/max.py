"""The max rule."""

from functools import reduce

import numpy as np

from irisfuse.core.values import Floats
from irisfuse.plugins.score_fusers.rule import Rule


class MaxFuser(Rule):
    """The highest of the sources that are present."""

    name = "max"
    version = 1

    def combine(self, scores: Floats) -> Floats:
        return np.array(reduce(np.fmax, scores.T), float)
