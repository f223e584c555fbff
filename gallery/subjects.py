"""Subjects and their ids. Every other table knows a subject only by a number, its key."""

import sqlite3
import unicodedata
import zlib

from irisfuse.core.errors import GalleryError, InputError
from irisfuse.gallery import times
from irisfuse.gallery.database import DamageError

MAX_ID_LENGTH = 200


def normalised(subject: object) -> str:
    """The id as it is stored: composed Unicode with no space around it. Case matters."""
    if not isinstance(subject, str):
        raise InputError(f"A subject id is text, such as '007'; got {subject!r}.")
    name = unicodedata.normalize("NFC", subject).strip()
    if not 0 < len(name) <= MAX_ID_LENGTH:
        raise InputError(f"A subject id has 1 to {MAX_ID_LENGTH} characters; got {len(name):,}.")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in name):
        raise InputError(f"The subject id {name!r} has a control character. Choose another.")
    return name


def bucket(name: str) -> int:
    """What an id is indexed by. An index keeps stray copies, and 16 bits name nobody."""
    return zlib.crc32(name.encode()) & 0xFFFF


def find(db: sqlite3.Connection, name: str) -> int | None:
    """The subject's key, if they are enrolled."""
    query = "SELECT subject FROM names WHERE bucket = ? AND name = ?"
    row = db.execute(query, (bucket(name), name)).fetchone()
    return row[0] if row else None


def key_of(db: sqlite3.Connection, name: str) -> int:
    """The key of a subject who must be enrolled."""
    key = find(db, name)
    if key is None:
        raise GalleryError(f"No subject {name!r} is enrolled. `gallery list` shows who is.")
    return key


def name_of(db: sqlite3.Connection, key: int) -> str:
    """The id of the subject with that key."""
    query = "SELECT name, bucket FROM names WHERE subject = ?"
    name, stored = db.execute(query, (key,)).fetchone() or (None, None)
    if not isinstance(name, str) or bucket(name) != stored:
        raise DamageError(f"the id of subject number {key} is lost or has changed")
    return name


def add(db: sqlite3.Connection, name: str) -> int:
    """Stores a new subject and returns their key, which no other ever gets."""
    key = db.execute("INSERT INTO subjects VALUES (NULL, ?)", (times.now(),)).lastrowid or 0
    _name(db, key, name)
    return key


def rename(db: sqlite3.Connection, key: int, name: str) -> None:
    """Gives the subject an id that nobody has, and erases the old one."""
    if find(db, name) is not None:
        raise GalleryError(f"There is already a subject {name!r}. Choose another id.")
    _erase_name(db, key)
    _name(db, key, name)


def erase(db: sqlite3.Connection, key: int) -> None:
    """Erases a subject who has no samples left."""
    _erase_name(db, key)
    db.execute("DELETE FROM subjects WHERE id = ?", (key,))


def _name(db: sqlite3.Connection, key: int, name: str) -> None:
    db.execute("INSERT INTO names VALUES (NULL, ?, ?, ?)", (key, bucket(name), name))


def _erase_name(db: sqlite3.Connection, key: int) -> None:
    query = "UPDATE names SET subject = NULL, bucket = NULL, name = NULL WHERE subject = ?"
    db.execute(query, (key,))
