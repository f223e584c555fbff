"""A fuser's thresholds for each pattern of missing sources.

A fused score is on another scale when a source is missing, so that one threshold for all rows
would let far too many impostors through in some of them.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import product
from typing import Self

import numpy as np

from irisfuse.core.fusion.separation import FAILED
from irisfuse.core.values import Array, Bools, Floats
from irisfuse.study.measures.curve import Curve
from irisfuse.study.measures.pairs import Pairs
from irisfuse.study.measures.rates import ByFmr, by_fmr

_ALL_PATTERNS_UP_TO = 6

Fuse = Callable[[Floats, Floats | None], Floats]


@dataclass(frozen=True, eq=False)
class PatternThresholds:
    """The thresholds for rows that lack some sources. The pattern "10" lacks the second of two."""

    known: dict[str, ByFmr] = field(default_factory=dict)
    training: tuple[Fuse, Pairs] | None = None
    """The fuser and its training impostors, from which a new pattern's thresholds are set."""

    def of_rows(self, present: Bools, usual: ByFmr) -> Iterator[tuple[Array, ByFmr]]:
        """Yield the rows of each incomplete pattern in (rows, sources), with its thresholds."""
        rows = np.flatnonzero(present.any(axis=1) & ~present.all(axis=1))
        packed = np.ascontiguousarray(np.packbits(present[rows], axis=1))
        _, firsts, kinds = np.unique(
            packed.view(f"V{packed.shape[1]}").ravel(), return_index=True, return_inverse=True
        )
        for kind, first in enumerate(firsts):
            found = self.of(present[rows[first]], usual)
            yield rows[kinds == kind], found or _strictest(usual, dict(self.known))

    def of(self, present: Bools, usual: ByFmr) -> ByFmr | None:
        """One pattern's thresholds for the targets of `usual`, or None if they can't be set.

        They come from all training impostors that have these sources, with the others hidden. So
        the pattern itself need not occur in training.
        """
        pattern = "".join("1" if there else "0" for there in present)
        if pattern not in self.known and self.training:
            fuse, impostors = self.training
            rows = impostors.where(
                np.asarray(np.isfinite(impostors.scores[:, present]).all(axis=1))
            )
            if len(rows):
                fused = fuse(np.where(present, rows.scores, np.nan), rows.coverage)
                fmrs = [float(key) for key in usual]
                self.known[pattern] = by_fmr(fmrs, Curve.of([FAILED], fused).threshold(fmrs))
        return self.known.get(pattern)

    def completed(self, sources: int, usual: ByFmr) -> Self:
        """Set every pattern's thresholds now, so that they can be saved.

        With many sources, only those are set that have one source, lack one, or occur in training.
        """
        if self.training:
            if sources <= _ALL_PATTERNS_UP_TO:
                patterns = np.array(list(product([False, True], repeat=sources)))
            else:
                alone = np.eye(sources, dtype=bool)
                patterns = np.concatenate([alone, ~alone, np.isfinite(self.training[1].scores)])
            list(self.of_rows(patterns, usual))
        return type(self)(dict(sorted(self.known.items())))


def _strictest(usual: ByFmr, known: Mapping[str, ByFmr]) -> ByFmr:
    return {key: max(each[key] for each in (usual, *known.values())) for key in usual}
