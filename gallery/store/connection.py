"""Connections to a gallery file: opening it safely, transactions, and SQLite's errors."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from functools import lru_cache
from pathlib import Path, PurePath
from typing import Any

from irisfuse.core.errors import BusyError, DamageError, GalleryError
from irisfuse.gallery.forks import no_fork
from irisfuse.gallery.store import migrations
from irisfuse.gallery.store.checksums import CorruptionError

PRIVATE = 0o600
BUSY_SECONDS = 120.0
_OLDEST_SQLITE = (3, 30)
_WAIT_SECONDS = 0.1
_PRAGMAS = """
    PRAGMA trusted_schema = OFF;
    PRAGMA cell_size_check = ON;
    PRAGMA foreign_keys = ON;
    PRAGMA secure_delete = ON;
    PRAGMA synchronous = EXTRA; -- FULL, and the journal's deletion is synced too: that commits
    PRAGMA temp_store = MEMORY;
"""
UNWRITABLE = {
    sqlite3.SQLITE_FULL: "the disk is full, so this change was not made. Free some space.",
    sqlite3.SQLITE_IOERR: "the disk failed or is full. Free some space, then run `gallery check`.",
    sqlite3.SQLITE_READONLY: "changes and decisions need write access to it and to its folder.",
    sqlite3.SQLITE_CANTOPEN: "can't be opened. Check its permissions, its folder's, and the disk.",
}
"""SQLite's codes for a file that may be sound but can't be written, with what to tell the user."""


class Connection(sqlite3.Connection):
    """A connection that waits for other programs in short steps, so that Ctrl-C gets through."""

    def execute(self, sql: str, parameters: Any = (), /) -> sqlite3.Cursor:
        """Runs a statement, trying again while the file is busy."""
        deadline = time.monotonic() + BUSY_SECONDS
        while True:
            try:
                return super().execute(sql, parameters)
            except sqlite3.OperationalError as error:
                if code_of(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise

    def reading(self) -> AbstractContextManager[None]:
        """A transaction, so that several queries see one state. Within another, it is that one."""
        return self._transaction("BEGIN")

    def writing(self) -> AbstractContextManager[None]:
        """A transaction that takes the write lock at once: all of it is stored, or none."""
        return self._transaction("BEGIN IMMEDIATE")

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[None]:
        if self.in_transaction:
            yield
            return
        self.execute(begin)
        try:
            yield
            self.execute("COMMIT")
        finally:
            self.rollback()


def connect(path: Path, mode: str = "mode=rw") -> Connection:
    """The one place where a file is handed to SQLite. It creates nothing."""
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        raise GalleryError(
            f"Galleries need SQLite 3.30 or later, and this Python has {sqlite3.sqlite_version}. "
            "Install a newer Python."
        )
    uri = f"{uri_of(path.absolute())}?{mode}"
    return sqlite3.connect(
        uri, timeout=_WAIT_SECONDS, isolation_level=None, uri=True, factory=Connection
    )


@lru_cache(maxsize=16)
def uri_of(path: PurePath) -> str:
    """An absolute path as SQLite wants it: a network share's server is part of the path."""
    rest = path.as_uri().removeprefix("file://")
    return f"file://{rest}" if rest.startswith("/") else f"file:////{rest}"


@contextmanager
def opened(path: Path) -> Iterator[tuple[Connection, int]]:
    """A connection to a gallery of any known format, with that format: 0 for an empty file."""
    if not path.is_file():
        raise GalleryError(f"{path}: not a file. A gallery is one file, such as staff.db.")
    with no_fork, explained(path):
        # An ordinary connection would replay a foreign file's journal. This one can't write, but
        # takes no lock either, so what it fails to read is left for the ordinary one to judge.
        if _may_have_journal(path):
            with (
                suppress(sqlite3.DatabaseError),
                closing(connect(path, "mode=ro&immutable=1")) as glance,
            ):
                _own_version(glance, path)
        with closing(connect(path)) as db:
            with db.reading():
                version = _own_version(db, path)
                if not migrations.has_own_schema(db, version):
                    raise CorruptionError("its tables are not those of a gallery")
                if db.execute("PRAGMA auto_vacuum").fetchone()[0] and version:
                    raise CorruptionError("its header has changed")
            db.executescript(_PRAGMAS)
            # A write-ahead log would keep removed templates in a side file.
            db.execute("PRAGMA journal_mode = DELETE")
            yield db, version


def reserve(path: Path) -> None:
    """Makes an empty file that only its owner can read, unless there is a file already."""
    with suppress(FileExistsError):
        os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, PRIVATE))


def code_of(error: BaseException) -> int:
    """SQLite's primary result code for an error, or 0."""
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF


def header_forbids_writing(error: BaseException, path: Path) -> bool:
    """Whether SQLite calls a file read-only that the system lets us write."""
    plain = getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_READONLY
    return plain and os.access(path, os.W_OK)


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turns SQLite's errors into a `GalleryError` that names the file and the remedy."""
    try:
        yield
    except MemoryError as error:  # SQLite asks for as much memory as a damaged row claims to fill
        cause = "too large for the memory, or damaged. Run `gallery check`."
        raise GalleryError(f"{path}: {cause}") from error
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
        code = code_of(error)
        if code == sqlite3.SQLITE_BUSY:
            cause = "another program is holding it. Try again when that has finished."
            raise BusyError(f"{path}: {cause}") from error
        if code == sqlite3.SQLITE_NOTADB:
            cause = "not an irisfuse gallery, or damaged. It was left as it is."
        elif code in UNWRITABLE and not header_forbids_writing(error, path):
            raise GalleryError(f"{path}: {UNWRITABLE[code]}") from error
        else:
            cause = f"damaged: {error}. Run `gallery check`, or restore a backup."
        raise DamageError(f"{path}: {cause}") from error


def _may_have_journal(path: Path) -> bool:
    """A link's journal lies beside the file that it leads to."""
    return path.is_symlink() or any(
        os.access(f"{path}-{end}", os.F_OK) for end in ("journal", "wal")
    )


def _own_version(db: Connection, path: Path) -> int:
    (application,) = db.execute("PRAGMA application_id").fetchone()
    version = migrations.version_of(db)
    if application != migrations.APPLICATION_ID or version < 1:
        # SQLite takes a file of one byte for an empty one.
        if not db.execute("PRAGMA page_count").fetchone()[0] and path.stat().st_size != 1:
            return 0
        raise GalleryError(f"{path}: not an irisfuse gallery, or damaged. It was left as it is.")
    if version > len(migrations.MIGRATIONS):
        raise GalleryError(
            f"{path}: made by a newer irisfuse (format {version}), or damaged. Upgrade irisfuse "
            "to open it."
        )
    return version
