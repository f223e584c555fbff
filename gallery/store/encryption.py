"""Where a gallery's key comes from, and how SQLite3 Multiple Ciphers is given it.

That library encrypts and authenticates each page with AEGIS-256. It would derive its key from the
passphrase for every connection, so the same Argon2id is run here, once for each process.
"""

import os
import unicodedata
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import apsw

from irisfuse.core.errors import GalleryError, InputError

SALT_BYTES = 16
"""An encrypted file starts with its salt."""

_MAX_KEY_FILE_BYTES = 4096
_ARGON2 = {"time_cost": 2, "memory_cost": 19456, "parallelism": 1, "hash_len": 32}
"""The library's defaults, so that its own shell opens a gallery. They are part of the format."""


@dataclass(frozen=True)
class KeySource:
    """A passphrase, a file that holds one, or else the environment variables that name either."""

    passphrase: str | bytes | None = field(default=None, repr=False)
    file: str | os.PathLike[str] | None = None
    prefix: str = "IRISFUSE_"
    """How the names of the variables start."""

    def secret(self) -> bytes | None:
        """The passphrase as it now is, or None if none is set."""
        passphrase, file, both = self.passphrase, self.file, "A passphrase and a key file"
        if passphrase is None and file is None:
            names = f"{self.prefix}PASSPHRASE", f"{self.prefix}KEY_FILE"
            passphrase, file = (os.environ.get(name) or None for name in names)
            both = " and ".join(names)
        if passphrase is not None and file is not None:
            raise InputError(f"{both} are both set. Keep the one that is the gallery's key.")
        if file is not None:
            passphrase = _read_key_file(Path(file))
        if passphrase is None:
            return None
        if not isinstance(passphrase, str | bytes) or not passphrase:
            raise InputError("A passphrase is text, and can't be empty.")
        if isinstance(passphrase, bytes):
            passphrase = passphrase.decode(errors="surrogateescape")
        # Keyboards differ in how they write a letter such as é.
        return unicodedata.normalize("NFC", passphrase).encode(errors="surrogateescape")


def unlock(db: apsw.Connection, secret: bytes, salt: bytes) -> None:
    """Gives a new connection the key that a passphrase and a file's salt make."""
    if not hasattr(apsw, "mc_version"):  # plain SQLite would ignore the key without a word
        raise GalleryError(
            "Encryption needs the package apsw-sqlite3mc, and the package apsw has replaced it. "
            "Uninstall both, and install apsw-sqlite3mc again."
        )
    db.pragma("cipher", "aegis")
    db.pragma("key", f"x'{_derived(secret, salt).hex()}{salt.hex()}'")


@lru_cache(maxsize=8)
def _derived(secret: bytes, salt: bytes) -> bytes:
    from argon2.low_level import Type, hash_secret_raw

    return hash_secret_raw(secret, salt, type=Type.ID, **_ARGON2)


def _read_key_file(path: Path) -> bytes:
    """The file's content, without the line end that an editor adds."""
    try:
        with path.open("rb") as file:
            content = file.read(_MAX_KEY_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: the key file can't be read: {error.strerror}.") from error
    if len(content) > _MAX_KEY_FILE_BYTES or not content.rstrip(b"\r\n"):
        raise InputError(f"{path}: a key file holds a passphrase of 1 to 4,096 bytes.")
    return content.rstrip(b"\r\n")
