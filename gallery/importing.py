"""Enrolling a whole data set. Each subject is one transaction, so a rerun does only the rest."""

import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import groupby

from irisfuse.core.errors import InputError, ModelError, UnusableImageError
from irisfuse.core.imaging.images import read_image
from irisfuse.core.model import Model
from irisfuse.core.runtime.parallel import Progress
from irisfuse.core.runtime.processes import process_map
from irisfuse.core.values import Unit
from irisfuse.datasets import Dataset, Photo
from irisfuse.gallery import duplicates, samples, subjects
from irisfuse.gallery.conflicts import conflicts
from irisfuse.gallery.database import reading, writing
from irisfuse.gallery.duplicates import Duplicate, DuplicateSearch
from irisfuse.gallery.enrolment import store, unseen
from irisfuse.gallery.new_sample import NewSample, digest_of, prepare
from irisfuse.gallery.search import Shelves

_Job = tuple[str, Photo, set[tuple[Unit, bytes]]]
_BATCH = 8


@dataclass(frozen=True)
class Skipped:
    """An image that was not stored."""

    path: str
    reason: str


@dataclass(frozen=True)
class ImportReport:
    """What an import did."""

    created: tuple[str, ...]
    extended: tuple[str, ...]
    """The subjects who were enrolled already, and got more samples."""
    stored: int
    already_enrolled: int
    skipped: tuple[Skipped, ...]
    duplicates: tuple[Duplicate, ...]
    """The pairs that include a subject of the data set. Both subjects are kept."""


def import_dataset(
    db: sqlite3.Connection,
    model: Model,
    shelves: Shelves,
    dataset: Dataset,
    accept_poor: bool,
    workers: int | None,
    progress: Progress,
) -> ImportReport:
    """Stores every image that passes enrolment's checks, but keeps and reports duplicates."""
    skipped = [Skipped(path, f"{reason}.") for path, reason in dataset.skipped]
    people: dict[str, list[Photo]] = {}
    for photo in dataset.photos:
        try:
            people.setdefault(subjects.normalised(photo.subject), []).append(photo)
        except InputError as error:
            skipped.append(Skipped(photo.path, str(error)))

    def jobs() -> Iterator[_Job]:
        for name, photos in people.items():
            known = {
                (s.unit, s.image_digest) for s in samples.of_subject(db, subjects.find(db, name))
            }
            yield from ((name, photo, known) for photo in photos)

    created: list[str] = []
    extended: list[str] = []
    done = stored = 0
    total = sum(map(len, people.values()))
    encoded = process_map(partial(_encoded, model, accept_poor), jobs(), workers, total, _BATCH)
    for name, group in groupby(encoded, key=lambda job: job[0]):
        paths: dict[NewSample, str] = {}
        for _, photo, outcome in group:
            if isinstance(outcome, NewSample):
                paths[outcome] = photo.path
            elif outcome:
                skipped.append(Skipped(photo.path, outcome))
            done += 1
            progress("Importing", done, total)
        if not paths:
            continue
        search = DuplicateSearch(model, shelves, list(paths))
        search.advance(db)
        with writing(db):
            key = subjects.find(db, name)
            enrolled = samples.of_subject(db, key)
            fresh = unseen(list(paths), enrolled)
            refused = conflicts(model, name, fresh, samples.banks(model, enrolled))
            accepted = [sample for sample in fresh if sample not in refused]
            store(db, name, accepted, search.hits(db, key), "imported")
        skipped += [Skipped(paths[sample], reason) for sample, reason in refused.items()]
        stored += len(accepted)
        if accepted:
            (created if key is None else extended).append(name)
    with reading(db):
        pairs = [pair for pair in duplicates.recorded(db) if people.keys() & set(pair.subjects)]
    already = len(dataset.photos) + len(dataset.skipped) - stored - len(skipped)
    return ImportReport(
        tuple(created), tuple(extended), stored, already, tuple(skipped), tuple(pairs)
    )


def _encoded(
    model: Model, accept_poor: bool, job: _Job
) -> tuple[str, Photo, NewSample | str | None]:
    """The sample, the reason why there is none, or None if the image is enrolled."""
    name, photo, known = job
    with suppress(InputError):
        if known and (photo.unit, digest_of(read_image(photo.file))) in known:
            return name, photo, None
    try:
        return name, photo, prepare(model, photo.unit, photo.file, accept_poor)
    except (InputError, UnusableImageError, ModelError) as error:
        return name, photo, str(error).removeprefix(f"{photo.file}: ")
