"""The gallery file: opening it safely, transactions, and SQLite's errors in plain words."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from irisfuse.core.errors import GalleryError
from irisfuse.gallery import migrations

PRIVATE = 0o600
BUSY_SECONDS = 120
_PAGE_BYTES = 16384  # templates of 1 to 3 kB fill such a page with little waste
_PRAGMAS = (
    "trusted_schema = OFF",
    "cell_size_check = ON",
    "foreign_keys = ON",
    "secure_delete = ON",
    "journal_mode = DELETE",  # a write-ahead log would keep removed templates in a side file
    "synchronous = EXTRA",  # FULL, and the journal's deletion is synced too: that is the commit
    "temp_store = MEMORY",
)
_CAUSES = {
    sqlite3.SQLITE_NOTADB: "not an irisfuse gallery, or damaged. It was left as it is.",
    sqlite3.SQLITE_BUSY: "another program is holding it. Try again when that has finished.",
    sqlite3.SQLITE_FULL: "the disk is full, so this change was not made. Free some space.",
    sqlite3.SQLITE_IOERR: "the disk failed or is full. Free some space, then run `gallery check`.",
    sqlite3.SQLITE_READONLY: "changes and decisions need write access to it and to its folder.",
    sqlite3.SQLITE_CANTOPEN: "can't be opened. Check its permissions, its folder's, and the disk.",
}


class DamageError(sqlite3.DatabaseError):
    """The file holds something that irisfuse would not have written."""


def exists(path: Path) -> bool:
    """Whether there is more at `path` than the empty file that a killed creation leaves."""
    if not path.exists():
        return False
    with _open(path) as db:
        return migrations.version_of(db) > 0


@contextmanager
def connect(path: Path) -> Iterator[sqlite3.Connection]:
    """A connection to an existing gallery, brought to the newest format. It creates nothing."""
    missing = GalleryError(
        f"{path}: there is no gallery here. Check the path; `enroll` or `gallery init` makes one."
    )
    if not path.exists():
        raise missing
    with _open(path) as db:
        version = migrations.version_of(db)
        if not version:
            raise missing
        if version < len(migrations.MIGRATIONS):
            with writing(db):
                migrations.migrate(db)
        yield db


def reader(path: Path) -> sqlite3.Connection:
    """One more connection to a gallery that is open, for a thread that reads each page once."""
    db = _connection(path)
    db.execute("PRAGMA cache_size = 8")
    return db


@contextmanager
def creating(path: Path) -> Iterator[sqlite3.Connection | None]:
    """The transaction that makes a gallery, or None if there is one already."""
    with suppress(FileExistsError):
        reserve(path)
    with _open(path) as db:
        db.execute(f"PRAGMA page_size = {_PAGE_BYTES}")
        with writing(db):
            if migrations.version_of(db):
                yield None
                return
            path.chmod(PRIVATE)
            migrations.migrate(db)
            yield db


def reserve(path: Path) -> None:
    """Makes an empty file that only its owner can read, or raises `FileExistsError`."""
    try:
        os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, PRIVATE))
    except FileExistsError:
        raise
    except OSError as error:
        raise GalleryError(f"{path}: can't be created: {error.strerror}.") from error


@contextmanager
def reading(db: sqlite3.Connection, begin: str = "BEGIN") -> Iterator[None]:
    """A transaction, so that several queries see one state. Within another, it is that one."""
    if db.in_transaction:
        yield
        return
    db.execute(begin)
    try:
        yield
        db.commit()
    finally:
        db.rollback()


@contextmanager
def writing(db: sqlite3.Connection) -> Iterator[None]:
    """A transaction that takes the write lock at once: all of it is stored, or none."""
    with reading(db, "BEGIN IMMEDIATE"):
        yield


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turns SQLite's errors into a `GalleryError` that names the file and the remedy."""
    try:
        yield
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
        damage = f"damaged: {error}. Restore a backup."
        cause = _CAUSES.get(getattr(error, "sqlite_errorcode", 0) & 0xFF, damage)
        raise GalleryError(f"{path}: {cause}") from error


@contextmanager
def _open(path: Path) -> Iterator[sqlite3.Connection]:
    if not path.is_file():
        raise GalleryError(f"{path}: not a file. A gallery is one file, such as staff.db.")
    with explained(path):
        # An ordinary connection would replay a foreign file's journal. This one can't write, but
        # takes no lock either, so what it fails to read is left for the ordinary one to judge.
        with (
            suppress(sqlite3.DatabaseError),
            closing(_connection(path, "mode=ro&immutable=1")) as glance,
        ):
            _require_ours(glance, path)
        with closing(_connection(path)) as db:
            with reading(db):
                _require_ours(db, path)
                if not migrations.has_own_schema(db):
                    raise DamageError("its tables are not those of a gallery")
            for pragma in _PRAGMAS:
                db.execute(f"PRAGMA {pragma}")
            yield db


def _connection(path: Path, mode: str = "mode=rw") -> sqlite3.Connection:
    uri = f"{path.absolute().as_uri()}?{mode}"
    return sqlite3.connect(uri, BUSY_SECONDS, isolation_level=None, uri=True)


def _require_ours(db: sqlite3.Connection, path: Path) -> None:
    (application,) = db.execute("PRAGMA application_id").fetchone()
    version = migrations.version_of(db)
    # SQLite takes a file of one byte for an empty one.
    if not db.execute("PRAGMA page_count").fetchone()[0] and path.stat().st_size != 1:
        return
    if application != migrations.APPLICATION_ID or version < 1:
        raise GalleryError(f"{path}: not an irisfuse gallery. It was left as it is.")
    if version > len(migrations.MIGRATIONS):
        raise GalleryError(
            f"{path}: made by a newer irisfuse (format {version}). Upgrade irisfuse to open it."
        )
