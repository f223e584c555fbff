"""Eyes that are enrolled under more than one id.

A stored template can't be turned, so they are sought at enrolment, while the probe exists.
"""

import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from irisfuse.core.matching.sketch import shortlist
from irisfuse.core.model import DEFAULT_FMR, Model
from irisfuse.core.template import Template
from irisfuse.core.values import Array, Floats, Unit
from irisfuse.gallery import samples, subjects
from irisfuse.gallery.new_sample import NewSample, pair_evidence, reachable
from irisfuse.gallery.search import Shelf, Shelves, Stamps, read_stamps, sketcher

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
    stored: samples.Sample
    score: float


class DuplicateSearch:
    """New samples against every stored one, of either side.

    That is twice the pairs of an identification. So where there is more than one block to search,
    sketches go first, and only a shortlist is compared in full.
    """

    def __init__(self, model: Model, shelves: Shelves, new: Sequence[NewSample]) -> None:
        self._model, self._shelves, self._new = model, shelves, new
        self._seen: Stamps = {}
        self._promising: set[int] = set()
        self._pairs = 0

    def advance(self, db: sqlite3.Connection) -> None:
        """Searches the blocks that have changed since the last call, or all."""
        stamps = read_stamps(db)
        self._pairs = len(self._new) * (
            db.execute("SELECT max(id) FROM samples").fetchone()[0] or 1
        )
        if len(stamps.items() - self._seen.items()) < 2:
            found = list(self._shelves.map(self._matching, db, self._model, stamps, self._seen))
        elif rough := list(self._shelves.map(self._likeness, db, self._model, stamps, self._seen)):
            keys, likeness = map(np.concatenate, zip(*rough, strict=True))
            found = [keys[shortlist(likeness)]]
        else:
            found = []
        self._promising.update(*(keys.tolist() for keys in found))
        self._seen = stamps

    def hits(self, db: sqlite3.Connection, own_key: int | None) -> list[Hit]:
        """The matches with other subjects, best first. Call it in the transaction that stores."""
        self.advance(db)
        others = sorted(key for key in self._promising if key != own_key)
        stored = [sample for key in others for sample in samples.of_subject(db, key)]
        found = []
        for unit, bank in samples.banks(self._model, stored).items():
            own = [sample for sample in stored if sample.unit == unit]
            evidence = pair_evidence(self._model, self._new, unit, bank)
            for row, column in np.argwhere(evidence >= self._threshold(unit)):
                found.append(Hit(self._new[row], own[column], float(evidence[row, column])))
        return sorted(found, key=lambda hit: -hit.score)

    def _threshold(self, unit: Unit) -> float:
        return reachable(
            self._model, unit, min(DEFAULT_FMR, FALSE_ALARM_RATE / max(self._pairs, 1))
        )

    def _matching(self, shelf: Shelf) -> Array:
        """The subjects of the shelf's samples that match a new one."""
        with np.errstate(all="ignore"):  # a damaged template is caught if it matches
            evidence = pair_evidence(self._model, self._new, shelf.unit, shelf.bank)
        return np.asarray(shelf.subjects[(evidence >= self._threshold(shelf.unit)).any(axis=0)])

    def _likeness(self, shelf: Shelf) -> tuple[Array, Floats]:
        """The subjects of the shelf's samples, and each one's best score by its sketch."""
        sketches = sketcher(self._model, shelf.unit).bank(shelf.bank)
        with np.errstate(all="ignore"):
            parts = sketches.compare(self._sketches[shelf.unit], workers=1).values()
            return shelf.subjects, np.sum([part.score for part in parts], axis=0).max(axis=0)

    @cached_property
    def _sketches(self) -> dict[Unit, list[Template]]:
        return {
            unit: [sketcher(self._model, unit).probe(sample.probes[unit]) for sample in self._new]
            for unit in self._new[0].probes
        }


def false_alarm_rate(model: Model) -> float | None:
    """None for a model that saturates, since its threshold can't rise as the gallery grows."""
    return FALSE_ALARM_RATE if model.limit == np.inf else None


def record(db: sqlite3.Connection, sample: int, hit: Hit) -> None:
    """Notes that the sample with that id was stored in spite of a hit."""
    db.execute("INSERT INTO duplicates VALUES (?, ?, ?)", (sample, hit.stored.id, hit.score))


def recorded(db: sqlite3.Connection) -> list[Duplicate]:
    """Each pair of subjects once, the most alike first."""
    rows = db.execute(
        """SELECT a.subject, b.subject, a.unit, b.unit, max(CAST(score AS REAL)) FROM duplicates
        JOIN samples a ON a.id = earlier JOIN samples b ON b.id = sample
        GROUP BY min(a.subject, b.subject), max(a.subject, b.subject) ORDER BY 5 DESC"""
    ).fetchall()
    return [
        Duplicate((subjects.name_of(db, a), subjects.name_of(db, b)), (unit_a, unit_b), score)
        for a, b, unit_a, unit_b, score in rows
    ]
