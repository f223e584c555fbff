"""Brings any matcher's scores to the scale of `hamming`, which all parts of a template share.

A cosine lies between -1 and 1, and a plugin's score may be in the thousands. Summed as they are,
one part would drown the others. So scores are moved and stretched until impostors score as they do
under `hamming`. Blur makes strangers alike, so how far depends on each code's redundancy.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from irisfuse.core.matching.comparison import Comparison, Index, Scale
from irisfuse.core.settings import Settings
from irisfuse.core.template import Part, VectorPart
from irisfuse.core.values import Array, Floats

QUANTILES = (0.5, 0.95)
_HAMMING_IMPOSTORS = {"significance": (2.8, 4.0), "agreement": (0.535, 0.55)}
"""Those quantiles of the default recipe's impostor scores on real eyes."""
_BATCH = 2**14  # references whose scores stay in the CPU's cache
_SKETCH_WEIGHT = 8**-0.5
"""A sketch has an eighth of the bits, and significance falls with their root. A part that stays
whole is weighed down to match, or it would choose the shortlist alone."""


class Scaling(Settings):
    """A matcher's impostor scores at some levels of redundancy, which are joined by lines."""

    redundancy: tuple[PositiveFloat, ...] = Field(min_length=1)
    median: tuple[float, ...]
    spread: tuple[PositiveFloat, ...]
    """From the median to the 95th percentile."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not len(self.redundancy) == len(self.median) == len(self.spread):
            raise ValueError("there must be a median and a spread for each redundancy")
        return self

    def halves(self, redundancy: Floats) -> Floats:
        """(2, codes): each code's half of the median and of the spread of a pair that it is in."""
        lines = [np.interp(redundancy, self.redundancy, own) for own in (self.median, self.spread)]
        return np.array(lines, np.float32) / np.float32(2)


@dataclass(frozen=True, eq=False)
class ScaledIndex:
    """An index whose scores come out on the shared scale."""

    index: Index
    scaling: Scaling
    scale: Scale
    halves: Floats
    """What `Scaling.halves` gives for the references."""
    weight: float = 1.0

    def search(
        self, probes: Sequence[Part | VectorPart], stop: int, workers: int | None
    ) -> Comparison:
        """Compares each probe with the first `stop` references."""
        found = self.index.search(probes, stop, workers)
        middle, high = (self.weight * score for score in _HAMMING_IMPOSTORS[self.scale])
        own = self.scaling.halves(np.array([probe.redundancy for probe in probes]))
        for start in range(0, stop, _BATCH):
            scores = found.score[:, start : start + _BATCH]
            medians, spreads = self.halves[:, start : start + scores.shape[1]]
            scores -= medians + own[0, :, None]
            scores /= spreads + own[1, :, None]
            scores *= high - middle
            scores += middle
        return found

    def sketch(self, positions: Array) -> Self:
        """The same references, weighed to stand beside the sketches of other parts."""
        return replace(self, weight=_SKETCH_WEIGHT if self.scale == "significance" else 1.0)
