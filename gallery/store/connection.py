"""Connections to a gallery file: opening it safely, transactions, and SQLite's errors."""

import os
import secrets
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from functools import lru_cache
from pathlib import Path, PurePath

import apsw

from irisfuse.core.errors import BusyError, DamageError, GalleryError, GalleryKeyError
from irisfuse.core.writing import is_encrypted_header
from irisfuse.gallery.forks import no_fork
from irisfuse.gallery.store import migrations
from irisfuse.gallery.store.checksums import CorruptionError
from irisfuse.gallery.store.encryption import SALT_BYTES, KeySource, unlock

PRIVATE = 0o600
BUSY_SECONDS = 120.0
PAGE_BYTES = 16384  # templates of a few kB fill such a page with little waste
_LONGEST_WAIT_SECONDS = 0.02
_HEADER_BYTES = 24
_PRAGMAS = """
    PRAGMA trusted_schema = OFF;
    PRAGMA cell_size_check = ON;
    PRAGMA foreign_keys = ON;
    PRAGMA secure_delete = ON;
    PRAGMA synchronous = EXTRA; -- FULL, and the journal's deletion is synced too: that commits
    PRAGMA temp_store = MEMORY;
    PRAGMA journal_mode = DELETE; -- a write-ahead log would keep removed templates in a side file
"""
UNWRITABLE = {
    apsw.SQLITE_FULL: "the disk is full, so this change was not made. Free some space.",
    apsw.SQLITE_IOERR: "the disk failed or is full. Free some space, then run `gallery check`.",
    apsw.SQLITE_READONLY: "changes and decisions need write access to it and to its folder.",
    apsw.SQLITE_CANTOPEN: "can't be opened. Check its permissions, its folder's, and the disk.",
}
"""SQLite's codes for a file that may be sound but can't be written, with what to tell the user."""

_REPLACED = "replaced by another file during this call. Try again."


class Connection(apsw.Connection):
    """A connection that waits for other programs in short steps, so that Ctrl-C gets through."""

    def __init__(self, path: Path, mode: str) -> None:
        self.path, self._file, self._deadline = path, _identity(path), 0.0
        self.key: tuple[bytes, bytes] | None = None
        """The passphrase and the salt, if the file is encrypted."""
        flags = apsw.SQLITE_OPEN_READWRITE | apsw.SQLITE_OPEN_URI
        super().__init__(f"{uri_of(path.absolute())}?{mode}", flags)
        self.set_busy_handler(self._wait)

    def header(self) -> bytes:
        """The first bytes of a file that has no key yet.

        SQLite reads them, because closing a file in any other way drops this process's locks on it.
        """
        whole, content = self.read("main", 0, 0, _HEADER_BYTES)
        return content if whole else b""

    def use_key(self, secret: bytes, salt: bytes) -> None:
        """Encrypts and decrypts from now on."""
        unlock(self, secret, salt)
        self.key = secret, salt

    def another(self, path: Path | None = None, mode: str = "mode=rw") -> "Connection":
        """A second connection with the same key, to this file or to a copy of it."""
        db = connect(path or self.path, mode)
        if path is None:
            db._file = self._file
        if self.key:
            db.use_key(*self.key)
        return db

    def reading(self) -> AbstractContextManager[None]:
        """A transaction, so that several queries see one state. Within another, it is that one."""
        return self._transaction("BEGIN")

    def writing(self) -> AbstractContextManager[None]:
        """A transaction that takes the write lock at once: all of it is stored, or none."""
        return self._transaction("BEGIN IMMEDIATE")

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[None]:
        if self._in_transaction():
            yield
            return
        self._require_same_file()
        self.execute(begin)
        try:
            yield
            self.execute("COMMIT")
        finally:
            if self._in_transaction():
                self.execute("ROLLBACK")

    def _in_transaction(self) -> bool:
        return not self.get_autocommit()

    def _wait(self, tries: int) -> bool:
        """Pauses while the file is busy, and says whether to try again."""
        if not tries:
            self._deadline = time.monotonic() + BUSY_SECONDS
        time.sleep(min(0.001 * (tries + 1), _LONGEST_WAIT_SECONDS))
        self._require_same_file()
        return time.monotonic() < self._deadline

    def _require_same_file(self) -> None:
        """A connection to a file that was replaced would take the new one's journal for its own."""
        if _identity(self.path) != self._file:
            raise BusyError(f"{self.path}: {_REPLACED}")


def connect(path: Path, mode: str = "mode=rw") -> Connection:
    """The one place where a file is handed to SQLite. It creates nothing."""
    return Connection(path, mode)


@lru_cache(maxsize=16)
def uri_of(path: PurePath) -> str:
    """An absolute path as SQLite wants it: a network share's server is part of the path."""
    rest = path.as_uri().removeprefix("file://")
    return f"file://{rest}" if rest.startswith("/") else f"file:////{rest}"


@contextmanager
def opened(path: Path, key: KeySource) -> Iterator[tuple[Connection, int]]:
    """A connection to a gallery of any known format, with that format: 0 for an empty file.

    What is written to an empty file is encrypted if a key is set.
    """
    if not path.is_file():
        raise GalleryError(f"{path}: not a file. A gallery is one file, such as staff.db.")
    with no_fork, explained(path):
        while True:
            with closing(connect(path)) as db:
                header = db.header()
                try:
                    version = _prepared(db, header, key)
                except apsw.Error:
                    if not header and is_encrypted(path):
                        continue  # another process has made the gallery meanwhile
                    raise
                yield db, version
                return


def is_encrypted(path: Path) -> bool:
    """Whether there is an encrypted gallery at `path`. This needs no key."""
    if not path.is_file():
        return False
    with no_fork, explained(path), closing(connect(path)) as db:
        return is_encrypted_header(db.header())


def reserve(path: Path) -> None:
    """Makes an empty file that only its owner can read, unless there is a file already."""
    with suppress(FileExistsError):
        os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, PRIVATE))


def code_of(error: BaseException) -> int:
    """SQLite's primary result code for an error, or 0."""
    return int(getattr(error, "result", 0))


def header_forbids_writing(error: BaseException, path: Path) -> bool:
    """Whether SQLite calls a file read-only that the system lets us write."""
    plain = getattr(error, "extendedresult", 0) == apsw.SQLITE_READONLY
    return plain and os.access(path, os.W_OK)


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turns SQLite's errors into a `GalleryError` that names the file and the remedy."""
    try:
        yield
    except MemoryError as error:  # SQLite asks for as much memory as a damaged row claims to fill
        cause = "too large for the memory, or damaged. Run `gallery check`."
        raise GalleryError(f"{path}: {cause}") from error
    except (apsw.Error, UnicodeDecodeError) as error:
        code = code_of(error)
        if code == apsw.SQLITE_BUSY:
            cause = "another program is holding it. Try again when that has finished."
            raise BusyError(f"{path}: {cause}") from error
        if getattr(error, "extendedresult", 0) == apsw.SQLITE_READONLY_DBMOVED:
            raise BusyError(f"{path}: {_REPLACED}") from error
        if code == apsw.SQLITE_NOTADB:
            cause = "not an irisfuse gallery, or damaged. It was left as it is."
        elif code in UNWRITABLE and not header_forbids_writing(error, path):
            raise GalleryError(f"{path}: {UNWRITABLE[code]}") from error
        else:
            cause = f"damaged: {error}. Run `gallery check`, or restore a backup."
        raise DamageError(f"{path}: {cause}") from error


def _prepared(db: Connection, header: bytes, key: KeySource) -> int:
    """Gives a new connection its key and its settings, and returns the file's format."""
    if is_encrypted_header(header):
        # Without a key SQLite would discard the journal of a crash. With a wrong one it stops.
        if (secret := key.secret()) is None:
            raise GalleryKeyError(
                f"{db.path}: encrypted, and no key was given. Set {key.prefix}PASSPHRASE, or name "
                f"a key file in {key.prefix}KEY_FILE."
            )
        db.use_key(secret, header[:SALT_BYTES])
    elif not header and (secret := key.secret()):
        db.use_key(secret, secrets.token_bytes(SALT_BYTES))
    elif _may_have_journal(db.path):
        # An ordinary connection would replay a foreign file's journal. This one can't write, but
        # takes no lock either, so what it fails to read is left for the ordinary one to judge.
        with suppress(apsw.Error), closing(db.another(mode="mode=ro&immutable=1")) as glance:
            _own_version(glance)
    try:
        with db.reading():
            version = _own_version(db)
            if not migrations.has_own_schema(db, version):
                raise CorruptionError("its tables are not those of a gallery")
            if db.pragma("auto_vacuum") and version:
                raise CorruptionError("its header has changed")
    except (apsw.NotADBError, apsw.CorruptError):
        if header and db.key and not _key_fits(db):
            raise GalleryKeyError(
                f"{db.path}: wrong key: this passphrase does not open it. If you are sure of the "
                "passphrase, try it on a backup."
            ) from None
        raise
    db.execute(_PRAGMAS).fetchall()
    return version


def _key_fits(db: Connection) -> bool:
    """Whether the key gives our header, even though the first page may fail its authentication."""
    with suppress(apsw.Error), closing(connect(db.path, "mode=ro&immutable=1")) as glance:
        if db.key:
            glance.pragma("cipher", "aegis")
            glance.pragma("hmac_check", 0)
            glance.use_key(*db.key)
        glance.pragma("writable_schema", 1)  # so that a file that was cut short is read too
        return bool(glance.execute("PRAGMA application_id").get == migrations.APPLICATION_ID)
    return False


def _identity(path: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        status = path.stat()
        return status.st_dev, status.st_ino
    return None


def _may_have_journal(path: Path) -> bool:
    """A link's journal lies beside the file that it leads to."""
    return path.is_symlink() or any(
        os.access(f"{path}-{end}", os.F_OK) for end in ("journal", "wal")
    )


def _own_version(db: Connection) -> int:
    application, version = db.execute("PRAGMA application_id").get, migrations.version_of(db)
    if application != migrations.APPLICATION_ID or version < 1:
        # SQLite takes a file of one byte for an empty one.
        if not db.execute("PRAGMA page_count").get and db.path.stat().st_size != 1:
            return 0
        raise GalleryError(f"{db.path}: not an irisfuse gallery, or damaged. It was left as it is.")
    if version > len(migrations.MIGRATIONS):
        raise GalleryError(
            f"{db.path}: made by a newer irisfuse (format {version}), or damaged. Upgrade irisfuse "
            "to open it."
        )
    return version
