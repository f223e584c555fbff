"""Stored templates, one a sample."""

import sqlite3
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from irisfuse.core.matching.bank import Bank
from irisfuse.core.model import Model
from irisfuse.core.values import UNITS, Unit
from irisfuse.gallery import times
from irisfuse.gallery.database import DamageError

_SELECT = (
    "SELECT id, subject, unit, enrolled, visible, image_digest, template, checksum FROM samples"
)


@dataclass(frozen=True)
class Sample:
    """One enrolled image, of which only the template is kept."""

    id: int
    subject: int
    unit: Unit
    enrolled: int
    visible: float
    image_digest: bytes
    """Tells that an image is enrolled already."""
    template: bytes


def checksum(subject: int, unit: Unit, template: bytes) -> int:
    """Ties a template to its owner, so that no damage can turn into a match."""
    return zlib.crc32(template, zlib.crc32(f"{subject} {unit}".encode()))


def add(
    db: sqlite3.Connection,
    subject: int,
    unit: Unit,
    visible: float,
    image_digest: bytes,
    template: bytes,
) -> int:
    """Stores a sample and returns its id."""
    crc = checksum(subject, unit, template)
    row = (subject, unit, times.now(), visible, image_digest, crc, template)
    return db.execute("INSERT INTO samples VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", row).lastrowid or 0


def erase(db: sqlite3.Connection, ids: Iterable[int]) -> None:
    """Overwrites samples where they lie."""
    db.executemany(
        """UPDATE samples SET subject = NULL, unit = NULL, enrolled = NULL, visible = NULL,
        image_digest = NULL, checksum = NULL, template = NULL WHERE id = ?""",
        [(sample,) for sample in ids],
    )


def ids_of(db: sqlite3.Connection, subject: int) -> dict[int, Unit]:
    """The subject's sample ids with their units, even if the templates are damaged."""
    return dict(db.execute("SELECT id, unit FROM samples WHERE subject = ?", (subject,)))


def of_subject(db: sqlite3.Connection, subject: int | None) -> list[Sample]:
    """The subject's samples, left ones first."""
    return _checked(db.execute(f"{_SELECT} WHERE subject = ? ORDER BY unit, id", (subject,)))


def banks(model: Model, stored: Sequence[Sample]) -> dict[Unit, Bank]:
    """The samples of each unit that has any, in their order."""
    templates = {unit: [s.template for s in stored if s.unit == unit] for unit in UNITS}
    return {
        unit: bank(model, unit, b"".join(own), len(own)) for unit, own in templates.items() if own
    }


def bank(model: Model, unit: Unit, templates: bytes, count: int) -> Bank:
    """`count` stored templates, end to end, laid out for the kernel."""
    record = _record_type(model, unit)
    if len(templates) != count * record.itemsize:
        raise DamageError("a template has the wrong size")
    return Bank.from_records(np.frombuffer(templates, record), model.pipeline.scorers)


@lru_cache(maxsize=4)
def _record_type(model: Model, unit: Unit) -> np.dtype[np.void]:
    return model.pipeline.reference(model.pipeline.canary, unit).record_type


def _checked(rows: sqlite3.Cursor) -> list[Sample]:
    found = []
    for *fields, stored in rows:
        sample = Sample(*fields)
        well_formed = isinstance(sample.template, bytes) and isinstance(sample.visible, int | float)
        if not well_formed or checksum(sample.subject, sample.unit, sample.template) != stored:
            raise DamageError(f"sample {sample.id} has changed since it was enrolled")
        found.append(sample)
    return found
