"""Storing a subject's samples, all of them or none."""

import sqlite3
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from irisfuse.core.errors import GalleryError
from irisfuse.core.model import Model
from irisfuse.core.values import UNITS, Unit
from irisfuse.gallery import duplicates, log, samples, subjects
from irisfuse.gallery.conflicts import conflicts
from irisfuse.gallery.database import writing
from irisfuse.gallery.duplicates import DuplicateSearch, Hit
from irisfuse.gallery.new_sample import NewSample
from irisfuse.gallery.rules import read_rules
from irisfuse.gallery.search import Shelves


@dataclass(frozen=True)
class Enrolment:
    """What was stored."""

    subject: str
    created: bool
    """False if the samples were added to a subject who was enrolled already."""
    added: Mapping[Unit, int]
    samples: Mapping[Unit, int]
    """How many the subject now has."""
    notes: tuple[str, ...]


def enroll(
    db: sqlite3.Connection,
    model: Model,
    shelves: Shelves,
    name: str,
    new: Sequence[NewSample],
    force: bool,
) -> Enrolment:
    """Checks and stores in one transaction, so that no other writer can come between."""
    search = DuplicateSearch(model, shelves, new)
    search.advance(db)
    with writing(db):
        key = subjects.find(db, name)
        enrolled = samples.of_subject(db, key)
        fresh = unseen(new, enrolled)
        hits = [hit for hit in search.hits(db, key) if hit.new in fresh]
        objections = {
            hit.new: f"is already enrolled as the {hit.stored.unit} eye of "
            f"{subjects.name_of(db, hit.stored.subject)!r}."
            for hit in reversed(hits)
        }
        objections = conflicts(model, name, fresh, samples.banks(model, enrolled)) | objections
        if not force:
            refuse(objections)
        store(db, name, fresh, hits, "forced" if objections else "")
        policy = read_rules(db).policy
    had, added = _count(enrolled), _count(fresh)
    notes = [f"{s.source} was not stored again: it is enrolled." for s in new if s not in fresh]
    notes += [f"Stored although {s.source} {reason}" for s, reason in objections.items()]
    notes += [f"Stored although poor. {s.source}: {s.complaint}" for s in fresh if s.complaint]
    if enrolled and not any(had[sample.unit] for sample in new):
        notes.append(
            f"{name!r} had only the other eye enrolled, so nothing shows that this is the same "
            f"person. If not, undo it with `gallery remove --unit {new[0].unit}`."
        )
    total = {unit: had[unit] + added[unit] for unit in UNITS}
    if policy == "both" and not all(total.values()):
        notes.append(f"This gallery demands both eyes: enrol the other before verifying {name!r}.")
    return Enrolment(name, key is None, added, total, tuple(notes))


def refuse(objections: Mapping[NewSample, str]) -> None:
    """Raises the first objection, if there is one."""
    for sample, reason in objections.items():
        raise GalleryError(
            f"{sample.source} {reason} Nothing was stored. Check the person and the side, or "
            "override with --force."
        )


def unseen(new: Sequence[NewSample], enrolled: Sequence[samples.Sample]) -> list[NewSample]:
    """Each image once, unless it is enrolled: a copy would cost a try and add nothing."""
    seen = {(sample.unit, sample.image_digest) for sample in enrolled}
    fresh = []
    for sample in new:
        if (sample.unit, sample.image_digest) not in seen:
            seen.add((sample.unit, sample.image_digest))
            fresh.append(sample)
    return fresh


def store(
    db: sqlite3.Connection, name: str, new: Sequence[NewSample], hits: Sequence[Hit], remark: str
) -> None:
    """Writes the samples, the duplicates among them and the log entry."""
    if not new:
        return
    known = subjects.find(db, name)
    key = subjects.add(db, name) if known is None else known
    ids = {
        s: samples.add(db, key, s.unit, s.visible, s.image_digest, s.probes[s.unit].to_bytes())
        for s in new
    }
    for hit in hits:
        if hit.new in ids:
            duplicates.record(db, ids[hit.new], hit)
    counts = [f"{count} {unit}" for unit, count in _count(new).items() if count]
    detail = ", ".join([*counts, remark] if remark else counts)
    log.record(db, "enroll" if known is None else "add", key, detail)


def _count(some: Sequence[NewSample | samples.Sample]) -> dict[Unit, int]:
    return {unit: sum(sample.unit == unit for sample in some) for unit in UNITS}
