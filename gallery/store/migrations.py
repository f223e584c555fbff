"""The file format, as numbered migrations. A released one is never edited: append the next.

`names`, `samples`, `sample_checks` and `images` only grow at their ends, and a row of theirs is
erased by setting it to NULL. Deleting a row, growing one or indexing its content would make SQLite
move rows between pages, and even with secure_delete a moved row can leave a copy that no deletion
reaches.
"""

from collections.abc import Callable
from contextlib import closing
from functools import cache
from typing import Any

import apsw

from irisfuse.core.writing import GALLERY_MARK
from irisfuse.gallery.store.format_2 import add_checksums

APPLICATION_ID = int.from_bytes(GALLERY_MARK)

_CREATE = (
    "CREATE TABLE model (digest BLOB NOT NULL, content BLOB NOT NULL)",
    "CREATE TABLE rules (fmr REAL NOT NULL, fpir REAL NOT NULL, policy TEXT NOT NULL)",
    "CREATE TABLE subjects (id INTEGER PRIMARY KEY AUTOINCREMENT, enrolled INTEGER NOT NULL)",
    """CREATE TABLE names (
        id INTEGER PRIMARY KEY, subject INTEGER REFERENCES subjects, bucket INTEGER, name TEXT
    )""",
    "CREATE UNIQUE INDEX names_by_subject ON names (subject) WHERE subject IS NOT NULL",
    "CREATE INDEX names_by_bucket ON names (bucket) WHERE bucket IS NOT NULL",
    """CREATE TABLE samples (
        id INTEGER PRIMARY KEY, subject INTEGER REFERENCES subjects,
        unit TEXT CHECK (unit IN ('left', 'right')), enrolled INTEGER, visible REAL,
        image_digest BLOB, checksum INTEGER, template BLOB
    )""",
    "CREATE INDEX samples_by_subject ON samples (subject, unit) WHERE subject IS NOT NULL",
    "CREATE TABLE blocks (id INTEGER PRIMARY KEY, stamp INTEGER NOT NULL)",
    """CREATE TRIGGER sample_added AFTER INSERT ON samples BEGIN
        REPLACE INTO blocks VALUES (new.id / 8192, random());
    END""",
    """CREATE TRIGGER sample_erased AFTER UPDATE ON samples BEGIN
        REPLACE INTO blocks VALUES (new.id / 8192, random());
        DELETE FROM duplicates WHERE sample = new.id OR earlier = new.id;
    END""",
    """CREATE TABLE duplicates (
        sample INTEGER NOT NULL REFERENCES samples, earlier INTEGER NOT NULL REFERENCES samples,
        score REAL NOT NULL, PRIMARY KEY (sample, earlier)
    ) WITHOUT ROWID""",
    "CREATE INDEX duplicates_by_earlier ON duplicates (earlier)",
    """CREATE TABLE log (
        id INTEGER PRIMARY KEY, time INTEGER NOT NULL, event TEXT NOT NULL, subject INTEGER,
        detail TEXT NOT NULL
    )""",
)


def _create(db: apsw.Connection, schema: str) -> None:
    for statement in _CREATE:
        db.execute(statement)


MIGRATIONS: tuple[Callable[[apsw.Connection, str], None], ...] = (_create, add_checksums)
"""The steps to format 1, to format 2, and so on. Each puts its tables in the schema it is given."""


def version_of(db: apsw.Connection) -> int:
    """The format version of the file; 0 for an empty one."""
    return int(db.execute("PRAGMA user_version").get)


def migrate(db: apsw.Connection, target: int | None = None) -> None:
    """Brings the file to `target`, or the newest version, within the caller's transaction."""
    for number in range(version_of(db), len(MIGRATIONS) if target is None else target):
        MIGRATIONS[number](db, "main")
        db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        db.execute(f"PRAGMA user_version = {number + 1}")


def migrate_in_memory(db: apsw.Connection) -> None:
    """Makes an older file read like the newest, until the caller's transaction ends.

    The file is not written. The new tables are temporary ones, which hide those of the same name.
    """
    for step in MIGRATIONS[version_of(db) :]:
        step(db, "temp")


def has_own_schema(db: apsw.Connection, version: int) -> bool:
    """Whether the file has the tables of its version and no others, each on a page of its own."""
    entries, roots = _schema(db)
    return entries == _expected_schema(version) and len(set(roots)) == len(roots)


def _schema(db: apsw.Connection) -> tuple[set[bytes], list[int]]:
    rows: Any = db.execute(
        """SELECT CAST(type || name || tbl_name || sql AS BLOB), rootpage FROM sqlite_master
        WHERE name NOT GLOB 'sqlite_stat*'"""
    ).fetchall()
    return {entry for entry, _ in rows}, [root for _, root in rows if root]


@cache
def _expected_schema(version: int) -> set[bytes]:
    with closing(apsw.Connection(":memory:")) as db:
        migrate(db, version)
        return _schema(db)[0]
