"""The table of failed attempts. It knows an enrolled subject by their key, and holds no id."""

import hashlib
from typing import Literal, NamedTuple

import apsw

from irisfuse.gallery.store.checksums import sealed, unsealed

Tally = tuple[Literal["subject", "unknown", "token"], int]
"""Whose failures a row counts: a subject's key, or the digest of another id or a token's name."""

_WHAT = "a count of failed attempts (the service's `DELETE /attempts` clears them)"


class Failures(NamedTuple):
    """How many attempts have failed, and when the last one did."""

    number: float = 0.0
    time: float = 0.0


def digest_of(name: str) -> int:
    """What stands for a name that is not a subject's id."""
    return int.from_bytes(hashlib.sha256(name.encode()).digest()[:4])


class AttemptTable:
    """The failures that limit further attempts. Call it within a transaction."""

    def __init__(self, db: apsw.Connection) -> None:
        self._db = db

    def get(self, tally: Tally) -> Failures:
        """The failures that are counted there, which may be none."""
        query = "SELECT * FROM attempts WHERE kind = ? AND key = ?"
        row = self._db.execute(query, tally).fetchone()
        return Failures(*unsealed(row, _WHAT)[2:]) if row else Failures()

    def put(self, tally: Tally, failures: Failures) -> None:
        """Replaces the count."""
        row = sealed(*tally, *map(float, failures))
        self._db.execute("REPLACE INTO attempts VALUES (?, ?, ?, ?, ?)", row)

    def delete(self, tally: Tally) -> None:
        """Forgets one count."""
        self._db.execute("DELETE FROM attempts WHERE kind = ? AND key = ?", tally)

    def delete_before(self, seconds: float) -> None:
        """Forgets the counts whose last failure is older."""
        self._db.execute("DELETE FROM attempts WHERE time < ?", (seconds,))

    def clear(self) -> None:
        """Forgets every count, even a damaged one."""
        self._db.execute("DELETE FROM attempts")

    def check(self) -> None:
        """Tests every row's checksum."""
        for row in self._db.execute("SELECT * FROM attempts"):
            unsealed(row, _WHAT)
