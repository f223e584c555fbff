"""The tables of subjects and their ids. Every other table knows a subject only by their key.

A subject is recorded twice, in `names` and in `subjects`, and each has an index of its own. A
lookup asks both, so that a lost row is never taken for somebody who is not enrolled.
"""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from itertools import zip_longest
from typing import Any

import apsw

from irisfuse.core.errors import UnknownSubjectError
from irisfuse.core.values import UNITS, Unit
from irisfuse.gallery.store.checksums import CorruptionError, bucket_of, sealed, unsealed


@dataclass(frozen=True, slots=True)
class StoredSubject:
    """An enrolled person, as the file had them when they were read."""

    key: int
    """A number that no other subject ever gets."""
    name: str
    enrolled: int
    samples: Mapping[int, Unit]
    """The unit of each of their samples, by its id."""
    active: str = field(compare=False)
    """The day on which they were last enrolled or matched, in ISO 8601."""
    until: str | None = None
    """The last day on which they match."""

    @property
    def has_ended(self) -> bool:
        """Whether their end date has passed."""
        return self.until is not None and self.until < today()


def today() -> str:
    """The date by this machine's clock and time zone, as it is stored."""
    return date.today().isoformat()


def listed(samples: Mapping[int, Unit]) -> list[str]:
    """The ids of the left samples and of the right ones, as they are stored."""
    return [" ".join(str(n) for n in sorted(samples) if samples[n] == unit) for unit in UNITS]


class SubjectTable:
    """Who is enrolled. Call it within a transaction."""

    def __init__(self, db: apsw.Connection) -> None:
        self._db = db

    def find(self, name: str) -> StoredSubject | None:
        """The subject with that id, if there is one."""
        bucket = (bucket_of(name),)
        rows: Any = self._db.execute("SELECT * FROM names WHERE bucket = ?", bucket).fetchall()
        for row in rows:
            if row[3] == name:
                return _joined(row, self._row(row[1]))
        keys = {unsealed(row, "the id of a subject")[1] for row in rows}
        expected = self._db.execute("SELECT id FROM subjects WHERE bucket = ?", bucket)
        if keys != {key for (key,) in expected}:
            raise CorruptionError("the id of a subject is lost")
        return None

    def named(self, name: str) -> StoredSubject:
        """The subject with that id, who must be enrolled."""
        if subject := self.find(name):
            return subject
        raise UnknownSubjectError(f"No subject {name!r} is enrolled. `gallery list` shows who is.")

    def with_key(self, key: int) -> StoredSubject | None:
        """The subject with that key, or None if they have been removed."""
        name = self._db.execute("SELECT * FROM names WHERE subject = ?", (key,)).fetchone()
        row = self._row(key)
        return _joined(name, row) if name or row else None

    def keys(self) -> list[int]:
        """The keys that either table has, unchecked."""
        query = "SELECT id FROM subjects UNION SELECT subject FROM names WHERE subject IS NOT NULL"
        return [key for (key,) in self._db.execute(query)]

    def last_key(self) -> int:
        """The highest key of an enrolled subject, or 0."""
        return int(self._db.execute("SELECT ifnull(max(id), 0) FROM subjects").get)

    def keys_from(self, starts: Sequence[int]) -> list[int]:
        """The first enrolled subject's key at or after each of `starts`, each once, unchecked."""
        query = "SELECT id FROM subjects WHERE id >= ? ORDER BY id LIMIT 1"
        return sorted({key for start in starts for (key,) in self._db.execute(query, (start,))})

    def __iter__(self) -> Iterator[StoredSubject]:
        names = self._db.execute("SELECT * FROM names WHERE subject IS NOT NULL ORDER BY subject")
        rows = self._db.execute("SELECT * FROM subjects ORDER BY id")
        return (_joined(name, row) for name, row in zip_longest(names, rows))

    def add(self, name: str) -> StoredSubject:
        """Stores a new subject, with no samples yet."""
        subject = StoredSubject(self._append_name(None, name), name, int(time.time()), {}, today())
        self._db.execute("INSERT INTO subjects VALUES (?, ?, ?, ?, ?, ?, ?, ?)", _sealed(subject))
        return subject

    def rename(self, subject: StoredSubject, name: str) -> None:
        """Gives the subject another id, and erases the old one."""
        self._erase_name(subject.key)
        self._append_name(subject.key, name)
        self.update(replace(subject, name=name))

    def update(self, subject: StoredSubject) -> None:
        """Stores the subject's new list of samples. With none left, it erases the subject."""
        if subject.samples:
            self._db.execute(
                "REPLACE INTO subjects VALUES (?, ?, ?, ?, ?, ?, ?, ?)", _sealed(subject)
            )
        else:
            self._erase_name(subject.key)
            self._db.execute("DELETE FROM subjects WHERE id = ?", (subject.key,))

    def note_match(self, subject: StoredSubject) -> None:
        """Restarts the retention period of a subject who is as the file has them."""
        if subject.active < today():
            self.update(replace(subject, active=today()))

    def _row(self, key: int) -> Any:
        return self._db.execute("SELECT * FROM subjects WHERE id = ?", (key,)).fetchone()

    def _append_name(self, key: int | None, name: str) -> int:
        """Rows of `names` are never deleted, so the number of a new one can be a subject's key."""
        number = self._db.execute("SELECT ifnull(max(id), 0) + 1 FROM names").get
        row = sealed(number, key or number, bucket_of(name), name)
        self._db.execute("INSERT INTO names VALUES (?, ?, ?, ?, ?)", row)
        return int(number)

    def _erase_name(self, key: int) -> None:
        rows = self._db.execute("SELECT * FROM names WHERE subject = ?", (key,)).fetchall()
        number, owner, *_ = unsealed(rows[0] if rows else None, f"the id of subject number {key}")
        self._db.execute(
            """UPDATE names SET subject = NULL, bucket = NULL, name = NULL, checksum = NULL
            WHERE id = ?""",
            (number,),
        )
        if (owner, self._db.changes()) != (key, 1):
            raise CorruptionError(f"the id of subject number {key} is misfiled")


def _sealed(subject: StoredSubject) -> tuple[Any, ...]:
    days = subject.active, subject.until
    return sealed(
        subject.key, subject.enrolled, bucket_of(subject.name), *listed(subject.samples), *days
    )


def _joined(name_row: Sequence[Any] | None, row: Sequence[Any] | None) -> StoredSubject:
    """A subject from their rows of `names` and `subjects`, both checked."""
    _, owner, _, name = unsealed(name_row, "the id of a subject")
    key, enrolled, _, *lists, active, until = unsealed(row, "the list of a subject's samples")
    if owner != key:
        raise CorruptionError(f"subject number {min(key, owner)} is partly lost")
    samples = {int(n): unit for unit, ids in zip(UNITS, lists, strict=True) for n in ids.split()}
    return StoredSubject(key, name, enrolled, samples, active, until)
