"""The table of templates, one a sample, and the table that checks it."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import apsw
import numpy as np

from irisfuse.core.values import Unit
from irisfuse.gallery.store.checksums import (
    CorruptionError,
    checksum,
    sealed,
    search_terms,
    template_checksum,
    unsealed,
)
from irisfuse.gallery.store.tables.blocks import BlockTable
from irisfuse.gallery.store.tables.removed import RemovedImages, mark_of
from irisfuse.gallery.store.tables.subjects import StoredSubject

COLUMNS = "id, subject, unit, enrolled, visible, image_digest, checksum, template"


class SampleContent(NamedTuple):
    """What is stored of an image."""

    unit: Unit
    visible: float
    image_digest: bytes
    template: bytes


@dataclass(frozen=True)
class StoredSample:
    """One enrolled image, of which only the template is kept."""

    id: int
    subject: int
    unit: Unit
    enrolled: int
    visible: float
    image_digest: bytes
    """Tells that an image is enrolled already."""
    template: bytes


class StoredTemplate(NamedTuple):
    """As much of a sample as a comparison needs."""

    id: int
    subject: int
    unit: Unit
    template: bytes


def has_own_template(row: Sequence[Any]) -> bool:
    """Whether a row of `COLUMNS` is well formed, and its template fits its checksum."""
    _, key, unit, *values, stored, template = row
    return [*map(type, values), type(template)] == [int, float, bytes, bytes] and template_checksum(
        key, unit, template
    ) == stored


def term_of(key: int, template: bytes) -> int:
    """What one template adds to the total that a search checks."""
    return int(search_terms(np.array([key], np.int64), template)[0])


def check_row(row: Sequence[Any], term: int) -> tuple[Any, ...]:
    """The row of `sample_checks` for a row of `COLUMNS`.

    It holds all that an erasure needs, so that a sample can be erased even if it is damaged.
    """
    digest = row[5] if isinstance(row[5], bytes) else b""
    return sealed(row[0], checksum(*row[:-1]), term, mark_of(digest))


class SampleTable:
    """The enrolled templates. Call it within a transaction."""

    def __init__(self, db: apsw.Connection) -> None:
        self._db = db

    def of(self, subject: StoredSubject | None) -> list[StoredSample]:
        """All the subject's samples, checked, the left ones first."""
        if subject is None:
            return []
        rows: Any = self._db.execute(
            f"""SELECT {COLUMNS}, (SELECT details FROM sample_checks WHERE id = samples.id)
            FROM samples WHERE subject = ? ORDER BY unit, id""",
            (subject.key,),
        ).fetchall()
        for *row, details in rows:
            if checksum(*row[:-1]) != details or not has_own_template(row):
                raise CorruptionError(f"sample {row[0]} has changed since it was enrolled")
        if len(rows) != len(subject.samples) or {row[0]: row[2] for row in rows} != subject.samples:
            raise CorruptionError(f"a sample of subject number {subject.key} is lost")
        return [StoredSample(*(row[:6] + row[7:8])) for row in rows]

    def templates_of(self, keys: Iterable[int]) -> list[StoredTemplate]:
        """All the templates of a shortlist of subjects, checked. For many, it beats `of`."""
        among = f"({', '.join(str(int(key)) for key in keys)})"
        rows: Any = self._db.execute(
            f"SELECT id, subject, unit, template, checksum FROM samples WHERE subject IN {among}"
        ).fetchall()
        for number, key, unit, template, stored in rows:
            if not isinstance(template, bytes) or template_checksum(key, unit, template) != stored:
                raise CorruptionError(f"sample {number} has changed since it was enrolled")
        listed = self._db.execute(
            f"SELECT group_concat(left_samples || ' ' || right_samples, ' ') FROM subjects "
            f"WHERE id IN {among}"
        ).get
        if sorted((listed or "").split()) != sorted(str(row[0]) for row in rows):
            raise CorruptionError("a sample is lost")
        return [StoredTemplate._make(row[:4]) for row in rows]

    def add(self, key: int, content: SampleContent) -> int:
        """Appends a sample and returns its id. The caller lists it with its subject."""
        unit, visible, digest, template = content
        number = self._db.execute("SELECT ifnull(max(id), 0) + 1 FROM samples").get
        crc, term = template_checksum(key, unit, template), term_of(key, template)
        row = (number, key, unit, int(time.time()), float(visible), digest, crc, template)
        self._db.execute("INSERT INTO samples VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)
        self._db.execute("INSERT INTO sample_checks VALUES (?, ?, ?, ?, ?)", check_row(row, term))
        BlockTable(self._db).count_in(number, unit, term, 1)
        return int(number)

    def erase(self, subject: StoredSubject, ids: Iterable[int]) -> None:
        """Overwrites some of the subject's samples where they lie, and notes their images."""
        try:
            self.of(subject)
        except CorruptionError:
            # A damaged template can go, unless the damage hides where its bytes are.
            if self._db.execute("PRAGMA quick_check(1)").fetchall() != [("ok",)]:
                raise
        for number in ids:
            term, mark = self.term_and_mark(number)
            self._db.execute(
                """UPDATE samples SET subject = NULL, unit = NULL, enrolled = NULL, visible = NULL,
                image_digest = NULL, checksum = NULL, template = NULL
                WHERE id = ? AND subject = ?""",
                (number, subject.key),
            )
            if self._db.changes() != 1:
                raise CorruptionError(f"sample {number} is lost")
            self._db.execute(
                """UPDATE sample_checks SET details = NULL, term = NULL, mark = NULL,
                checksum = NULL WHERE id = ?""",
                (number,),
            )
            BlockTable(self._db).count_in(number, subject.samples[number], term, -1)
            RemovedImages(self._db).add(mark)

    def term_and_mark(self, number: int) -> tuple[int, int]:
        """A sample's share in the total that a search checks, and its image's mark."""
        row = self._db.execute("SELECT * FROM sample_checks WHERE id = ?", (number,)).fetchone()
        _, _, term, mark = unsealed(row, f"the checksum of sample {number}")
        return term, mark

    def count_rows(self) -> int:
        """How many rows are not wholly erased, whoever lists them."""
        query = "SELECT count(*) FROM samples WHERE coalesce(subject, unit, template) IS NOT NULL"
        return int(self._db.execute(query).get)
