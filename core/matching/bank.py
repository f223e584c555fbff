"""Many references, ready to be compared with probes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from irisfuse.core.matching.comparison import Comparison, Index
from irisfuse.core.matching.scorer import Scorer
from irisfuse.core.matching.second_look import look_again
from irisfuse.core.template import Template
from irisfuse.core.values import Array


@dataclass(frozen=True, eq=False)
class Bank:
    """References of one pipeline and unit, with each part laid out for its matcher."""

    size: int
    indexes: Mapping[str, Index]
    records: Array | None = None
    """The stored templates. Without them, no pair gets a second look."""

    @classmethod
    def of(cls, templates: Sequence[Template], scorers: Mapping[str, Scorer]) -> Self:
        """A bank of one or more templates. `scorers` are those of the pipeline that made them."""
        stored = b"".join(template.to_bytes() for template in templates)
        return cls.from_records(np.frombuffer(stored, templates[0].record_type), scorers)

    @classmethod
    def from_records(cls, records: Array, scorers: Mapping[str, Scorer]) -> Self:
        """A bank of stored templates, which are an array of `Template.record_type`."""
        return replace(cls.for_first_look(records, scorers), records=records)

    @classmethod
    def for_first_look(cls, records: Array, scorers: Mapping[str, Scorer]) -> Self:
        """A bank of half the size, whose scores find candidates but must not decide on them."""
        indexes = {name: scorer.index(records[name]) for name, scorer in scorers.items()}
        return cls(len(records), indexes)

    def compare(
        self, probes: Sequence[Template], *, stop: int | None = None, workers: int | None = None
    ) -> dict[str, Comparison]:
        """Compares each probe with the first `stop` references, or all, part by part."""
        stop = self.size if stop is None else min(stop, self.size)
        comparisons = {}
        for name, index in self.indexes.items():
            comparisons[name] = index.search([probe.parts[name] for probe in probes], stop, workers)
            if self.records is not None:
                look_again(comparisons[name], name, probes, self.records)
        return comparisons
