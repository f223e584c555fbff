"""Identification: each probe is searched for in a gallery, which may or may not hold its mate."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from irisfuse.core.fusion.separation import FAILED
from irisfuse.core.values import Array, Bools, Floats
from irisfuse.study.measures.curve import Curve
from irisfuse.study.measures.pairs import Pairs, Roster
from irisfuse.study.measures.rates import by_fmr

RANKS = (1, 2, 3, 5, 10, 20)
FPIRS = (0.1, 0.01, 0.001)
"""The target false positive identification rates."""


@dataclass(frozen=True, eq=False)
class Searches:
    """The outcome of each search, with one row for each probe."""

    mate: Floats
    """The best score of the probe's own subject, or NaN if they were not compared."""
    rival: Floats
    """The best score of any other subject, or NaN if none was compared."""
    rank: Array
    """The mate's rank. A tie counts against it."""
    stranger: Bools
    """Whether the probe's subject is not enrolled at all."""

    @classmethod
    def of(cls, block: Pairs, roster: Roster) -> Self:
        """Find the searches among rows of one source. All rows of a probe must be in the block."""
        enrolled = roster.enrolled
        assert block.samples is not None and enrolled is not None
        rows = block.where(enrolled[block.samples[:, 0]] != enrolled[block.samples[:, 1]])
        assert rows.samples is not None and rows.subjects is not None
        forward, scores = enrolled[rows.samples[:, 0]], rows.scores[:, 0].astype(float)
        probes = np.where(forward, rows.samples[:, 1], rows.samples[:, 0])
        mate, rival = np.full((2, len(enrolled)), np.nan)
        np.fmax.at(mate, probes[rows.genuine], scores[rows.genuine])
        np.fmax.at(rival, probes[~rows.genuine], scores[~rows.genuine])
        ahead = ~rows.genuine & (scores >= mate[probes])
        rivals = np.where(forward[ahead], *rows.subjects[ahead].T)
        distinct = np.unique(probes[ahead].astype(np.int64) * len(enrolled) + rivals)
        ranks = 1 + np.bincount(distinct // len(enrolled), minlength=len(enrolled))
        known = np.zeros(len(roster.subjects), bool)
        known[roster.owners[enrolled]] = True
        searched = ~(np.isnan(mate) & np.isnan(rival))
        columns = (mate, rival, np.where(mate > FAILED, ranks, np.inf), ~known[roster.owners])
        return cls(*(column[searched] for column in columns))

    @classmethod
    def joined(cls, blocks: list[Self]) -> Self:
        """Concatenate one or more blocks of searches."""
        return cls(*map(np.concatenate, zip(*(vars(b).values() for b in blocks), strict=True)))

    def cmc(self) -> dict[str, float] | None:
        """By rank, the share of the mated searches that find the mate at that rank or better."""
        ranks = self.rank[~np.isnan(self.mate)]
        return {str(rank): float(np.mean(ranks <= rank)) for rank in RANKS} if len(ranks) else None

    def open_set(self) -> Curve | None:
        """A curve whose FNMR is the FNIR and whose FMR is the FPIR, if there are such searches.

        The searches without a mate are those of strangers. If there are no strangers, they are
        all the searches, each with its mate taken out of the gallery.
        """
        rivals = self.rival[self.stranger] if self.stranger.any() else self.rival
        mated, unmated = self.mate[~np.isnan(self.mate)], rivals[~np.isnan(rivals)]
        return Curve.of(mated, unmated) if len(mated) and len(unmated) else None


def open_set_rates(curve: Curve) -> dict[str, Any]:
    """The fields of `Metrics` that an open-set curve gives."""
    thresholds = curve.threshold(FPIRS)
    return {
        "fnir_at_fpir": by_fmr(FPIRS, curve.fnmr(thresholds)),
        "fpir_reached": by_fmr(FPIRS, curve.fmr(thresholds)),
        "threshold_at_fpir": by_fmr(FPIRS, curve.attained(thresholds)),
        "searches": {"mated": len(curve.genuine.scores), "non_mated": len(curve.impostor.scores)},
    }
