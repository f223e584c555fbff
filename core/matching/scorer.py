"""A matcher as a pipeline runs it, with its scores brought to the scale that all parts share.

A cosine lies between -1 and 1, and a plugin's score may be in the thousands. Summed as they are,
one part would drown the others. So each matcher's scores are stretched and moved until its
impostors score as those of `hamming` do. That only sets the parts' weights: the false match rate
comes from the calibration of the fused score.
"""

from dataclasses import dataclass

from irisfuse.core.extension.checked import blaming
from irisfuse.core.extension.contracts import Matcher
from irisfuse.core.matching.comparison import Index, Scale
from irisfuse.core.matching.plain_index import BitIndex, VectorIndex
from irisfuse.core.values import Array, Floats


@dataclass(frozen=True, eq=False)
class Scorer:
    """Scores one part of a template, as `gain` times the matcher's score plus `offset`."""

    matcher: Matcher
    scale: Scale
    gain: float = 1.0
    offset: float = 0.0

    @property
    def has_kernel(self) -> bool:
        """Whether the matcher searches packed bits itself, and so scores on the shared scale."""
        return type(self.matcher).kernel is not Matcher.kernel

    def index(self, records: Array) -> Index:
        """Lays out the stored parts of many references."""
        if self.has_kernel:
            with blaming(self.matcher):
                return self.matcher.kernel(records["words"], records["redundancy"], self.scale)
        if self.matcher.takes == "bits":
            return BitIndex(self.matcher, records["words"].copy())
        return VectorIndex.of(self.matcher, records["values"])

    def rescale(self, scores: Floats) -> None:
        """Brings the matcher's scores to the shared scale, in place."""
        if (self.gain, self.offset) != (1, 0):
            scores *= self.gain
            scores += self.offset
