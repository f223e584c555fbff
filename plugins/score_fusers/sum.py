"""The sum rule."""

import numpy as np

from irisfuse.core.contracts import ScoreFuser
from irisfuse.core.values import Floats


class SumFuser(ScoreFuser):
    """The mean of the sources that are present."""

    name = "sum"
    version = 1

    @property
    def monotone(self) -> bool:
        return True

    def fuse(self, scores: Floats, quality: Floats | None = None) -> Floats:
        present = (~np.isnan(scores)).sum(axis=1)
        mean: Floats = np.nansum(scores, axis=1) / np.where(present, present, np.nan)
        return mean
