"""Eyes that are enrolled under more than one id.

They are sought at enrolment, while the image exists: a stored template can't be mirrored, and only
some can be turned.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from irisfuse.core.matching.sketch import shortlist
from irisfuse.core.model import DEFAULT_FMR, Model
from irisfuse.core.template import Template
from irisfuse.core.values import Array, Floats, Unit
from irisfuse.gallery.enrolment.new_sample import FLIPS, NewSample, pair_evidence, reachable
from irisfuse.gallery.shelves import Shelf, Shelves, banks, sketcher
from irisfuse.gallery.store import CorruptionError, Stamps, Store, StoredSubject, StoredTemplate
from irisfuse.gallery.strangers import deflated_model

FALSE_ALARM_RATE = 1e-3
"""At most this share of new people is taken for somebody who is enrolled."""


@dataclass(frozen=True)
class Duplicate:
    """Two subjects who share an eye, the earlier first, at their most alike samples."""

    subjects: tuple[str, str]
    units: tuple[Unit, Unit]
    score: float


@dataclass(frozen=True)
class Hit:
    """A new sample that matches a stored one."""

    new: NewSample
    stored: StoredTemplate
    score: float
    reason: str
    """The rest of a sentence about the new sample."""


class DuplicateSearch:
    """New samples against every stored one, of either side. Those in `flip` go in four ways up.

    That is several times the pairs of an identification. So where there is more than one block to
    search, sketches go first, and only a shortlist is compared in full.
    """

    def __init__(
        self, model: Model, shelves: Shelves, new: Sequence[NewSample], flip: Sequence[NewSample]
    ) -> None:
        self._model, self._shelves = model, shelves
        self._origins = [(s, "") for s in new] + [(s, how) for s in flip for how in FLIPS]
        self._seen: Stamps = {}
        self._promising: set[int] = set()
        self._pairs = 0

    def advance(self, store: Store) -> None:
        """Searches the blocks that have changed since the last call, or all."""
        if not self._origins:
            return
        with store.reading():
            stamps = store.blocks.stamps()
            self._pairs = len(self._origins) * store.blocks.sample_count()
        where = store, self._model, stamps, self._seen
        if len(stamps.items() - self._seen.items()) < 2:
            found = list(self._shelves.map(self._matching, *where))
        elif rough := list(self._shelves.map(self._likeness, *where)):
            keys, likeness = map(np.concatenate, zip(*rough, strict=True))
            found = [keys[shortlist(likeness)]]
        else:
            found = []
        self._promising.update(*(keys.tolist() for keys in found))
        self._seen = stamps

    def hits(self, store: Store, own_key: int | None) -> list[Hit]:
        """The matches with other subjects, best first. Call it in the transaction that stores."""
        self.advance(store)
        others = store.samples.templates_of(self._promising - {own_key})
        # Strangers who share a pattern with the new eyes are not their owners.
        model, found = deflated_model(store)[0] if others else self._model, []
        for unit, bank in banks(model, others).items():
            own = [sample for sample in others if sample.unit == unit]
            evidence = pair_evidence(model, self._views, unit, bank)
            for row, column in np.argwhere(evidence >= self._threshold(unit)):
                (new, how), stored = self._origins[row], own[column]
                name = _owner(store, stored.subject, stored.id).name
                reason = f"is already enrolled as the {unit} eye of {name!r}"
                reason += f", though one of the two images is {how}." if how else "."
                found.append(Hit(new, stored, float(evidence[row, column]), reason))
        found.sort(key=lambda hit: -hit.score)
        best = {(hit.new, hit.stored.id): hit for hit in reversed(found)}
        return [hit for hit in found if best[hit.new, hit.stored.id] is hit]

    def _threshold(self, unit: Unit) -> float:
        return reachable(
            self._model, unit, min(DEFAULT_FMR, FALSE_ALARM_RATE / max(self._pairs, 1))
        )

    def _matching(self, shelf: Shelf) -> Array:
        """The subjects of the shelf's samples that match a new one."""
        evidence = pair_evidence(self._model, self._views, shelf.unit, shelf.bank)
        return np.asarray(shelf.subjects[(evidence >= self._threshold(shelf.unit)).any(axis=0)])

    def _likeness(self, shelf: Shelf) -> tuple[Array, Floats]:
        """The subjects of the shelf's samples, and each one's best score by its sketch."""
        sketches = shelf.sketched(self._model).bank
        parts = sketches.compare(self._sketches[shelf.unit], workers=1).values()
        return shelf.subjects, np.sum([part.score for part in parts], axis=0).max(axis=0)

    @cached_property
    def _views(self) -> list[NewSample]:
        return [s.flipped(self._model, how) if how else s for s, how in self._origins]

    @cached_property
    def _sketches(self) -> dict[Unit, list[Template]]:
        return {
            unit: [sketcher(self._model, unit).probe(view.probes[unit]) for view in self._views]
            for unit in self._views[0].probes
        }


def false_alarm_rate(model: Model) -> float | None:
    """None for a model that saturates, since its threshold can't rise as the gallery grows."""
    return FALSE_ALARM_RATE if model.limit == np.inf else None


def recorded(store: Store) -> list[Duplicate]:
    """Each pair of subjects once, the most alike first."""
    found: dict[frozenset[int], Duplicate] = {}
    for pair in store.duplicates.all():
        first, second = map(partial(_owner, store), pair.keys, (pair.earlier, pair.sample))
        units = first.samples[pair.earlier], second.samples[pair.sample]
        found.setdefault(
            frozenset(pair.keys), Duplicate((first.name, second.name), units, pair.score)
        )
    return list(found.values())


def _owner(store: Store, key: int, sample: int) -> StoredSubject:
    """The subject with that key, who must list the sample as theirs."""
    subject = store.subjects.with_key(key)
    if not subject or sample not in subject.samples:
        raise CorruptionError(f"sample {sample} has lost its owner")
    return subject
