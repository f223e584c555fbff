"""Logistic regression."""

import numpy as np

from irisfuse.core.extension.contracts import State
from irisfuse.core.values import Floats
from irisfuse.plugins.score_fusers.learning.bernoulli import find_mode
from irisfuse.plugins.score_fusers.learning.learner import Learner, Rows

_SAMPLE = 30_000


class LogisticFuser(Learner):
    """The log-odds of a match, as a weighted sum of the sources."""

    name = "logistic"
    version = 1
    compresses = False

    @property
    def monotone(self) -> bool:
        return "weights" in self.state and bool((self.state["weights"] >= 0).all())

    def learn(self, rows: Rows) -> State:
        rows = rows.sample(_SAMPLE)
        basis = np.vstack([np.ones(len(rows.scores)), self.filled(rows.scores).T])
        # The prior keeps the weights finite when the classes are perfectly separated.
        alpha = np.array([1e-6] + [1.0] * rows.scores.shape[1])
        weights = find_mode(basis, rows.genuine, rows.counts, alpha, np.zeros(len(alpha))).weights
        return {"bias": weights[:1], "weights": weights[1:]}

    def predict(self, scores: Floats) -> Floats:
        # Not a matrix product, whose rounding depends on where a row lies in the matrix.
        terms = (self.filled(scores) * self.state["weights"]).T
        return np.asarray(sum(terms, self.state["bias"]))
