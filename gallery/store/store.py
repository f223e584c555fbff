"""An open gallery file, with an attribute for each of its tables."""

import sqlite3
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Self

from irisfuse.core.errors import GalleryError, NoGalleryError
from irisfuse.gallery.store import connection, migrations
from irisfuse.gallery.store.connection import Connection
from irisfuse.gallery.store.tables.blocks import BlockTable
from irisfuse.gallery.store.tables.duplicates import DuplicateTable
from irisfuse.gallery.store.tables.inflation import InflationTable
from irisfuse.gallery.store.tables.log import LogTable
from irisfuse.gallery.store.tables.removed import RemovedImages
from irisfuse.gallery.store.tables.samples import SampleContent, SampleTable
from irisfuse.gallery.store.tables.settings import BuiltModels, SettingsTables
from irisfuse.gallery.store.tables.subjects import StoredSubject, SubjectTable

_PAGE_BYTES = 16384  # templates of 1 to 3 kB fill such a page with little waste


class Store:
    """One thread's access to a gallery file.

    Whatever a table returns has just been checked. Use the tables within `reading()` or
    `writing()`, so that what they cross-check comes from one state of the file.
    """

    def __init__(self, db: Connection, path: Path, built: BuiltModels | None = None) -> None:
        self.path = path
        self.reading, self.writing = db.reading, db.writing
        self.settings = SettingsTables(db, path, {} if built is None else built)
        self.subjects = SubjectTable(db)
        self.samples = SampleTable(db)
        self.blocks = BlockTable(db)
        self.duplicates = DuplicateTable(db)
        self.inflation = InflationTable(db)
        self.removed_images = RemovedImages(db)
        self.log = LogTable(db)

    @staticmethod
    def exists(path: Path) -> bool:
        """Whether there is more at `path` than the empty file that a killed creation leaves."""
        if not path.exists():
            return False
        with connection.opened(path) as (_, version):
            return version > 0

    @classmethod
    @contextmanager
    def open(cls, path: Path, built: BuiltModels | None = None) -> Iterator[Self]:
        """An existing gallery, brought to the newest format."""
        with existing(path) as (db, version):
            _migrate(db, version)
            yield cls(db, path, built)

    @classmethod
    @contextmanager
    def read(cls, path: Path, built: BuiltModels | None = None) -> Iterator[Self]:
        """One state of an existing gallery, to read. An older file need not be writable."""
        with existing(path) as (db, version):
            try:
                _migrate(db, version)
                version = len(migrations.MIGRATIONS)
            except sqlite3.DatabaseError as error:
                if connection.code_of(error) not in connection.UNWRITABLE:
                    raise
            with db.reading():
                if version < len(migrations.MIGRATIONS):
                    migrations.migrate_in_memory(db)
                yield cls(db, path, built)

    @classmethod
    @contextmanager
    def create(cls, path: Path, built: BuiltModels | None = None) -> Iterator[Self | None]:
        """The transaction that makes a gallery, or None if there is one already."""
        try:
            connection.reserve(path)
        except OSError as error:
            raise GalleryError(f"{path}: can't be created: {error.strerror}.") from error
        with connection.opened(path) as (db, _):
            db.execute(f"PRAGMA page_size = {_PAGE_BYTES}")
            with db.writing():
                if migrations.version_of(db):
                    yield None
                    return
                path.chmod(connection.PRIVATE)
                migrations.migrate(db)
                yield cls(db, path, built)

    @contextmanager
    def for_thread(self) -> Iterator["Store"]:
        """The same gallery for a thread of a search, which reads each page once."""
        with closing(connection.connect(self.path)) as db:
            db.execute("PRAGMA cache_size = 8")
            yield Store(db, self.path)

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
def existing(path: Path) -> Iterator[tuple[Connection, int]]:
    """A connection to a gallery that must exist, and the format that the file is in."""
    if path.exists():
        with connection.opened(path) as (db, version):
            if version:
                yield db, version
                return
    raise NoGalleryError(
        f"{path}: there is no gallery here. Check the path; `enroll` or `gallery init` makes one."
    )


def _migrate(db: Connection, version: int) -> None:
    if version < len(migrations.MIGRATIONS):
        db.execute("PRAGMA foreign_keys = OFF")  # a table that others refer to may be rewritten
        with db.writing():
            migrations.migrate(db)
        db.execute("PRAGMA foreign_keys = ON")
