"""The record of changes and decisions. It holds no id, file name, image or template."""

import sqlite3
from dataclasses import dataclass
from datetime import datetime

from irisfuse.gallery import times


@dataclass(frozen=True)
class LogEntry:
    """One event."""

    time: str
    event: str
    subject: str | None
    """None if the event concerns nobody, or somebody who has been removed."""
    key: int | None
    """The subject's number, which outlasts a removal and then names nobody."""
    detail: str


def record(db: sqlite3.Connection, event: str, key: int | None = None, detail: str = "") -> None:
    """Adds an entry."""
    db.execute("INSERT INTO log VALUES (NULL, ?, ?, ?, ?)", (times.now(), event, key, detail))


def entries(db: sqlite3.Connection, key: int | None, last: int | None) -> list[LogEntry]:
    """The `last` entries or all, of one subject or of everybody, oldest first."""
    rows = db.execute(
        """SELECT time, CAST(event AS TEXT), CAST(name AS TEXT), CAST(log.subject AS INTEGER),
        CAST(detail AS TEXT) FROM log LEFT JOIN names ON names.subject = log.subject
        WHERE :key IS NULL OR log.subject = :key ORDER BY log.id DESC LIMIT :last""",
        {"key": key, "last": -1 if last is None else min(max(last, 0), 2**62)},
    ).fetchall()
    return [LogEntry(times.shown(time), *rest) for time, *rest in reversed(rows)]


def prune(db: sqlite3.Connection, before: datetime) -> int:
    """Deletes the older entries, says so in a new one, and returns how many went."""
    count = db.execute("DELETE FROM log WHERE time < ?", (before.timestamp(),)).rowcount
    record(db, "prune", detail=f"entries deleted: {count}")
    return count
