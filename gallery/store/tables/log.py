"""The table of changes and decisions. It holds no id, file name, image or template."""

import time
from collections.abc import Iterator
from typing import NamedTuple

import apsw

from irisfuse.gallery.store.checksums import CorruptionError, checksum

_NEWEST_FIRST = """SELECT id, time, CAST(event AS BLOB), subject, CAST(detail AS BLOB), checksum
    FROM log ORDER BY id DESC"""


class StoredEvent(NamedTuple):
    """One row of the log."""

    time: int
    event: str
    key: int | None
    detail: str


class LogTable:
    """What happened to the gallery, and when. Call it within a transaction."""

    def __init__(self, db: apsw.Connection) -> None:
        self._db = db

    def add(self, event: str, key: int | None = None, detail: str = "") -> None:
        """Adds an entry, about the subject with that key or about nobody."""
        number = self._db.execute("SELECT ifnull(max(id), 0) + 1 FROM log").get
        now = int(time.time())
        crc = checksum(number, now, event.encode(), key, detail.encode())
        self._db.execute(
            "INSERT INTO log VALUES (?, ?, ?, ?, ?, ?)", (number, now, event, key, detail, crc)
        )

    def newest_first(self) -> Iterator[StoredEvent]:
        """The entries, each checked. Whoever reads them all is also sure that none is lost."""
        for *row, stored in self._db.execute(_NEWEST_FIRST):
            if checksum(*row) != stored:
                raise CorruptionError(
                    "an entry of its log has changed (`--prune 0` clears the log)"
                )
            yield StoredEvent(row[1], row[2].decode(), row[3], row[4].decode())
        self._require_whole()

    def delete_before(self, seconds: float) -> int:
        """Deletes the older entries and returns their number.

        A damaged entry counts as being as old as the next sound one, or as made just now.
        """
        old, kept, made = [], 0, int(time.time())
        for *row, stored in self._db.execute(_NEWEST_FIRST):
            made = row[1] if checksum(*row) == stored else made
            if made < seconds:
                old.append((row[0],))
            else:
                kept += 1
        if kept:
            self._require_whole()
            self._db.executemany("DELETE FROM log WHERE id = ?", old)
        else:
            self._db.execute("DELETE FROM log")  # this reaches rows that damage has put astray
        return len(old)

    def _require_whole(self) -> None:
        if self._db.execute("PRAGMA main.quick_check(log)").fetchall() != [("ok",)]:
            raise CorruptionError("entries of its log may be lost")
