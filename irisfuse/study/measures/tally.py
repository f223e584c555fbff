"""One method's scores, taken in block by block and measured in bounded memory."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from irisfuse.core.fusion.separation import FAILED, SortedScores
from irisfuse.core.values import Array, Bools, Floats
from irisfuse.study.measures import bootstrap
from irisfuse.study.measures.curve import Curve
from irisfuse.study.measures.pairs import Pairs, Reservoir, Roster
from irisfuse.study.measures.rates import Metrics

EXACT_IMPOSTORS = 2**20
RANKS = (1, 2, 3, 5, 10, 20)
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


class Tally:
    """Collects one method's scores, and measures them.

    Up to `limit` impostors are all kept. Past that, the highest `limit` / 4 are still all kept,
    since the thresholds lie among them, and a uniform sample stands for the rest.
    """

    def __init__(self, roster: Roster | None, limit: int = EXACT_IMPOSTORS) -> None:
        self._enrolled = roster.enrolled if roster else None
        self._reservoir, self._limit = Reservoir(limit), limit
        self._tail: list[Pairs] = []
        self._cut = FAILED
        self._impostors = self._failed_impostors = 0
        self._ranks: list[Array] = []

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
        if self._enrolled is not None:
            self._ranks.append(_ranks(block, self._enrolled))

    def measure(self, fmrs: Sequence[float], draws: Floats | None) -> Measurement:
        """The metrics, with intervals if there are `draws` from `bootstrap.subject_draws`."""
        kept = self._reservoir.pairs()
        genuine = _ordered(kept.where(kept.genuine))
        impostors, ranking = self._ranked_impostors(kept)
        curve = Curve(SortedScores(genuine.scores[:, 0].astype(float)), ranking)
        metrics, drawn = Metrics.of(curve, fmrs, cmc=self._cmc()), None
        if draws is not None and genuine.subjects is not None and impostors.subjects is not None:
            owners = genuine.subjects[:, 0]
            drawn = bootstrap.replicates(curve, owners, impostors.subjects, draws, fmrs)
        if drawn is not None:
            estimates = [metrics.eer, *metrics.fnmr_at_fmr.values()]
            metrics = replace(metrics, intervals=bootstrap.intervals(drawn, estimates, fmrs))
        lowest = np.flatnonzero(genuine.scores[:, 0] > FAILED)[:_WORST]
        highest = np.flatnonzero(ranking.scores > FAILED)[::-1][:_WORST]
        return Measurement(curve, metrics, drawn, genuine.at(lowest), impostors.at(highest))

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

    def _cmc(self) -> dict[str, float] | None:
        ranks = np.concatenate([[], *self._ranks])
        return {str(rank): float(np.mean(ranks <= rank)) for rank in RANKS} if len(ranks) else None


def _ordered(pairs: Pairs) -> Pairs:
    """Sort the rows by rising score. Without ids to carry along, a plain sort is much faster."""
    if pairs.samples is None:
        return replace(pairs, scores=np.sort(pairs.scores, axis=0))
    return pairs.at(np.argsort(pairs.scores[:, 0]))


def _ranks(block: Pairs, enrolled: Bools) -> Array:
    """For each probe whose subject is enrolled, that subject's rank. A tie counts against it."""
    assert block.samples is not None
    searches = block.where(enrolled[block.samples[:, 0]] != enrolled[block.samples[:, 1]])
    assert searches.samples is not None and searches.subjects is not None
    forward, scores = enrolled[searches.samples[:, 0]], searches.scores[:, 0]
    probes = np.where(forward, searches.samples[:, 1], searches.samples[:, 0])
    best = np.full(len(enrolled), np.nan)
    np.fmax.at(best, probes[searches.genuine], scores[searches.genuine])
    ahead = ~searches.genuine & (scores >= best[probes])
    rivals = np.where(forward[ahead], *searches.subjects[ahead].T)
    distinct = np.unique(probes[ahead].astype(np.int64) * len(enrolled) + rivals)
    ranks = 1 + np.bincount(distinct // len(enrolled), minlength=len(enrolled))
    return np.asarray(np.where(best > FAILED, ranks, np.inf)[~np.isnan(best)])
