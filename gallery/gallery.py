"""The gallery as Python sees it."""

import os
from datetime import datetime
from pathlib import Path
from typing import Self

from irisfuse.core.errors import GalleryError
from irisfuse.core.model import Model
from irisfuse.core.model_file import default_model
from irisfuse.core.runtime.parallel import Progress, ordered_map, silent
from irisfuse.core.values import Unit
from irisfuse.datasets import DatasetSource, open_dataset
from irisfuse.gallery import (
    database,
    duplicates,
    enrolment,
    identification,
    importing,
    integrity,
    log,
    roster,
    subjects,
    verification,
)
from irisfuse.gallery.conflicts import conflicts
from irisfuse.gallery.database import connect, reading, writing
from irisfuse.gallery.duplicates import Duplicate
from irisfuse.gallery.embedded_model import EmbeddedModel
from irisfuse.gallery.log import LogEntry
from irisfuse.gallery.new_sample import prepare
from irisfuse.gallery.presentation import Images, labelled
from irisfuse.gallery.rules import Policy, Rules, read_rules, write_rules
from irisfuse.gallery.search import Shelves
from irisfuse.gallery.subjects import normalised


class Gallery:
    """The enrolled eyes in one file, which the first enrolment creates.

    Each call sees the file as it then is, and threads and processes may share it. There is nothing
    to close. With `cache`, the templates stay in memory after the first search.
    """

    def __init__(self, path: str | os.PathLike[str], *, cache: bool = True) -> None:
        self.path = Path(path).absolute()
        self._embedded = EmbeddedModel(self.path)
        self._shelves = Shelves(self.path, keep=cache)
        self._sketches = Shelves(self.path, keep=cache, sketched=True)

    def __repr__(self) -> str:
        return f"Gallery({str(self.path)!r})"

    @classmethod
    def create(
        cls,
        path: str | os.PathLike[str],
        model: Model | None = None,
        *,
        fmr: float | None = None,
        fpir: float | None = None,
        policy: Policy | None = None,
    ) -> Self:
        """A new, empty gallery that keeps `model`, or the default one, for good."""
        gallery = cls(path)
        if not gallery._create(model or default_model(), Rules().changed(fmr, fpir, policy)):
            raise GalleryError(f"{path}: there is a gallery here already. Choose another path.")
        return gallery

    @property
    def model(self) -> Model:
        """The model that the gallery was made with."""
        with connect(self.path) as db:
            return self._embedded.read(db)

    @property
    def rules(self) -> Rules:
        """The error rates and the policy."""
        with connect(self.path) as db:
            return read_rules(db)

    def enroll(
        self,
        subject: str,
        left: Images = None,
        right: Images = None,
        *,
        force: bool = False,
        accept_poor: bool = False,
    ) -> enrolment.Enrolment:
        """Stores all the images' templates or none, for a new subject or an enrolled one.

        `force` stores an eye that is somebody else's, doesn't match the subject's own, or is given
        as both left and right. `accept_poor` stores one that fails the quality checks.
        """
        name, images = normalised(subject), labelled(left, right)
        exists = database.exists(self.path)
        model = self.model if exists else default_model()
        new = list(ordered_map(lambda job: prepare(model, *job, accept_poor), images))
        if not exists:
            if not force:  # so that a refusal leaves no file behind
                enrolment.refuse(conflicts(model, name, new, {}))
            self._create(model, Rules())
        with connect(self.path) as db:
            stored = self._embedded.read(db)
            if stored is not model:  # another process made the gallery meanwhile
                new = [prepare(stored, *job, accept_poor) for job in images]
            return enrolment.enroll(db, stored, self._shelves, name, new, force)

    def verify(
        self, subject: str, left: Images = None, right: Images = None
    ) -> verification.Verification:
        """Whether the eyes are the subject's. An unknown subject is an error."""
        name, images = normalised(subject), labelled(left, right)
        with connect(self.path) as db:
            return verification.verify(db, self._embedded.read(db), name, images)

    def identify(
        self,
        left: Images = None,
        right: Images = None,
        *,
        top: int = identification.DEFAULT_TOP,
        staged: bool = False,
    ) -> identification.Identification:
        """Whose eyes these are, if anybody's, with the `top` candidates.

        `staged` compares in full only those whom an eighth of the bits put on a shortlist. It is
        faster and needs less memory. It can miss a match, but never makes one.
        """
        images, shelves = labelled(left, right), self._sketches if staged else self._shelves
        with connect(self.path) as db:
            return identification.identify(db, self._embedded.read(db), shelves, images, top)

    def import_dataset(
        self,
        dataset: DatasetSource,
        *,
        accept_poor: bool = False,
        workers: int | None = None,
        progress: Progress = silent,
    ) -> importing.ImportReport:
        """Enrols a folder or a CSV manifest. Run again, it does only what is new."""
        photos = open_dataset(dataset)
        if not database.exists(self.path):
            self._create(default_model(), Rules())
        shelves = self._shelves if self._shelves.keep else Shelves(self.path, keep=True)
        with connect(self.path) as db:
            model = self._embedded.read(db)
            return importing.import_dataset(
                db, model, shelves, photos, accept_poor, workers, progress
            )

    def subjects(self) -> list[roster.SubjectSummary]:
        """Everybody who is enrolled."""
        with connect(self.path) as db:
            return roster.everybody(db)

    def samples(self, subject: str) -> list[roster.SampleSummary]:
        """The subject's samples."""
        with connect(self.path) as db, reading(db):
            return roster.samples_of(db, normalised(subject))

    def remove(
        self, subject: str, *, unit: Unit | None = None, sample: int | None = None
    ) -> roster.Removal:
        """Erases a subject, one of their eyes or one sample from the file's bytes."""
        with connect(self.path) as db, writing(db):
            return roster.remove(db, normalised(subject), unit, sample)

    def rename(self, subject: str, new: str) -> None:
        """Gives a subject another id, and erases the old one."""
        with connect(self.path) as db, writing(db):
            key = subjects.key_of(db, normalised(subject))
            subjects.rename(db, key, normalised(new))
            log.record(db, "rename", key)

    def set(
        self, *, fmr: float | None = None, fpir: float | None = None, policy: Policy | None = None
    ) -> Rules:
        """Changes the rules that are given, and returns them all."""
        with connect(self.path) as db, writing(db):
            rules = read_rules(db).changed(fmr, fpir, policy)
            self._embedded.read(db).threshold(rules.fmr)
            write_rules(db, rules)
            log.record(db, "set", detail=str(rules))
        return rules

    def duplicates(self) -> list[Duplicate]:
        """The pairs of subjects who were found to share an eye, and stored all the same."""
        with connect(self.path) as db, reading(db):
            return duplicates.recorded(db)

    def backup(self, target: str | os.PathLike[str]) -> None:
        """Copies the gallery to a new file, which is itself a gallery. Others may be using it."""
        with connect(self.path) as db:
            integrity.backup(db, Path(target))

    def check(self) -> integrity.CheckReport:
        """Looks for damage in the file, the model and every template."""
        with connect(self.path) as db:
            return integrity.check(db, EmbeddedModel(self.path))

    def log(self, subject: str | None = None, *, last: int | None = None) -> list[LogEntry]:
        """The record of changes and decisions, oldest first."""
        with connect(self.path) as db, reading(db):
            key = None if subject is None else subjects.key_of(db, normalised(subject))
            return log.entries(db, key, last)

    def prune_log(self, before: datetime) -> int:
        """Deletes the entries older than `before`, and returns their number."""
        with connect(self.path) as db, writing(db):
            return log.prune(db, before)

    def _create(self, model: Model, rules: Rules) -> bool:
        model.threshold(rules.fmr)
        with database.creating(self.path) as db:
            if db:
                self._embedded.write(db, model)
                write_rules(db, rules)
                log.record(db, "init", detail=str(rules))
        return db is not None
