"""An open gallery file, with an attribute for each of its tables."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Self

import apsw

from irisfuse.core.errors import GalleryError, NoGalleryError
from irisfuse.gallery.store import connection, migrations
from irisfuse.gallery.store.access import Access
from irisfuse.gallery.store.connection import Connection
from irisfuse.gallery.store.tables.blocks import BlockTable
from irisfuse.gallery.store.tables.duplicates import DuplicateTable
from irisfuse.gallery.store.tables.inflation import InflationTable
from irisfuse.gallery.store.tables.log import LogTable
from irisfuse.gallery.store.tables.removed import RemovedImages
from irisfuse.gallery.store.tables.samples import SampleContent, SampleTable
from irisfuse.gallery.store.tables.settings import SettingsTables
from irisfuse.gallery.store.tables.subjects import StoredSubject, SubjectTable


class Store:
    """One thread's access to a gallery file.

    Whatever a table returns has just been checked. Use the tables within `reading()` or
    `writing()`, so that what they cross-check comes from one state of the file.
    """

    def __init__(self, db: Connection, access: Access | None = None) -> None:
        self._db, self._access = db, access or Access()
        self.path, self.encrypted = db.path, db.key is not None
        self.reading = db.reading
        self.settings = SettingsTables(db, db.path, self._access.built)
        self.subjects = SubjectTable(db)
        self.samples = SampleTable(db)
        self.blocks = BlockTable(db)
        self.duplicates = DuplicateTable(db)
        self.inflation = InflationTable(db)
        self.removed_images = RemovedImages(db)
        self.log = LogTable(db)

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
    def writing(self) -> Iterator[None]:
        """A transaction that takes the write lock at once: all of it is stored, or none."""
        with self._db.writing():
            with suppress(OSError):  # a killed rekey left it, and no erasure would reach it
                rekey_draft(self._db).unlink()
            yield

    @contextmanager
    def for_thread(self) -> Iterator["Store"]:
        """The same gallery for a thread of a search, which reads each page once."""
        with closing(self._db.another()) as db:
            db.execute("PRAGMA cache_size = 8")
            yield Store(db, self._access)

    def add_samples(self, name: str, contents: Sequence[SampleContent]) -> tuple[int, list[int]]:
        """Stores samples for a new or an enrolled subject. Returns their key and the new ids."""
        subject = self.subjects.find(name) or self.subjects.add(name)
        added = {self.samples.add(subject.key, content): content.unit for content in contents}
        self.subjects.update(replace(subject, samples={**subject.samples, **added}))
        return subject.key, list(added)

    def erase_samples(self, subject: StoredSubject, ids: Collection[int]) -> None:
        """Erases samples from the file's bytes, and the subject's id with the last of them."""
        self.samples.erase(subject, ids)
        kept = {number: unit for number, unit in subject.samples.items() if number not in ids}
        self.subjects.update(replace(subject, samples=kept))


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
