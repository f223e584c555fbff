"""The default matcher for vectors."""

import numpy as np

from irisfuse.core.extension.contracts import Matcher
from irisfuse.core.values import Floats


class CosineMatcher(Matcher):
    """The cosine of the angle between two vectors, whatever their lengths."""

    name = "cosine"
    version = 1

    def prepare(self, vectors: Floats) -> Floats:
        squares = np.vecdot(vectors, vectors)
        if not ((squares > 1e-30) & (squares < 1e30)).all():  # beyond what float32 can square
            squares = np.vecdot(vectors, vectors, dtype=float)
        return np.asarray(vectors / np.sqrt(squares)[:, None], np.float32)

    def compare(self, probes: Floats, references: Floats) -> Floats:
        return probes @ references.T
