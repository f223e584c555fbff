"""An open gallery file, with an attribute for each of its tables."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import Literal, Self

import apsw

from irisfuse.core.errors import GalleryError, NoGalleryError
from irisfuse.gallery.store import connection, migrations
from irisfuse.gallery.store.access import Access
from irisfuse.gallery.store.connection import Connection
from irisfuse.gallery.store.tables.attempts import AttemptTable
from irisfuse.gallery.store.tables.blocks import BlockTable
from irisfuse.gallery.store.tables.duplicates import DuplicateTable
from irisfuse.gallery.store.tables.images import ImageTable
from irisfuse.gallery.store.tables.inflation import InflationTable
from irisfuse.gallery.store.tables.log import LogTable
from irisfuse.gallery.store.tables.marks import MarkTable, id_mark, moved_mark
from irisfuse.gallery.store.tables.samples import SampleContent, SampleTable
from irisfuse.gallery.store.tables.settings import SettingsTables
from irisfuse.gallery.store.tables.subjects import StoredSubject, SubjectTable, today


class Store:
    """One thread's access to a gallery file.

    Whatever a table returns has just been checked. Use the tables within `reading()` or
    `writing()`, so that what they cross-check comes from one state of the file.
    """

    def __init__(self, db: Connection, access: Access | None = None) -> None:
        self._db, self._access = db, access or Access()
        self.path, self.encrypted = db.path, db.key is not None
        self.settings = SettingsTables(db, db.path, self._access.built)
        self.subjects = SubjectTable(db)
        self.samples = SampleTable(db)
        self.blocks = BlockTable(db)
        self.duplicates = DuplicateTable(db)
        self.inflation = InflationTable(db)
        self.images = ImageTable(db)
        self.marks = MarkTable(db)
        self.attempts = AttemptTable(db)
        self.log = LogTable(db, self._access.actor_name())

    @staticmethod
    def exists(path: Path, access: Access) -> bool:
        """Whether there is more at `path` than the empty file that a killed creation leaves."""
        if not path.exists():
            return False
        with connection.opened(path, access.key) as (_, version):
            return version > 0

    @classmethod
    @contextmanager
    def open(cls, path: Path, access: Access | None = None) -> Iterator[Self]:
        """An existing gallery, brought to the newest format."""
        with existing(path, access) as (db, version):
            bring_up_to_date(db, version)
            yield cls(db, access)

    @classmethod
    @contextmanager
    def read(cls, path: Path, access: Access | None = None) -> Iterator[Self]:
        """One state of an existing gallery, to read. An older file need not be writable."""
        with existing(path, access) as (db, version):
            try:
                bring_up_to_date(db, version)
                version = len(migrations.MIGRATIONS)
            except apsw.Error as error:
                if connection.code_of(error) not in connection.UNWRITABLE:
                    raise
            with db.reading():
                if version < len(migrations.MIGRATIONS):
                    migrations.migrate_in_memory(db)
                yield cls(db, access)

    @classmethod
    @contextmanager
    def visit(cls, path: Path, access: Access) -> Iterator[Self]:
        """Another site's gallery, which is only read, and so stays in its format."""
        with existing(path, access) as (db, version):
            older = version < len(migrations.MIGRATIONS)
            with db.reading() if older else nullcontext():  # its tables in memory must stay true
                migrations.migrate_in_memory(db)
                yield cls(db, access)

    @classmethod
    @contextmanager
    def create(cls, path: Path, access: Access) -> Iterator[Self | None]:
        """The transaction that makes a gallery, or None if there is one already."""
        try:
            connection.reserve(path)
        except OSError as error:
            raise GalleryError(f"{path}: can't be created: {error.strerror}.") from error
        with connection.opened(path, access.key) as (db, _), ExitStack() as transaction:
            try:
                db.execute(f"PRAGMA page_size = {connection.PAGE_BYTES}")
                transaction.enter_context(db.writing())
                taken = migrations.version_of(db) > 0
            except (apsw.NotADBError, apsw.CorruptError):  # a rival made it, with another salt
                taken = True
            if taken:
                yield None
                return
            path.chmod(connection.PRIVATE)
            migrations.migrate(db)
            yield cls(db, access)

    @contextmanager
    def reading(self) -> Iterator[None]:
        """A transaction, so that several queries see one state. Within another, it is that one."""
        with connection.explained(self.path), self._db.reading():
            self.settings.require_same_model()
            yield

    @contextmanager
    def writing(self) -> Iterator[None]:
        """A transaction that takes the write lock at once: all of it is stored, or none."""
        with connection.explained(self.path), self._db.writing():
            self.settings.require_same_model()
            with suppress(OSError):  # a killed rekey left it, and no erasure would reach it
                rekey_draft(self._db).unlink()
            yield

    @contextmanager
    def for_thread(self) -> Iterator["Store"]:
        """The same gallery for a thread of a search, which reads each page once."""
        with closing(self._db.another()) as db:
            db.execute("PRAGMA cache_size = 8")
            store = Store(db, self._access)
            store.settings.in_use = self.settings.in_use
            yield store

    def add_samples(
        self, name: str, contents: Sequence[SampleContent], origin: StoredSubject | None = None
    ) -> tuple[int, list[int]]:
        """Stores samples for a new or an enrolled subject. Returns their key and the new ids.

        `origin` is the subject whose samples they were, if any. A new subject takes their dates.
        """
        subject = self.subjects.find(name)
        if subject is None:
            subject = self.subjects.add(name)
            if origin:
                subject = replace(subject, active=origin.active, until=origin.until)
        added = {self.samples.add(subject.key, content): content.unit for content in contents}
        enrolled = min(subject.enrolled, (origin or subject).enrolled)
        active = max(subject.active, origin.active if origin else today())
        samples = {**subject.samples, **added}
        self.subjects.update(replace(subject, enrolled=enrolled, samples=samples, active=active))
        return subject.key, list(added)

    def erase_samples(
        self,
        subject: StoredSubject,
        ids: Collection[int],
        why: Literal["removed", "moved", "dropped"] = "removed",
    ) -> None:
        """Erases samples from the file's bytes, and the subject's id with the last of them.

        What is `removed` leaves marks that keep it out, and what is `moved` to another id leaves
        marks that lead a merge there. What is `dropped` may come back.
        """
        kept = {number: unit for number, unit in subject.samples.items() if number not in ids}
        if why == "moved":
            self.note_move(ids)
        elif why == "removed":
            marks = [self.samples.check_of(number).mark for number in ids]
            for mark in marks if kept else [*marks, id_mark(subject.name)]:
                self.marks.add(mark)
        self.samples.erase(subject, ids)
        if not kept:
            self.attempts.delete(("subject", subject.key))
        self.subjects.update(replace(subject, samples=kept))

    def note_move(self, ids: Collection[int]) -> None:
        """Leaves the marks which say that these samples have gone to another id."""
        for number in ids:
            self.marks.add(moved_mark(self.samples.check_of(number).mark))


@contextmanager
def existing(path: Path, access: Access | None) -> Iterator[tuple[Connection, int]]:
    """A connection to a gallery that must exist, and the format that the file is in."""
    if path.exists():
        with connection.opened(path, (access or Access()).key) as (db, version):
            if version:
                yield db, version
                return
    raise NoGalleryError(
        f"{path}: there is no gallery here. Check the path; `enroll` or `gallery init` makes one."
    )


def bring_up_to_date(db: Connection, version: int) -> None:
    """Migrates a file of an older format, in one transaction."""
    if version < len(migrations.MIGRATIONS):
        db.execute("PRAGMA foreign_keys = OFF")  # a table that others refer to may be rewritten
        with db.writing():
            migrations.migrate(db)
        db.execute("PRAGMA foreign_keys = ON")


def rekey_draft(db: Connection) -> Path:
    """Where the gallery is copied to while its key is changed, under its write lock."""
    return Path(f"{db.filename}-rekey")
