"""Eyes that are enrolled under more than one id.

A stored template can't be turned, so they are sought at enrolment, while the probe exists.
"""

import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from irisfuse.core.model import DEFAULT_FMR, Model, sources_of
from irisfuse.core.template import Template
from irisfuse.core.values import Array, Floats, Unit
from irisfuse.gallery import samples, subjects
from irisfuse.gallery.new_sample import NewSample, pair_evidence, reachable
from irisfuse.gallery.search import Shelf, Shelves, Stamps, read_stamps

FALSE_ALARM_RATE = 1e-3
"""At most this share of new people is taken for somebody who is enrolled."""
_STRIDE = 3
_MAX_CHANGE = 0.25  # the share of bits that may change from one rotation to the next
_PER_SHELF = 64
_SLACK = 5  # decades of evidence that a pair may lose by lying between two searched rotations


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

    That is twice the pairs of an identification, so a first pass tries every third rotation, and
    only the pairs that it finds promising are compared in full.
    """

    def __init__(self, model: Model, shelves: Shelves, new: Sequence[NewSample]) -> None:
        self._model, self._shelves, self._new = model, shelves, new
        self._probes = {unit: _coarse([s.probes[unit] for s in new]) for unit in new[0].probes}
        self._seen: Stamps = {}
        self._promising: set[int] = set()
        self._pairs = 0

    def advance(self, db: sqlite3.Connection) -> None:
        """Searches the blocks that have changed since the last call, or all."""
        stamps = read_stamps(db)
        self._pairs = len(self._new) * (
            db.execute("SELECT max(id) FROM samples").fetchone()[0] or 1
        )
        found = list(self._shelves.map(self._nearest, db, self._model, stamps, self._seen))
        self._seen = stamps
        for unit in self._probes:
            if rows := [shortlist for side, shortlist in found if side == unit]:
                ids, scores, quality = map(np.concatenate, zip(*rows, strict=True))
                evidence = self._model.evidence(
                    sources_of({unit: scores}), sources_of({unit: quality})
                )
                self._promising.update(ids[evidence >= self._threshold(unit) - _SLACK].tolist())

    def hits(self, db: sqlite3.Connection, own_key: int | None) -> list[Hit]:
        """The matches with other subjects, best first. Call it in the transaction that stores."""
        self.advance(db)
        stored = [s for i in sorted(self._promising) for s in samples.between(db, i, i)]
        stored = [sample for sample in stored if sample.subject != own_key]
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

    def _nearest(self, shelf: Shelf) -> tuple[Unit, tuple[Array, Floats, Floats]]:
        """The shelf's most alike samples, each with its scores and quality at its best probe."""
        scale = self._model.pipeline.recipe.scale
        with np.errstate(all="ignore"):
            parts = shelf.bank.compare(self._probes[shelf.unit], scale, workers=1).values()
        total = np.sum([part.score for part in parts], axis=0)
        count = min(_PER_SHELF, shelf.bank.size)
        columns = np.argpartition(total.max(axis=0), -count)[-count:]
        at = (total[:, columns].argmax(axis=0), columns)
        scores = np.stack([part.score[at] for part in parts], axis=1)
        quality = np.stack([part.quality[at] for part in parts], axis=1)
        return shelf.unit, (shelf.samples[columns], scores, quality)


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


def _coarse(probes: Sequence[Template]) -> list[Template]:
    """Every third rotation, in the parts where a rotation's code is much like the next one's."""
    kept = {}
    for name, part in probes[0].parts.items():
        bits = np.stack([probe.parts[name].words[:2, 0] for probe in probes])
        changed = np.bitwise_count(bits[:, 0] ^ bits[:, -1]).sum() / part.bit_count / len(probes)
        stride = _STRIDE if changed <= _MAX_CHANGE else 1
        kept[name] = slice(len(part.words) // 2 % stride, None, stride)
    return [
        Template({name: replace(p, words=p.words[kept[name]]) for name, p in probe.parts.items()})
        for probe in probes
    ]
