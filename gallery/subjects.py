"""Subjects: their ids, who is enrolled, and renaming, ending and removing them."""

import unicodedata
from dataclasses import dataclass, replace
from datetime import date, datetime

from irisfuse.core.errors import GalleryError, InputError
from irisfuse.core.values import UNITS, Unit
from irisfuse.gallery.log import shown_time
from irisfuse.gallery.store import Store, StoredSubject

MAX_ID_LENGTH = 200


@dataclass(frozen=True, slots=True)
class SubjectSummary:
    """A subject with their number of samples of each eye."""

    subject: str
    left: int
    right: int
    enrolled: str
    until: str | None = None
    """The last day on which they match."""


@dataclass(frozen=True)
class SampleSummary:
    """A stored sample, without its template."""

    sample: int
    unit: Unit
    visible: float
    """The share of the iris that could be used."""
    enrolled: str
    image: bool = False
    """Whether the gallery keeps its image."""


@dataclass(frozen=True)
class Removal:
    """The result of `Gallery.remove`: how many samples were erased, and how many are left."""

    subject: str
    removed: int
    remaining: int
    """With no sample remaining, the subject's id is erased too."""


def normalised(subject: object) -> str:
    """The id as it is stored: composed Unicode with no space around it. Case matters."""
    if not isinstance(subject, str):
        raise InputError(f"A subject id is text, such as '007'; got {subject!r}.")
    name = unicodedata.normalize("NFC", subject).strip()
    if not 0 < len(name) <= MAX_ID_LENGTH:
        raise InputError(f"A subject id has 1 to {MAX_ID_LENGTH} characters; got {len(name):,}.")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in name):
        raise InputError(f"The subject id {name!r} has a control character. Choose another.")
    return name


def everybody(store: Store) -> list[SubjectSummary]:
    """The subjects, in the order of their ids."""
    found = []
    for subject in store.subjects:
        left, right = map(list(subject.samples.values()).count, UNITS)
        found.append(
            SubjectSummary(subject.name, left, right, shown_time(subject.enrolled), subject.until)
        )
    return sorted(found, key=lambda summary: summary.subject)


def samples_of(store: Store, name: str) -> list[SampleSummary]:
    """One subject's samples."""
    stored = store.samples.of(store.subjects.named(name))
    return [
        SampleSummary(
            s.id, s.unit, s.visible, shown_time(s.enrolled), bool(store.samples.image_of(s.id))
        )
        for s in stored
    ]


def rename(store: Store, name: str, new: str) -> None:
    """Gives the subject an id that nobody has."""
    with store.writing():
        subject = store.subjects.named(name)
        if store.subjects.find(new):
            raise GalleryError(f"There is already a subject {new!r}. Choose another id.")
        store.subjects.rename(subject, new)
        store.note_move(subject.samples)
        store.log.add("rename", subject.key)


def as_date(day: object) -> date | None:
    """An end date from a `date`, or from text such as 2031-12-31."""
    if day is None or (isinstance(day, date) and not isinstance(day, datetime)):
        return day
    try:
        return date.fromisoformat(str(day))
    except ValueError:
        raise InputError(f"An end date is a day, such as 2031-12-31; got {day!r}.") from None


def set_end_date(store: Store, name: str, until: date | None) -> None:
    """Sets the last day on which the subject matches or, with None, lifts it."""
    with store.writing():
        subject = replace(store.subjects.named(name), until=until.isoformat() if until else None)
        store.subjects.update(subject)
        store.log.add("expire", subject.key, subject.until or "never")


def ended_note(subject: StoredSubject) -> str:
    """Tells the operator why a subject doesn't match."""
    return (
        f"{subject.name!r} matches no more: their last day was {subject.until}. "
        "`gallery expire` changes that."
    )


def remove(store: Store, name: str, unit: Unit | None, sample: int | None) -> Removal:
    """Erases the subject's samples that fit `unit` and `sample`, where these are given."""
    if unit not in (None, *UNITS):
        raise InputError(f"The unit is 'left' or 'right', not {unit!r}.")
    with store.writing():
        subject = store.subjects.named(name)
        held = subject.samples
        chosen = [i for i, side in held.items() if unit in (None, side) and sample in (None, i)]
        if not chosen:
            what = " ".join(str(word) for word in (unit, "sample", sample) if word is not None)
            raise GalleryError(f"{name!r} has no {what}. `gallery show` lists their samples.")
        store.erase_samples(subject, chosen)
        store.log.add("remove", subject.key, f"{len(chosen)} of {len(held)} samples")
    return Removal(name, len(chosen), len(held) - len(chosen))
