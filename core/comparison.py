"""Probes against references: from counts of bits to scores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

import numpy as np

from irisfuse.core.template import Template
from irisfuse.core.values import Array, Floats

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

    @cached_property
    def distance(self) -> Floats:
        """The fractional Hamming distance; 0.5 where no bit could be compared."""
        return np.where(self.compared > 0, self.differing / np.maximum(self.compared, 1), 0.5)

    @cached_property
    def quality(self) -> Floats:
        """The share of the bits that could be compared."""
        return self.compared.astype(np.float32) / self.bit_count


@dataclass(frozen=True, eq=False)
class Bank:
    """References of one pipeline and unit, laid out for the kernel."""

    size: int
    tiles: Mapping[str, Array]
    weights: Mapping[str, Floats]

    @classmethod
    def of(cls, templates: Sequence[Template]) -> Self:
        """A bank of one or more templates."""
        stored = b"".join(template.to_bytes() for template in templates)
        return cls.from_records(np.frombuffer(stored, templates[0].record_type))

    @classmethod
    def from_records(cls, records: Array) -> Self:
        """A bank of stored templates: an array of `Template.record_type`."""
        from irisfuse.core.hamming import tiled

        names = records.dtype.names or ()
        return cls(
            len(records),
            {name: tiled(records[name]["words"]) for name in names},
            {name: _weight(records[name]["redundancy"]) for name in names},
        )

    def at(self, chosen: Array) -> Self:
        """A bank of the references with these indices."""
        from irisfuse.core.hamming import LANES, tiled

        tile, lane = np.divmod(chosen, LANES)
        tiles = {
            name: tiled(own[tile, ..., lane].swapaxes(1, 2)) for name, own in self.tiles.items()
        }
        return type(self)(len(chosen), tiles, {n: own[chosen] for n, own in self.weights.items()})

    def compare(
        self,
        probes: Sequence[Template],
        scale: Scale = "significance",
        stop: int | None = None,
        workers: int | None = None,
    ) -> dict[str, Comparison]:
        """Compares each probe with the first `stop` references, or all, part by part."""
        from irisfuse.core.hamming import LANES, best_counts

        stop = self.size if stop is None else min(stop, self.size)
        weigh = scale == "significance"
        outcome = {}
        for name, tiles in self.tiles.items():
            parts = [probe.parts[name] for probe in probes]
            words, bit_count = np.stack([part.words for part in parts]), parts[0].bit_count
            counts = best_counts(words, tiles[: -(-stop // LANES)], weigh, workers)
            differing, compared, shift = counts[..., :stop]
            shift -= words.shape[1] // 2
            count: Array | np.float32 = np.float32(bit_count)
            if words.shape[2] == 1:
                compared = np.broadcast_to(np.int32(bit_count), compared.shape)
            else:
                count = np.maximum(compared, 1, dtype=np.float32)
            # In place: on a large gallery, fresh arrays cost a tenth of the search.
            score = np.multiply(differing, -2, dtype=np.float32)
            score += compared if words.shape[2] == 2 else count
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
