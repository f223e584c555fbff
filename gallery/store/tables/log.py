"""The table of changes and decisions. It holds no subject's id, file name, image or template."""

import time
from collections.abc import Iterator
from typing import Any, NamedTuple

import apsw

from irisfuse.gallery.store.checksums import CorruptionError, checksum

_COLUMNS = """id, time, CAST(event AS BLOB), subject, CAST(detail AS BLOB), CAST(actor AS BLOB),
    checksum"""
_NEWEST_FIRST = f"SELECT {_COLUMNS} FROM log ORDER BY id DESC"
_CHANGED = "an entry of its log has changed (`--prune 0` clears the log)"


class StoredEvent(NamedTuple):
    """One row of the log."""

    time: int
    event: str
    key: int | None
    detail: str
    actor: str | None
    """None in an entry that was made in format 1."""


class LogTable:
    """What happened to the gallery, when, and by whom. Call it within a transaction."""

    def __init__(self, db: apsw.Connection, actor: str) -> None:
        self._db, self._actor = db, actor

    def add(self, event: str, key: int | None = None, detail: str = "") -> None:
        """Adds an entry, about the subject with that key or about nobody."""
        number = self._db.execute("SELECT ifnull(max(id), 0) + 1 FROM log").get
        now = int(time.time())
        crc = checksum(number, now, event.encode(), key, detail.encode(), self._actor.encode())
        self._db.execute(
            "INSERT INTO log VALUES (?, ?, ?, ?, ?, ?, ?)",
            (number, now, event, key, detail, self._actor, crc),
        )

    def newest_first(self) -> Iterator[StoredEvent]:
        """The entries, each checked. Whoever reads them all is also sure that none is lost."""
        for *row, stored in self._db.execute(_NEWEST_FIRST):
            if checksum(*row) != stored:
                raise CorruptionError(_CHANGED)
            yield StoredEvent(
                row[1], row[2].decode(), row[3], row[4].decode(), row[5] and row[5].decode()
            )
        self._require_whole()

    def hand_over(self, key: int, heir: int) -> None:
        """Makes the entries about one subject into entries about another."""
        rows: Any = self._db.execute(f"SELECT {_COLUMNS} FROM log WHERE subject = ?", (key,))
        for *row, stored in rows.fetchall():
            if checksum(*row) != stored:
                raise CorruptionError(_CHANGED)
            crc = checksum(*row[:3], heir, *row[4:])
            self._db.execute(
                "UPDATE log SET subject = ?, checksum = ? WHERE id = ?", (heir, crc, row[0])
            )

    def count_before(self, seconds: float) -> int:
        """How many entries are older."""
        return sum(event.time < seconds for event in self.newest_first())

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
