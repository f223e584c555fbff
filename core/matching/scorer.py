"""A matcher as a pipeline runs it."""

from dataclasses import dataclass

from irisfuse.core.extension.checked import blaming
from irisfuse.core.extension.contracts import Matcher
from irisfuse.core.matching.comparison import Index, Scale
from irisfuse.core.matching.plain_index import BitIndex, VectorIndex
from irisfuse.core.matching.scaling import ScaledIndex, Scaling
from irisfuse.core.values import Array


@dataclass(frozen=True, eq=False)
class Scorer:
    """Scores one part of a template. Without a `scaling`, the matcher's scores stay as they are."""

    matcher: Matcher
    scale: Scale
    scaling: Scaling | None = None

    @property
    def has_kernel(self) -> bool:
        """Whether the matcher searches packed bits itself, and so scores on the shared scale."""
        return type(self.matcher).kernel is not Matcher.kernel

    def index(self, records: Array) -> Index:
        """Lays out the stored parts of many references."""
        redundancy = records["redundancy"]
        if self.has_kernel:
            with blaming(self.matcher):
                return self.matcher.kernel(records["words"], redundancy, self.scale)
        index: Index
        if self.matcher.takes == "bits":
            index = BitIndex(self.matcher, records["words"].copy())
        else:
            index = VectorIndex.of(self.matcher, records["values"])
        if self.scaling is None:
            return index
        return ScaledIndex(index, self.scaling, self.scale, self.scaling.halves(redundancy))
