"""One method's scores, taken in block by block and measured in bounded memory."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from irisfuse.core.fusion.separation import FAILED, SortedScores
from irisfuse.core.values import Floats
from irisfuse.study.measures import bootstrap
from irisfuse.study.measures.curve import Curve
from irisfuse.study.measures.pairs import Pairs, Reservoir, Roster
from irisfuse.study.measures.rates import Metrics
from irisfuse.study.measures.searches import Searches, open_set_rates

EXACT_IMPOSTORS = 2**20
_WORST = 4


@dataclass(frozen=True, eq=False)
class Measurement:
    """One method's curve and metrics on one set of pairs, with its worst pairs."""

    curve: Curve
    metrics: Metrics
    replicates: Floats | None
    worst_genuine: Pairs
    """The genuine pairs with the lowest scores, leaving out those that failed."""
    worst_impostors: Pairs
    open_set: Curve | None


class Tally:
    """Collects one method's scores, and measures them.

    Up to `limit` impostors are all kept. Past that, the highest `limit` / 4 are still all kept,
    since the thresholds lie among them, and a uniform sample stands for the rest.
    """

    def __init__(self, roster: Roster | None, limit: int = EXACT_IMPOSTORS) -> None:
        self._roster = roster
        self._reservoir, self._limit = Reservoir(limit), limit
        self._tail: list[Pairs] = []
        self._cut = FAILED
        self._impostors = self._failed_impostors = 0
        self._searches: list[Searches] = []

    def add(self, block: Pairs) -> None:
        """Take in rows of one source. A probe's rows with the gallery must all be in one block."""
        scores, impostor = block.scores[:, 0], ~block.genuine
        self._impostors += int(np.count_nonzero(impostor))
        self._failed_impostors += int(np.count_nonzero(impostor & (scores == FAILED)))
        self._reservoir.add(block)
        self._tail.append(block.where(impostor & (scores > self._cut)))
        if self._impostors > self._limit and sum(map(len, self._tail)) > self._limit // 2:
            tail = Pairs.joined(self._tail)
            rank = len(tail) - self._limit // 4 - 1
            self._cut = np.partition(tail.scores[:, 0], rank)[rank]
            self._tail = [tail.where(tail.scores[:, 0] > self._cut)]
        if self._roster and self._roster.enrolled is not None:
            self._searches.append(Searches.of(block, self._roster))

    def measure(self, fmrs: Sequence[float], draws: Floats | None) -> Measurement:
        """The metrics, with intervals if there are `draws` from `bootstrap.subject_draws`."""
        kept = self._reservoir.pairs()
        genuine = _ordered(kept.where(kept.genuine))
        impostors, ranking = self._ranked_impostors(kept)
        curve = Curve(SortedScores(genuine.scores[:, 0].astype(float)), ranking)
        searches = Searches.joined(self._searches) if self._searches else None
        metrics, drawn = Metrics.of(curve, fmrs, cmc=searches and searches.cmc()), None
        if open_set := searches.open_set() if searches else None:
            curves = {**metrics.curves, "open_set": open_set.points("fpir", "fnir")}
            metrics = replace(metrics, curves=curves, **open_set_rates(open_set))
        if draws is not None and genuine.subjects is not None and impostors.subjects is not None:
            owners = genuine.subjects[:, 0]
            drawn = bootstrap.replicates(curve, owners, impostors.subjects, draws, fmrs)
        if drawn is not None:
            estimates = [metrics.eer, *metrics.fnmr_at_fmr.values()]
            metrics = replace(metrics, intervals=bootstrap.intervals(drawn, estimates, fmrs))
        lowest = np.flatnonzero(genuine.scores[:, 0] > FAILED)[:_WORST]
        highest = np.flatnonzero(ranking.scores > FAILED)[::-1][:_WORST]
        return Measurement(
            curve, metrics, drawn, genuine.at(lowest), impostors.at(highest), open_set
        )

    def _ranked_impostors(self, kept: Pairs) -> tuple[Pairs, SortedScores]:
        body = kept.where(~kept.genuine & (kept.scores[:, 0] <= self._cut))
        impostors = _ordered(Pairs.joined([body, *self._tail]))
        scores = impostors.scores[:, 0].astype(float)
        if self._reservoir.rate == 1:
            return impostors, SortedScores(scores)
        # Failures, the sample and the exact tail each stand for a known number of pairs.
        tail, failed = len(impostors) - len(body), int(np.count_nonzero(scores == FAILED))
        rows = [0, failed, len(body), len(impostors)]
        pairs = [0, self._failed_impostors, self._impostors - tail, self._impostors]
        below = np.interp(np.arange(len(scores) + 1), rows, pairs)
        below[0] = 0
        return impostors, SortedScores(scores, below)


def _ordered(pairs: Pairs) -> Pairs:
    """Sort the rows by rising score. Without ids to carry along, a plain sort is much faster."""
    if pairs.samples is None:
        return replace(pairs, scores=np.sort(pairs.scores, axis=0))
    return pairs.at(np.argsort(pairs.scores[:, 0]))
