"""The min rule."""

from functools import reduce

import numpy as np

from irisfuse.core.values import Floats
from irisfuse.plugins.score_fusers.rule import Rule


class MinFuser(Rule):
    """The lowest of the sources that are present."""

    name = "min"
    version = 1

    def combine(self, scores: Floats) -> Floats:
        return np.array(reduce(np.fmin, scores.T), float)
