"""Enrolling a whole data set. Each subject is one transaction, so a rerun does only the rest."""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from pathlib import Path

from irisfuse.core.errors import GalleryError, InputError, ModelError, UnusableImageError
from irisfuse.core.imaging.images import read_image
from irisfuse.core.model import Model
from irisfuse.core.runtime.parallel import Progress
from irisfuse.core.runtime.processes import process_map
from irisfuse.datasets import Dataset, Photo
from irisfuse.gallery.enrolment.duplicates import Duplicate, recorded
from irisfuse.gallery.enrolment.new_sample import ImageKey, NewSample, digest_of, prepare
from irisfuse.gallery.enrolment.transaction import admit
from irisfuse.gallery.shelves import Shelves
from irisfuse.gallery.store import Access, Store
from irisfuse.gallery.subjects import normalised

_Job = tuple[str, Photo, set[ImageKey]]
_BATCH = 8


@dataclass(frozen=True)
class Skipped:
    """An image that was not stored."""

    path: str
    reason: str


@dataclass(frozen=True)
class ImportReport:
    """The result of `Gallery.import_dataset`."""

    created: tuple[str, ...]
    extended: tuple[str, ...]
    """The subjects who were enrolled already, and got more samples."""
    stored: int
    already_enrolled: int
    skipped: tuple[Skipped, ...]
    duplicates: tuple[Duplicate, ...]
    """The pairs that include a subject of the data set. Both subjects are kept."""
    removed: int = 0
    """How many of the skipped images were left out because of an earlier removal."""
    notes: tuple[str, ...] = ()


def import_dataset(
    path: Path,
    access: Access,
    shelves: Shelves,
    dataset: Dataset,
    accept_poor: bool,
    workers: int | None,
    progress: Progress,
) -> ImportReport:
    """Stores every image that passes enrolment's checks, but keeps and reports duplicates."""
    people, skipped = _by_subject(dataset)
    with Store.open(path, access) as store:
        model, keep_images = store.settings.model(), store.settings.retention().keep_images
        known = {name: _enrolled_images(store, name) for name in people}
    jobs = [(name, photo, known[name]) for name, photos in people.items() for photo in photos]
    created: list[str] = []
    extended: list[str] = []
    done = stored = removed = unusable = 0
    encode = partial(_encoded, model, accept_poor, keep_images)
    encoded = process_map(encode, jobs, workers, len(jobs), _BATCH)
    for name, group in groupby(encoded, key=lambda job: job[0]):
        paths: dict[NewSample, str] = {}
        repeats: list[ImageKey] = []
        for _, photo, outcome in group:
            if isinstance(outcome, NewSample):
                paths[outcome] = photo.path
            elif isinstance(outcome, str):
                skipped.append(Skipped(photo.path, outcome))
                unusable += 1
            else:
                repeats.append(outcome)
            done += 1
            progress("Importing", done, len(jobs))
        if not paths:
            continue
        with Store.open(path, access) as store:
            if store.settings.model() is not model:
                raise GalleryError(
                    f"{path}: replaced or upgraded during the import. Run the import again."
                )
            own = admit(store, model, shelves, name, list(paths), "imported", repeats)
        skipped += [Skipped(paths[s], why) for s, why in {**own.removed, **own.conflicts}.items()]
        stored += len(own.stored)
        removed += len(own.removed)
        if own.stored:
            (extended if own.enrolled else created).append(name)
    with Store.open(path, access) as store, store.writing():
        pairs = [pair for pair in recorded(store) if people.keys() & set(pair.subjects)]
        if unusable or removed:
            store.log.add(
                "refused", None, f"import: {unusable} unusable or poor, {removed} removed"
            )
    already = len(dataset.photos) + len(dataset.skipped) - stored - len(skipped)
    return ImportReport(
        tuple(created), tuple(extended), stored, already, tuple(skipped), tuple(pairs), removed
    )


def _by_subject(dataset: Dataset) -> tuple[dict[str, list[Photo]], list[Skipped]]:
    """Each subject's photos, and the files that belong to no valid id."""
    skipped = [Skipped(path, f"{reason}.") for path, reason in dataset.skipped]
    people: dict[str, list[Photo]] = {}
    for photo in dataset.photos:
        try:
            people.setdefault(normalised(photo.subject), []).append(photo)
        except InputError as error:
            skipped.append(Skipped(photo.path, str(error)))
    return people, skipped


def _enrolled_images(store: Store, name: str) -> set[ImageKey]:
    with store.reading():
        return {(s.unit, s.image_digest) for s in store.samples.of(store.subjects.find(name))}


def _encoded(
    model: Model, accept_poor: bool, keep_image: bool, job: _Job
) -> tuple[str, Photo, NewSample | str | ImageKey]:
    """The sample, the reason why there is none, or the key of an image that is enrolled."""
    name, photo, known = job
    with suppress(InputError):
        if known:
            key = photo.unit, digest_of(read_image(photo.file, unit=photo.unit))
            if key in known:
                return name, photo, key
    try:
        return name, photo, prepare(model, photo.unit, photo.file, accept_poor, keep_image)
    except (InputError, UnusableImageError, ModelError) as error:
        return name, photo, str(error).removeprefix(f"{photo.file}: ")
