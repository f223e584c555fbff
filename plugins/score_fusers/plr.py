"""K. Nandakumar, Y. Chen, S. Dass and A. Jain, Likelihood ratio-based biometric score fusion."""

from functools import partial

import numpy as np
from pydantic import Field

from irisfuse.core.extension.contracts import State
from irisfuse.core.values import Array, Floats
from irisfuse.plugins.score_fusers.learning.learner import Learner, Rows, continued
from irisfuse.plugins.score_fusers.learning.mixture import Mixture

_SAMPLE = 1000
_LEAST_DEVIATION = 0.25  # of a component, in standard scores
_CLASSES = ("impostor", "genuine")


class LikelihoodRatioFuser(Learner):
    """The log of the product of likelihood ratios, from Gaussian mixtures of each class."""

    name = "plr"
    version = 1
    joint: bool = Field(False, description="One density over all sources, not one for each")
    components: int = Field(5, ge=1, le=32, description="The most in a mixture; BIC chooses")

    def learn(self, rows: Rows) -> State:
        sources = range(rows.scores.shape[1])
        state: State = {}
        for index, seen in enumerate([rows] if self.joint else map(rows.source, sources)):
            sample = seen.sample(_SAMPLE * min(seen.scores.shape[1], 4))
            floor = np.array([_least_deviation(column) for column in sample.scores.T]) ** 2
            for label, name in enumerate(_CLASSES):
                members = sample.genuine == label
                points = _completed(sample.scores[members], seen.scores[seen.genuine == label])
                mixture = Mixture.fit(points, sample.counts[members], self.components, floor)
                state |= mixture.to_state(f"{index}.{name}.")
        return state

    def predict(self, scores: Floats) -> Floats:
        capped = self.capped(scores)
        # Past the training scores the ratio keeps rising, whichever class has the wider tail.
        fused: Floats = np.fmax(scores - capped, 0).sum(axis=1)
        if self.joint:
            for sources, rows in _patterns(scores):
                fused[rows] += self._log_ratio(0, capped[rows][:, sources], sources)
            return fused
        for source, column in enumerate(capped.T):
            ratio = self._log_ratio(source, column[:, None], np.zeros(1, int))
            np.add(fused, ratio, out=fused, where=~np.isnan(column))
        return fused

    def fuse_unbounded(self, scores: Floats, quality: Floats | None = None) -> Floats:
        return self.applied(self._continued_ratio, scores)

    def _continued_ratio(self, scores: Floats) -> Floats:
        fused, typical = np.zeros(len(scores)), self.state["typical"]
        for sources, rows in _patterns(scores):
            for own in [sources] if self.joint else sources[:, None]:
                index, axes = (0, own) if self.joint else (own[0], np.zeros(1, int))
                ratio = partial(self._log_ratio, index, sources=axes)
                fused[rows] += continued(ratio, scores[rows][:, own], typical[own])
        return fused

    def _log_ratio(self, index: int, points: Floats, sources: Array) -> Floats:
        impostor, genuine = (
            Mixture.from_state(self.state, f"{index}.{name}.").marginal(sources).log_density(points)
            for name in _CLASSES
        )
        return genuine - impostor


def _least_deviation(scores: Floats) -> float:
    """At least half the step between neighbouring scores, which matters if they are integers."""
    steps = np.diff(np.unique(scores[~np.isnan(scores)]))
    return max(_LEAST_DEVIATION, float(np.median(steps)) / 2 if len(steps) else 0)


def _completed(points: Floats, donors: Floats) -> Floats:
    """With each missing score drawn from that source's scores of the same class."""
    rng = np.random.default_rng(0)
    for column, known in zip(points.T, donors.T, strict=True):
        if (missing := np.isnan(column)).any():
            column[missing] = rng.choice(known[~np.isnan(known)], missing.sum())
    return points


def _patterns(scores: Floats) -> list[tuple[Array, Array]]:
    """The sources and the rows of each pattern of present sources."""
    present = ~np.isnan(scores)
    order = np.lexsort(np.packbits(present, axis=1).T)
    changes = np.flatnonzero(np.diff(present[order], axis=0).any(axis=1)) + 1
    groups = [(np.flatnonzero(present[rows[0]]), rows) for rows in np.split(order, changes)]
    return [(sources, rows) for sources, rows in groups if len(sources)]
