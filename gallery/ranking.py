"""Every subject's evidence against one presentation, in full or by way of a shortlist."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from irisfuse.core.matching.best_scores import BestScores
from irisfuse.core.matching.sketch import shortlist
from irisfuse.core.model import Model
from irisfuse.core.values import Array, Floats, Unit
from irisfuse.gallery.presentation import Probes
from irisfuse.gallery.rules import Policy
from irisfuse.gallery.shelves import Shelf, Shelves, banks, sketcher
from irisfuse.gallery.store import Store

_ROWS = 2**15  # subjects fused at a time, so that the work stays in the CPU's cache
_SHELVES = 16


class _Compared(NamedTuple):
    unit: Unit
    subjects: Array
    samples: BestScores
    """Each sample at its best probe."""


@dataclass(frozen=True, eq=False)
class RankedSubjects:
    """The subjects who were scored in full."""

    keys: Array
    evidence: Floats
    searched: int
    """How many subjects had the eyes that were needed, on the shortlist or not."""

    def best(self, count: int) -> list[int]:
        """The keys of so many subjects with the most evidence, in no order."""
        many = len(self.keys) > count
        keys = self.keys[np.argpartition(-self.evidence, count)[:count]] if many else self.keys
        return list(keys.tolist())


def rank(
    store: Store,
    model: Model,
    shelves: Shelves,
    probes: Probes,
    policy: Policy,
    hurry: bool = False,
) -> RankedSubjects:
    """Scores everybody, or those whom sketches put on a shortlist.

    Sketches go first if the shelves hold them, or with `hurry` if there is more than one block.
    """
    with store.reading():
        stamps = store.blocks.stamps()
    staged = shelves.sketched or (hurry and len(stamps) > 1)
    first = probes
    if staged:
        first = {u: list(map(sketcher(model, u).probe, own)) for u, own in probes.items()}

    def compared(shelf: Shelf) -> _Compared | None:
        shrink = staged and not shelves.sketched and shelf.unit in probes
        return _compared(first, shelf.sketched(model) if shrink else shelf)

    outcomes = list(filter(None, shelves.map(compared, store, model, stamps)))
    size = 1 + max((int(outcome.subjects.max()) for outcome in outcomes), default=0)
    best = _gathered(model, probes, outcomes, size)
    enrolled = np.array([eye.tries > 0 for eye in best.values()])
    eligible = enrolled.all(axis=0) if policy == "both" else enrolled.any(axis=0)
    keys = np.arange(size)
    if staged:
        lists = [shortlist(np.where(eligible, eye.scores.sum(0), np.nan)) for eye in best.values()]
        keys = np.unique(np.concatenate(lists))
        in_full = (_compared(probes, shelf) for shelf in _shelves_of(store, model, keys))
        best = _gathered(model, probes, in_full, len(keys))
    evidence = _evidence(model, best, policy)
    scored = ~np.isnan(evidence)
    return RankedSubjects(keys[scored], evidence[scored], int(np.count_nonzero(eligible)))


def _compared(probes: Probes, shelf: Shelf) -> _Compared | None:
    if shelf.unit not in probes:
        return None
    parts = shelf.bank.compare(probes[shelf.unit], workers=1).values()
    return _Compared(shelf.unit, shelf.subjects, BestScores.of(parts))


def _gathered(
    model: Model, probes: Probes, outcomes: Iterable[_Compared | None], size: int
) -> dict[Unit, BestScores]:
    """For each unit, the best scores of `size` subjects over all their samples."""
    found = list(filter(None, outcomes))
    best = {unit: BestScores.none(len(model.pipeline.parts), size) for unit in probes}
    for unit, eye in best.items():
        own = [outcome for outcome in found if outcome.unit == unit]
        for start in range(0, len(own), _SHELVES):
            _, subjects, samples = zip(*own[start : start + _SHELVES], strict=True)
            eye.add(np.concatenate(subjects), BestScores.joined(samples))
    return best


def _shelves_of(store: Store, model: Model, keys: Array) -> Iterable[Shelf]:
    """These subjects' whole templates. A subject's place in `keys` stands for their key."""
    with store.reading():
        stored = store.samples.templates_of(keys)
    for unit, bank in banks(model, stored).items():
        owners = [sample.subject for sample in stored if sample.unit == unit]
        yield Shelf(unit, np.searchsorted(keys, owners), bank)


def _evidence(model: Model, best: Mapping[Unit, BestScores], policy: Policy) -> Floats:
    """NaN for a key with no subject, or with one whose eyes can't be compared."""

    def fused(units: list[Unit], rows: slice) -> Floats:
        return model.evidence_of({unit: best[unit][rows] for unit in units})

    groups = [list(best), *([unit] for unit in best if policy == "both")]
    size = len(next(iter(best.values())).tries)
    chunks = (slice(start, start + _ROWS) for start in range(0, size, _ROWS))
    return np.concatenate([[], *(np.min([fused(g, at) for g in groups], axis=0) for at in chunks)])
