"""Probes against references: from counts of bits to scores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Self

import numpy as np

from irisfuse.core.template import Template
from irisfuse.core.values import Array, Floats

if TYPE_CHECKING:
    from irisfuse.core.matching.hamming import Codes

Scale = Literal["significance", "agreement"]
"""`significance` is the agreement beyond chance in standard deviations, allowing for how many
independent bits were compared. `agreement` is 1 minus the Hamming distance."""


@dataclass(frozen=True, eq=False)
class Comparison:
    """One part's outcome at its best rotation. Each array is (probes, references)."""

    differing: Array
    compared: Array
    shift: Array
    """The index of the best rotation, counted from the unturned one."""
    score: Floats
    """Higher is more alike."""
    bit_count: int

    @property
    def distance(self) -> Floats:
        """The fractional Hamming distance; 0.5 where no bit could be compared."""
        return np.where(self.compared > 0, self.differing / np.maximum(self.compared, 1), 0.5)

    @property
    def quality(self) -> Floats:
        """The share of the bits that could be compared."""
        return self.compared.astype(np.float32) / self.bit_count


@dataclass(frozen=True, eq=False)
class Bank:
    """References of one pipeline and unit, laid out for the kernel."""

    size: int
    codes: Mapping[str, "Codes"]
    weights: Mapping[str, Floats]

    @classmethod
    def of(cls, templates: Sequence[Template]) -> Self:
        """A bank of one or more templates."""
        stored = b"".join(template.to_bytes() for template in templates)
        return cls.from_records(np.frombuffer(stored, templates[0].record_type))

    @classmethod
    def from_records(cls, records: Array) -> Self:
        """A bank of stored templates: an array of `Template.record_type`."""
        from irisfuse.core.matching.hamming import laid_out

        names = records.dtype.names or ()
        return cls(
            len(records),
            {name: laid_out(records[name]["words"]) for name in names},
            {name: _weight(records[name]["redundancy"]) for name in names},
        )

    def compare(
        self,
        probes: Sequence[Template],
        scale: Scale = "significance",
        stop: int | None = None,
        workers: int | None = None,
    ) -> dict[str, Comparison]:
        """Compares each probe with the first `stop` references, or all, part by part."""
        from irisfuse.core.matching.hamming import best_counts

        stop = self.size if stop is None else min(stop, self.size)
        weigh = scale == "significance"
        outcome = {}
        for name, codes in self.codes.items():
            parts = [probe.parts[name] for probe in probes]
            (rotations, planes, _), bit_count = parts[0].words.shape, parts[0].bit_count
            differing, compared, shift = best_counts(parts, codes, stop, weigh, workers)
            shift -= rotations // 2
            count: Array | np.float32 = np.float32(bit_count)
            if planes == 1:
                compared = np.broadcast_to(np.int32(bit_count), compared.shape)
            else:
                count = np.maximum(compared, 1, dtype=np.float32)
            # In place: on a large gallery, fresh arrays cost a tenth of the search.
            score = np.multiply(differing, -2, dtype=np.float32)
            score += compared if planes == 2 else count
            if weigh:
                own = _weight(np.array([[part.redundancy] for part in parts], np.float32))
                score *= self.weights[name][:stop]
                score *= own / np.sqrt(count)
            else:
                score = 0.5 + 0.5 * score / count
            outcome[name] = Comparison(differing, compared, shift, score, bit_count)
        return outcome


def _weight(redundancy: Floats) -> Floats:
    """One code's share in scaling a pair's agreement to its independent bits."""
    return 1 / np.sqrt(np.sqrt(redundancy))
