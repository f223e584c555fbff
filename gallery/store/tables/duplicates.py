"""The table of samples that were stored although they match another subject's."""

from typing import NamedTuple

import apsw

from irisfuse.gallery.store.checksums import CorruptionError, sealed, unsealed


class SharedEye(NamedTuple):
    """Two samples of different subjects that matched. Erasing either deletes the row."""

    sample: int
    earlier: int
    score: float
    keys: tuple[int, int]
    """The subject of the earlier sample, then that of the later."""


class DuplicateTable:
    """Matches between subjects, from enrolments and merges. Call it within a transaction."""

    def __init__(self, db: apsw.Connection) -> None:
        self._db = db

    def add(self, sample: int, earlier: int, score: float) -> None:
        """Notes that `sample` matches an `earlier` one."""
        self._db.execute(
            "REPLACE INTO duplicates VALUES (?, ?, ?, ?)", sealed(sample, earlier, float(score))
        )

    def delete(self, pair: SharedEye) -> None:
        """Forgets a pair."""
        self._db.execute("DELETE FROM duplicates WHERE sample = ? AND earlier = ?", pair[:2])

    def all(self) -> list[SharedEye]:
        """Every pair of samples, the most alike first."""
        rows = self._db.execute(
            """SELECT *, (SELECT subject FROM samples WHERE id = earlier),
            (SELECT subject FROM samples WHERE id = sample) FROM duplicates"""
        ).fetchall()
        pairs = [
            SharedEye._make([*unsealed(row[:4], "a pair of duplicates"), row[4:]]) for row in rows
        ]
        # The index is a second copy of the pairs, which shows up a lost row.
        indexed = self._db.execute(
            "SELECT sample, earlier FROM duplicates INDEXED BY duplicates_by_earlier"
        ).fetchall()
        if len(indexed) != len(pairs) or set(indexed) != {pair[:2] for pair in pairs}:
            raise CorruptionError("a pair of duplicates is lost")
        return sorted(pairs, key=lambda pair: -pair.score)
