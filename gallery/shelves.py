"""Stored templates laid out for comparison: one subject's, or everybody's a block at a time."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain
from typing import TypeVar

import numpy as np

from irisfuse.core.matching.bank import Bank
from irisfuse.core.matching.sketch import Sketcher
from irisfuse.core.model import Model
from irisfuse.core.runtime.parallel import ordered_map
from irisfuse.core.values import UNITS, Array, Unit
from irisfuse.gallery.store import (
    BLOCK_SAMPLES,
    SPAN_SAMPLES,
    CorruptionError,
    Stamps,
    Store,
    StoredSample,
    StoredTemplate,
)

R = TypeVar("R")

_Block = tuple[int, int]


def banks(model: Model, stored: Sequence[StoredSample | StoredTemplate]) -> dict[Unit, Bank]:
    """The samples of each unit that has any, in their order."""
    templates = {unit: [s.template for s in stored if s.unit == unit] for unit in UNITS}
    return {
        unit: Bank.from_records(
            records_of(model, unit, b"".join(own), len(own)), model.pipeline.scorers
        )
        for unit, own in templates.items()
        if own
    }


def records_of(model: Model, unit: Unit, templates: bytes, count: int) -> Array:
    """`count` stored templates, which lie end to end, as an array of records."""
    record = model.pipeline.forms[unit].record_type
    if len(templates) != count * record.itemsize:
        raise CorruptionError("a template has the wrong size")
    return np.frombuffer(templates, record)


def sketcher(model: Model, unit: Unit) -> Sketcher:
    """What makes the sketches of a staged search."""
    return _sketcher(model.pipeline, unit)


_sketcher = lru_cache(maxsize=4)(Sketcher.of)


@dataclass(frozen=True, eq=False)
class Shelf:
    """One unit's samples within one block."""

    unit: Unit
    subjects: Array
    bank: Bank
    _sketched: list["Shelf"] = field(default_factory=list, init=False)

    def sketched(self, model: Model) -> "Shelf":
        """The same samples as sketches, which are made once and last as long as the shelf."""
        if not self._sketched:
            sketches = sketcher(model, self.unit).bank(self.bank)
            self._sketched.append(Shelf(self.unit, self.subjects, sketches))
        return self._sketched[0]


class Shelves:
    """The gallery's templates, or their sketches.

    With `keep` they stay in memory, and only changes are read.
    """

    def __init__(self, keep: bool, sketched: bool = False) -> None:
        self.keep, self.sketched = keep, sketched
        self._kept: dict[_Block, list[Shelf]] = {}

    def map(
        self,
        function: Callable[[Shelf], R],
        store: Store,
        model: Model,
        stamps: Stamps,
        seen: Stamps | None = None,
    ) -> Iterator[R]:
        """`function` of each shelf, in threads, but for the blocks that are as in `seen`.

        No lock is held from one shelf to the next, so a long search keeps no writer waiting.
        """
        kept = self._kept = {b: s for b, s in self._kept.copy().items() if b in stamps.items()}
        wanted = [block for block in stamps.items() if block not in (seen or {}).items()]
        alone = len(wanted) < 2
        # Shelves that are used once are small, so as never to leave the CPU's cache.
        span = BLOCK_SAMPLES if self.keep else SPAN_SAMPLES

        def load(block: _Block) -> Iterator[Shelf]:
            first = block[0] * BLOCK_SAMPLES
            with nullcontext(store) if alone else store.for_thread() as own:
                for start in range(first, first + BLOCK_SAMPLES, span):
                    for shelf in _read(own, model, start, start + span):
                        yield shelf.sketched(model) if self.sketched else shelf

        def work(block: _Block) -> list[R]:
            if self.keep and block not in kept:
                kept[block] = list(load(block))
            return [function(shelf) for shelf in (kept[block] if self.keep else load(block))]

        return chain.from_iterable(ordered_map(work, wanted, 1 if alone else None))


def _read(store: Store, model: Model, start: int, stop: int) -> Iterator[Shelf]:
    with store.reading():
        batches = store.blocks.read(start, stop)
    for unit, keys, templates in batches:
        records = records_of(model, unit, templates, len(keys))
        yield Shelf(unit, keys, Bank.for_first_look(records, model.pipeline.scorers))
