"""Who is enrolled, and taking them out."""

import sqlite3
from dataclasses import dataclass

from irisfuse.core.errors import GalleryError, InputError
from irisfuse.core.values import UNITS, Unit
from irisfuse.gallery import log, samples, subjects, times


@dataclass(frozen=True, slots=True)
class SubjectSummary:
    """A subject with their number of samples of each eye."""

    subject: str
    left: int
    right: int
    enrolled: str


@dataclass(frozen=True)
class SampleSummary:
    """What may be told of a sample."""

    sample: int
    unit: Unit
    visible: float
    """The share of the iris that could be used."""
    enrolled: str


@dataclass(frozen=True)
class Removal:
    """What was erased."""

    subject: str
    removed: int
    remaining: int
    """With no sample remaining, the subject's id is erased too."""


def everybody(db: sqlite3.Connection) -> list[SubjectSummary]:
    """The subjects, in the order of their ids."""
    rows = db.execute(
        """SELECT CAST(name AS TEXT),
            (SELECT count(*) FROM samples WHERE subject = subjects.id AND unit = 'left'),
            (SELECT count(*) FROM samples WHERE subject = subjects.id AND unit = 'right'), enrolled
        FROM subjects JOIN names ON names.subject = subjects.id ORDER BY name"""
    ).fetchall()
    return [SubjectSummary(name, left, right, times.shown(t)) for name, left, right, t in rows]


def samples_of(db: sqlite3.Connection, name: str) -> list[SampleSummary]:
    """One subject's samples."""
    stored = samples.of_subject(db, subjects.key_of(db, name))
    return [SampleSummary(s.id, s.unit, s.visible, times.shown(s.enrolled)) for s in stored]


def remove(db: sqlite3.Connection, name: str, unit: Unit | None, sample: int | None) -> Removal:
    """Erases the subject's samples that fit `unit` and `sample`, where these are given."""
    if unit not in (None, *UNITS):
        raise InputError(f"The unit is 'left' or 'right', not {unit!r}.")
    key = subjects.key_of(db, name)
    held = samples.ids_of(db, key)
    chosen = [i for i, side in held.items() if unit in (None, side) and sample in (None, i)]
    if not chosen and (unit or sample is not None):
        what = " ".join(str(word) for word in (unit, "sample", sample) if word is not None)
        raise GalleryError(f"{name!r} has no {what}. `gallery show` lists their samples.")
    samples.erase(db, chosen)
    remaining = len(held) - len(chosen)
    if not remaining:
        subjects.erase(db, key)
    log.record(db, "remove", key, f"{len(chosen)} of {len(held)} samples")
    return Removal(name, len(chosen), remaining)
