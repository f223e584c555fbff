"""Checking a gallery, and copying it."""

import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from irisfuse.core.errors import GalleryError, ModelError, PluginError
from irisfuse.gallery import samples, subjects
from irisfuse.gallery.database import DamageError, explained, reading, reserve
from irisfuse.gallery.embedded_model import EmbeddedModel
from irisfuse.gallery.migrations import BLOCK_SAMPLES
from irisfuse.gallery.rules import read_rules

_MAX_PROBLEMS = 100
_FAULTS = {
    "SQLite reports: {}": "SELECT * FROM pragma_integrity_check WHERE integrity_check != 'ok'",
    "a row of {} refers to one that is lost": 'SELECT "table" FROM pragma_foreign_key_check',
    "subject number {} has no id": """SELECT id FROM subjects
        WHERE NOT EXISTS (SELECT 1 FROM names WHERE subject = subjects.id)""",
    "subject number {} has no samples": """SELECT id FROM subjects
        WHERE NOT EXISTS (SELECT 1 FROM samples WHERE subject = subjects.id)""",
    "two subjects have the id {!r}": """SELECT name FROM names WHERE name IS NOT NULL
        GROUP BY name HAVING count(*) > 1""",
    "searches miss sample {}": f"""SELECT min(id) FROM samples WHERE subject IS NOT NULL
        AND id / {BLOCK_SAMPLES} NOT IN (SELECT id FROM blocks) GROUP BY id / {BLOCK_SAMPLES}""",
    "sample {} belongs to nobody": """SELECT id FROM samples
        WHERE subject IS NULL AND template IS NOT NULL""",
}


@dataclass(frozen=True)
class CheckReport:
    """True in an `if` only for a sound gallery."""

    ok: bool
    subjects: int
    samples: int
    problems: tuple[str, ...]

    def __bool__(self) -> bool:
        return self.ok


def check(db: sqlite3.Connection, embedded: EmbeddedModel) -> CheckReport:
    """Reads everything and changes nothing."""
    problems: list[str] = []
    with reading(db):
        for message, query in _FAULTS.items():
            problems += [message.format(*row) for row in db.execute(query).fetchmany(_MAX_PROBLEMS)]
        try:
            read_rules(db)
            embedded.read(db)
        except (DamageError, ModelError, PluginError) as error:
            problems.append(str(error))
        people = sound = 0
        for (key,) in db.execute("SELECT subject FROM names WHERE subject IS NOT NULL"):
            people += 1
            owner = f"subject number {key}"
            try:
                owner = repr(subjects.name_of(db, key))
                sound += len(samples.of_subject(db, key))
            except DamageError as error:
                problems.append(f"{owner}: {error}")
    return CheckReport(not problems, people, sound, tuple(problems[:_MAX_PROBLEMS]))


def backup(db: sqlite3.Connection, target: Path) -> None:
    """Copies one state of the gallery to a new private file, whole or not at all."""
    try:
        reserve(target)
    except FileExistsError as error:
        raise GalleryError(f"{target}: already exists. Choose another name.") from error
    try:
        with explained(target), closing(sqlite3.connect(target.absolute())) as copy:
            db.backup(copy)
    except BaseException:
        target.unlink()
        raise
