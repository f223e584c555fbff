"""Every subject's evidence against one presentation, in full or by way of a shortlist."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from irisfuse.core.matching.sketch import shortlist
from irisfuse.core.model import Model, sources_of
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
    values: Floats
    """(parts, 2, samples): each sample's score and quality at its best probe."""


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
        return _compared(model, first, shelf.sketched(model) if shrink else shelf)

    outcomes = list(filter(None, shelves.map(compared, store, model, stamps)))
    size = 1 + max((int(outcome.subjects.max()) for outcome in outcomes), default=0)
    best = _gathered(model, probes, outcomes, size)
    enrolled = np.array([eye.samples > 0 for eye in best.values()])
    eligible = enrolled.all(axis=0) if policy == "both" else enrolled.any(axis=0)
    keys = np.arange(size)
    if staged:
        lists = [shortlist(np.where(eligible, eye.scores.sum(0), np.nan)) for eye in best.values()]
        keys = np.unique(np.concatenate(lists))
        in_full = (_compared(model, probes, shelf) for shelf in _shelves_of(store, model, keys))
        best = _gathered(model, probes, in_full, len(keys))
    evidence = _evidence(model, probes, best, policy)
    scored = ~np.isnan(evidence)
    return RankedSubjects(keys[scored], evidence[scored], int(np.count_nonzero(eligible)))


class _Best:
    """One unit's best score for each subject and part, and the number of samples behind it."""

    def __init__(self, size: int, parts: int, outcomes: Sequence[_Compared]) -> None:
        self.scores = np.full((parts, size), np.nan, np.float32)
        self.quality = np.full((parts, size), np.nan, np.float32)
        self.samples = np.zeros(size, np.int32)
        for start in range(0, len(outcomes), _SHELVES):
            some = outcomes[start : start + _SHELVES]
            keys = np.concatenate([outcome.subjects for outcome in some])
            values = np.concatenate([outcome.values for outcome in some], axis=2)
            np.add.at(self.samples, keys, np.int32(1))
            for part, (score, quality) in enumerate(values):
                np.fmax.at(self.scores[part], keys, score)
                winners = score == self.scores[part][keys]
                self.quality[part][keys[winners]] = quality[winners]


def _compared(model: Model, probes: Probes, shelf: Shelf) -> _Compared | None:
    if shelf.unit not in probes:
        return None
    outcome = shelf.bank.compare(probes[shelf.unit], workers=1).values()
    values = np.array([(part.score, part.coverage) for part in outcome])
    if values.shape[2] > 1:
        values = np.take_along_axis(values, values[:, :1].argmax(axis=2, keepdims=True), axis=2)
    return _Compared(shelf.unit, shelf.subjects, values[:, :, 0])


def _gathered(
    model: Model, probes: Probes, outcomes: Iterable[_Compared | None], size: int
) -> dict[Unit, _Best]:
    found, parts = list(filter(None, outcomes)), len(model.pipeline.parts)
    return {unit: _Best(size, parts, [f for f in found if f.unit == unit]) for unit in probes}


def _shelves_of(store: Store, model: Model, keys: Array) -> Iterable[Shelf]:
    """These subjects' whole templates. A subject's place in `keys` stands for their key."""
    with store.reading():
        subjects = map(store.subjects.with_key, keys.tolist())
        stored = [sample for subject in subjects for sample in store.samples.of(subject)]
    for unit, bank in banks(model, stored).items():
        owners = [sample.subject for sample in stored if sample.unit == unit]
        yield Shelf(unit, np.searchsorted(keys, owners), bank)


def _evidence(model: Model, probes: Probes, best: Mapping[Unit, _Best], policy: Policy) -> Floats:
    """NaN for a key with no subject, or with one whose eyes can't be compared."""

    def fused(units: list[Unit], rows: slice) -> Floats:
        tries = [np.maximum(best[u].samples[rows] * len(probes[u]), 1) for u in units]
        return model.evidence(
            sources_of({unit: best[unit].scores[:, rows].T for unit in units}),
            sources_of({unit: best[unit].quality[:, rows].T for unit in units}),
            np.prod(tries, axis=0),
        )

    groups = [list(best), *([unit] for unit in best if policy == "both")]
    size = len(next(iter(best.values())).samples)
    chunks = (slice(start, start + _ROWS) for start in range(0, size, _ROWS))
    return np.concatenate([[], *(np.min([fused(g, at) for g in groups], axis=0) for at in chunks)])
