"""H. Mehrotra, M. Vatsa, R. Singh and B. Majhi, Biometric match score fusion using RVM, 2012."""

import numpy as np
from pydantic import Field

from irisfuse.core.extension.contracts import State
from irisfuse.core.values import Floats
from irisfuse.plugins.score_fusers.learning.bernoulli import sigmoid
from irisfuse.plugins.score_fusers.learning.kernel import Expansion, gaussian, tie_break
from irisfuse.plugins.score_fusers.learning.learner import Learner, Rows, continued
from irisfuse.plugins.score_fusers.learning.sparse_bayes import select
from irisfuse.plugins.score_fusers.sum import present_mean

_SAMPLE = 400  # rows of each class, for each source that a machine sees
_CANDIDATES = 40  # likewise
_MOST_SOURCES = 4  # past which those stop growing
_WIDTHS = (2.0, 4.0, 8.0)
_TIE_BREAK = 1e-6


class RelevanceVectorFuser(Learner):
    """The mean, over sources, of a relevance vector machine's probability of a match."""

    name = "rvm"
    version = 1
    joint: bool = Field(False, description="One machine on all sources, in place of one for each")
    width: float | None = Field(
        None, gt=0, description="Of the kernel, in standard scores; by default the most probable"
    )

    @property
    def saturates(self) -> bool:
        return True

    @property
    def vectors(self) -> int:
        """How many relevance vectors were kept, in all the machines."""
        return sum(len(value) for key, value in self.state.items() if key.endswith("centres"))

    def learn(self, rows: Rows) -> State:
        sources = range(rows.scores.shape[1])
        state: State = {}
        for index, seen in enumerate([rows] if self.joint else map(rows.source, sources)):
            share = min(seen.scores.shape[1], _MOST_SOURCES)
            sample = seen.sample(_SAMPLE * share)
            points = self.filled(sample.scores) if self.joint else sample.scores
            state |= self._machine(points, sample, _CANDIDATES * share).to_state(f"{index}.")
        return state

    def predict(self, scores: Floats) -> Floats:
        if self.joint:
            scores = self.filled(scores)
            return self._probability(0, self.capped(scores), scores.mean(axis=1))
        capped = self.capped(scores).T
        each = [self._probability(i, capped[i, :, None], s) for i, s in enumerate(scores.T)]
        return present_mean(np.transpose(each))

    def fuse_unbounded(self, scores: Floats, quality: Floats | None = None) -> Floats:
        return self.applied(self._continued_log_odds, scores)

    def _continued_log_odds(self, scores: Floats) -> Floats:
        typical = self.state["typical"]
        if self.joint:
            return continued(Expansion.from_state(self.state, "0."), self.filled(scores), typical)
        machines = (Expansion.from_state(self.state, f"{i}.") for i in range(len(typical)))
        each = [continued(m, scores[:, [i]], typical[[i]]) for i, m in enumerate(machines)]
        return present_mean(np.transpose(each))

    def _probability(self, machine: int, points: Floats, likeness: Floats) -> Floats:
        probability = sigmoid(Expansion.from_state(self.state, f"{machine}.")(points))
        return (1 - _TIE_BREAK) * probability + _TIE_BREAK * tie_break(likeness)

    def _machine(self, points: Floats, rows: Rows, candidates: int) -> Expansion:
        centres = _spread_out(points, candidates)
        machines = []
        for width in [self.width] if self.width else np.sqrt(points.shape[1]) * np.array(_WIDTHS):
            kept, mode = select(gaussian(centres, points, width), rows.genuine, rows.counts)
            machine = Expansion(centres[kept], mode.weights[1:], mode.weights[0], width)
            machines.append((mode.log_evidence, machine))
        return max(machines, key=lambda pair: pair[0])[1]


def _spread_out(points: Floats, count: int) -> Floats:
    """Up to `count` distinct points, each the farthest from those before it."""
    chosen, distance = [0], np.full(len(points), np.inf)
    while len(chosen) < count:
        np.minimum(distance, np.square(points - points[chosen[-1]]).sum(axis=1), out=distance)
        if not distance.any():
            break
        chosen.append(int(distance.argmax()))
    return points[chosen]
