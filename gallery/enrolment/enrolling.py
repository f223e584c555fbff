"""Enrolling one subject, and telling the operator what was done."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date

from irisfuse.core.model import Model
from irisfuse.core.values import UNITS, Unit
from irisfuse.gallery.enrolment.new_sample import NewSample
from irisfuse.gallery.enrolment.transaction import admit, count_by_unit
from irisfuse.gallery.shelves import Shelves
from irisfuse.gallery.store import Store
from irisfuse.gallery.subjects import ended_note


@dataclass(frozen=True)
class Enrolment:
    """The result of `Gallery.enroll`."""

    subject: str
    created: bool
    """False if the samples were added to a subject who was enrolled already."""
    added: Mapping[Unit, int]
    samples: Mapping[Unit, int]
    """How many the subject now has."""
    notes: tuple[str, ...]


def enroll(
    store: Store,
    model: Model,
    shelves: Shelves,
    name: str,
    new: Sequence[NewSample],
    force: bool,
    until: date | None,
) -> Enrolment:
    """Stores all the samples or none."""
    policy = store.settings.rules().policy
    done = admit(store, model, shelves, name, new, "forced" if force else "strict", until=until)
    had, added = count_by_unit(done.enrolled), count_by_unit(done.stored)
    total = {unit: had[unit] + added[unit] for unit in UNITS}
    objections = {**done.conflicts, **done.duplicates}
    notes = [
        *(f"{s.source} was not stored again: it is enrolled." for s in new if s not in done.stored),
        *(f"Stored although {s.source} {reason}" for s, reason in objections.items()),
        *(f"Stored although poor. {s.source}: {s.complaint}" for s in done.stored if s.complaint),
    ]
    if policy == "both" and not all(total.values()):
        notes.append(f"This gallery demands both eyes: enrol the other before verifying {name!r}.")
    with store.reading():
        subject = store.subjects.find(name)
    if subject and subject.has_ended:
        notes.append(ended_note(subject))
    return Enrolment(name, not done.enrolled, added, total, tuple(notes))
