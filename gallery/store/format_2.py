"""The migration from format 1 to format 2, which adds checksums, kept images and retention.

A checksum must not vouch for damage that format 1 can detect. A damaged sample, rule or log entry
gets a checksum that fails, and the rest of the gallery works on. Any other damage stops the
migration.

No row of `samples` is touched. The other tables are small, and are dropped and written anew:
secure_delete zeroes the whole of their old pages.
"""

from itertools import groupby

import apsw

from irisfuse.gallery.store.checksums import CorruptionError, bucket_of, checksum, sealed, wrapped
from irisfuse.gallery.store.tables import marks
from irisfuse.gallery.store.tables.blocks import BLOCK_SAMPLES, SPAN_SAMPLES
from irisfuse.gallery.store.tables.samples import COLUMNS, check_row, has_own_template, term_of
from irisfuse.gallery.store.tables.subjects import listed, today

_REWRITTEN = ("rules", "names", "duplicates", "log", "subjects")
_TABLES = (
    """CREATE TABLE {}.rules (
        fmr REAL NOT NULL, fpir REAL NOT NULL, policy TEXT NOT NULL, checksum INTEGER NOT NULL
    )""",
    """CREATE TABLE {}.subjects (
        id INTEGER PRIMARY KEY, enrolled INTEGER NOT NULL, bucket INTEGER NOT NULL,
        left_samples TEXT NOT NULL, right_samples TEXT NOT NULL, active TEXT NOT NULL, until TEXT,
        checksum INTEGER NOT NULL
    )""",
    "CREATE INDEX {}.subjects_by_bucket ON subjects (bucket)",
    """CREATE TABLE {}.names (
        id INTEGER PRIMARY KEY, subject INTEGER, bucket INTEGER, name TEXT, checksum INTEGER
    )""",
    "CREATE UNIQUE INDEX {}.names_by_subject ON names (subject) WHERE subject IS NOT NULL",
    "CREATE INDEX {}.names_by_bucket ON names (bucket) WHERE bucket IS NOT NULL",
    """CREATE TABLE {}.sample_checks (
        id INTEGER PRIMARY KEY, details INTEGER, term INTEGER, mark INTEGER, image INTEGER,
        checksum INTEGER
    )""",
    "CREATE TABLE {}.images (id INTEGER PRIMARY KEY, checksum INTEGER, png BLOB)",
    """CREATE TABLE {}.retention (
        id INTEGER PRIMARY KEY, keep_images INTEGER NOT NULL, keep_subjects INTEGER,
        keep_log INTEGER, checksum INTEGER NOT NULL
    )""",
    """CREATE TABLE {}.totals (
        id INTEGER PRIMARY KEY, samples INTEGER NOT NULL, left_terms INTEGER NOT NULL,
        right_terms INTEGER NOT NULL, checksum INTEGER NOT NULL
    )""",
    """CREATE TABLE {}.duplicates (
        sample INTEGER NOT NULL, earlier INTEGER NOT NULL, score REAL NOT NULL,
        checksum INTEGER NOT NULL, PRIMARY KEY (sample, earlier)
    ) WITHOUT ROWID""",
    "CREATE INDEX {}.duplicates_by_earlier ON duplicates (earlier)",
    """CREATE TABLE {}.inflation (
        state INTEGER NOT NULL, proven REAL NOT NULL, suspected REAL NOT NULL,
        pairs INTEGER NOT NULL, checksum INTEGER NOT NULL
    )""",
    """CREATE TABLE {}.removed (
        id INTEGER PRIMARY KEY, marks BLOB NOT NULL, checksum INTEGER NOT NULL
    )""",
    """CREATE TABLE {}.attempts (
        kind TEXT NOT NULL, key INTEGER NOT NULL, failures REAL NOT NULL, time REAL NOT NULL,
        checksum INTEGER NOT NULL, PRIMARY KEY (kind, key)
    ) WITHOUT ROWID""",
    "CREATE INDEX {}.attempts_by_time ON attempts (time)",
    """CREATE TABLE {}.log (
        id INTEGER PRIMARY KEY, time INTEGER NOT NULL, event TEXT NOT NULL, subject INTEGER,
        detail TEXT NOT NULL, actor TEXT, checksum INTEGER NOT NULL
    )""",
)
_FAULTS = {
    "a row of {} refers to one that is lost": 'SELECT "table" FROM pragma_foreign_key_check',
    "subject number {} has no id": """SELECT id FROM subjects
        WHERE NOT EXISTS (SELECT 1 FROM names WHERE subject = subjects.id)""",
    "subject number {} has no samples": """SELECT id FROM subjects
        WHERE NOT EXISTS (SELECT 1 FROM samples WHERE subject = subjects.id)""",
    "subject number {} has no time": "SELECT id FROM subjects WHERE typeof(enrolled) != 'integer'",
    "two subjects have the id {!r}": """SELECT name FROM names WHERE name IS NOT NULL
        GROUP BY name HAVING count(*) > 1""",
    "searches miss sample {}": f"""SELECT min(id) FROM samples WHERE subject IS NOT NULL
        AND id / {BLOCK_SAMPLES} NOT IN (SELECT id FROM blocks) GROUP BY id / {BLOCK_SAMPLES}""",
    "sample {} belongs to nobody, or to neither eye": """SELECT id FROM samples
        WHERE subject IS NULL AND template IS NOT NULL
        OR subject IS NOT NULL AND ifnull(unit, '') NOT IN ('left', 'right')""",
}
_FAILING = -1  # no CRC is negative


def add_checksums(db: apsw.Connection, schema: str) -> None:
    """Puts the tables of format 2 in `schema`, filled from those of format 1."""
    _require_sound(db)
    for table in _REWRITTEN:
        db.execute(f"CREATE TEMP TABLE old_{table} AS SELECT * FROM main.{table}")
        if schema == "main":
            db.execute(f"DROP TABLE main.{table}")
    for statement in _TABLES:
        db.execute(statement.format(schema))
    for fill in (_fill_rules, _fill_subjects, _fill_checks, _fill_log):
        fill(db)
    pairs = db.execute("SELECT sample, earlier, CAST(score AS REAL) FROM old_duplicates")
    db.executemany("INSERT INTO duplicates VALUES (?, ?, ?, ?)", (sealed(*row) for row in pairs))
    db.execute("INSERT INTO retention VALUES (?, ?, ?, ?, ?)", sealed(1, 0, None, None))
    empty = (sealed(number, b"") for number in range(marks.ROWS))
    db.executemany("INSERT INTO removed VALUES (?, ?, ?)", empty)
    for table in _REWRITTEN:
        db.execute(f"DROP TABLE temp.old_{table}")


def _require_sound(db: apsw.Connection) -> None:
    if (report := db.execute("PRAGMA main.integrity_check(1)").fetchall()) != [("ok",)]:
        raise CorruptionError(f"SQLite reports: {report[0][0]}")
    for message, query in _FAULTS.items():
        if found := db.execute(f"{query} LIMIT 1").fetchall():
            raise CorruptionError(message.format(*found[0]))
    rows = db.execute("SELECT subject, bucket, name FROM names WHERE subject IS NOT NULL")
    for key, bucket, name in rows.fetchall():
        if not isinstance(name, str) or bucket_of(name) != bucket:
            raise CorruptionError(f"the id of subject number {key} has changed")


def _fill_rules(db: apsw.Connection) -> None:
    """Format 1 has no checksum of the rules, but it logged them whenever they were set."""
    logged = db.execute(
        """SELECT CAST(detail AS BLOB) FROM old_log WHERE event IN ('init', 'set')
        ORDER BY id DESC LIMIT 1"""
    ).fetchall()
    for row in db.execute("SELECT fmr, fpir, policy FROM old_rules").fetchall():
        sound = logged in ([], [("fmr={!r} fpir={!r} policy={!r}".format(*row).encode(),)])
        db.execute(
            "INSERT INTO rules VALUES (?, ?, ?, ?)", (*row, checksum(*row) if sound else _FAILING)
        )


def _fill_subjects(db: apsw.Connection) -> None:
    """Format 1 may not show when somebody last matched, so everybody counts as active today."""
    names = db.execute("SELECT id, subject, bucket, name FROM old_names ORDER BY id")
    db.executemany(
        "INSERT INTO names VALUES (?, ?, ?, ?, ?)",
        (sealed(*row) if row[1] is not None else (row[0], *[None] * 4) for row in names),
    )
    rows = db.execute(
        """SELECT old.id, old.enrolled, bucket, samples.id, unit FROM old_subjects old
        CROSS JOIN names ON names.subject = old.id CROSS JOIN samples ON samples.subject = old.id
        ORDER BY old.rowid"""
    )
    db.executemany(
        "INSERT INTO subjects VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        (
            sealed(*subject, *listed({row[3]: row[4] for row in own}), today(), None)
            for subject, own in groupby(rows, key=lambda row: tuple(row[:3]))
        ),
    )


def _fill_checks(db: apsw.Connection) -> None:
    """A damaged template adds nothing to its total, so searches fail until it is removed."""
    rows = db.execute(f"SELECT {COLUMNS} FROM samples ORDER BY id")
    for span, own in groupby(rows, key=lambda row: row[0] // SPAN_SAMPLES):
        count, terms = 0, {"left": 0, "right": 0}
        for row in own:
            number, key, unit, *_ = row
            check = (number, *[None] * 5)
            if key is not None:
                term = term_of(key, row[-1]) if has_own_template(row) else 0
                check = check_row(row, term, None)
                count += 1
                terms[unit] += term
            db.execute("INSERT INTO sample_checks VALUES (?, ?, ?, ?, ?, ?)", check)
        total = sealed(span, count, *map(wrapped, terms.values()))
        db.execute("INSERT INTO totals VALUES (?, ?, ?, ?, ?)", total)


def _fill_log(db: apsw.Connection) -> None:
    rows = db.execute(
        """SELECT id, CAST(time AS INTEGER), CAST(event AS BLOB), CAST(subject AS INTEGER),
        CAST(detail AS BLOB), typeof(time) = 'integer' FROM old_log ORDER BY id"""
    )
    db.executemany(
        "INSERT INTO log VALUES (?, ?, CAST(? AS TEXT), ?, CAST(? AS TEXT), ?, ?)",
        (
            sealed(*row, None) if timed and (row[2] + row[4]).isascii() else (*row, None, _FAILING)
            for *row, timed in rows
        ),
    )
