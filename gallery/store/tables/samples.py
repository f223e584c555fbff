"""The table of templates, one a sample, and the table that checks it."""

import time
from collections.abc import Iterable, Mapping, Sequence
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
from irisfuse.gallery.store.tables.images import ImageTable
from irisfuse.gallery.store.tables.marks import image_mark
from irisfuse.gallery.store.tables.subjects import StoredSubject

COLUMNS = "id, subject, unit, enrolled, visible, image_digest, checksum, template"


class SampleContent(NamedTuple):
    """What is stored of an image."""

    unit: Unit
    visible: float
    image_digest: bytes
    template: bytes
    image: bytes | None = None
    """A PNG file, if the gallery keeps images."""
    enrolled: int | None = None
    """The time of a sample that is not new."""


@dataclass(frozen=True)
class StoredSample:
    """The template of one enrolled image, with what is known of that image."""

    id: int
    subject: int
    unit: Unit
    enrolled: int
    visible: float
    image_digest: bytes
    """Tells that an image is enrolled already."""
    template: bytes

    def content(self, image: bytes | None) -> SampleContent:
        """What to store of it for another subject, or in another gallery."""
        return SampleContent(
            self.unit, self.visible, self.image_digest, self.template, image, self.enrolled
        )


class SampleCheck(NamedTuple):
    """All that an erasure needs to know of a sample."""

    term: int
    """Its share in the total that a search checks."""
    mark: int
    image: int | None
    """The row of its kept image."""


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


def check_row(row: Sequence[Any], term: int, image: int | None) -> tuple[Any, ...]:
    """The row of `sample_checks` for a row of `COLUMNS`.

    It holds all that an erasure needs, so that a sample can be erased even if it is damaged.
    """
    digest = row[5] if isinstance(row[5], bytes) else b""
    return sealed(row[0], checksum(*row[:-1]), term, image_mark(digest), image)


class SampleTable:
    """The enrolled templates. Call it within a transaction."""

    def __init__(self, db: apsw.Connection) -> None:
        self._db, self._images, self._blocks = db, ImageTable(db), BlockTable(db)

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
        number = self.last_id() + 1
        self._append(number, key, content, self._images.add(content.image))
        return number

    def rewrite(self, contents: Mapping[int, SampleContent], keep_images: bool) -> int:
        """Gives each sample, by its id, a new template and visible share. Returns their number.

        A row that grew would move, so the tables are dropped, which zeroes them, and written anew.
        The caller has checked every sample in this transaction.
        """
        rows: Any = self._db.execute(
            "SELECT id, subject, enrolled, image_digest FROM samples ORDER BY id"
        ).fetchall()
        images = {row[0]: self.check_of(row[0]).image for row in rows if row[1] is not None}
        for table in ("samples", "sample_checks"):
            query = "SELECT sql FROM sqlite_master WHERE tbl_name = ? ORDER BY type != 'table'"
            statements: Any = self._db.execute(query, (table,)).fetchall()
            self._db.execute(f"DROP TABLE {table}")
            for (statement,) in statements:
                self._db.execute(statement)
        self._blocks.count_afresh()
        for number, key, enrolled, digest in rows:
            if key is None:
                self._db.execute("INSERT INTO samples (id) VALUES (?)", (number,))
                self._db.execute("INSERT INTO sample_checks (id) VALUES (?)", (number,))
            elif content := contents.get(number):
                image = self._images.add(content.image if keep_images else None) or images[number]
                old = content._replace(image_digest=digest, enrolled=enrolled)
                self._append(number, key, old, image)
            else:
                raise CorruptionError(f"sample {number} belongs to nobody")
        return len(images)

    def erase(self, subject: StoredSubject, ids: Iterable[int]) -> None:
        """Overwrites some of the subject's samples and their kept images where they lie."""
        try:
            self.of(subject)
        except CorruptionError:
            # A damaged template can go, unless the damage hides where its bytes are.
            if self._db.execute("PRAGMA quick_check(1)").fetchall() != [("ok",)]:
                raise
        for number in ids:
            term, _, image = self.check_of(number)
            self._images.erase(image)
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
                image = NULL, checksum = NULL WHERE id = ?""",
                (number,),
            )
            self._blocks.count_in(number, subject.samples[number], term, -1)

    def check_of(self, number: int) -> SampleCheck:
        """A sample's row of `sample_checks`, checked."""
        row = self._db.execute("SELECT * FROM sample_checks WHERE id = ?", (number,)).fetchone()
        return SampleCheck._make(unsealed(row, f"the checksum of sample {number}")[2:])

    def image_of(self, number: int) -> bytes | None:
        """The PNG file that is kept of a sample, if any."""
        return self._images.get(self.check_of(number).image)

    def last_id(self) -> int:
        """The id of the newest sample, erased or not. Later ones get higher ids."""
        return int(self._db.execute("SELECT ifnull(max(id), 0) FROM samples").get)

    def owners_after(self, last: int) -> set[int]:
        """The keys of the subjects who have a sample with a higher id than `last`."""
        query = "SELECT subject FROM samples WHERE id > ? AND +subject IS NOT NULL"
        return {key for (key,) in self._db.execute(query, (last,))}

    def owners_by_digest(self) -> dict[bytes, int]:
        """For each enrolled image, the key of a subject who has it, checked."""
        owners = {}
        for *row, details in self._db.execute(
            f"""SELECT {COLUMNS.removesuffix(", template")},
            (SELECT details FROM sample_checks WHERE id = samples.id)
            FROM samples WHERE +subject IS NOT NULL"""
        ):
            if checksum(*row) != details:
                raise CorruptionError(f"sample {row[0]} has changed since it was enrolled")
            owners[row[5]] = row[1]
        return owners

    def count_rows(self) -> int:
        """How many rows are not wholly erased, whoever lists them."""
        query = "SELECT count(*) FROM samples WHERE coalesce(subject, unit, template) IS NOT NULL"
        return int(self._db.execute(query).get)

    def _append(self, number: int, key: int, content: SampleContent, image: int | None) -> None:
        unit, visible, digest, template, _, enrolled = content
        crc, term = template_checksum(key, unit, template), term_of(key, template)
        row = (
            number,
            key,
            unit,
            enrolled or int(time.time()),
            float(visible),
            digest,
            crc,
            template,
        )
        self._db.execute("INSERT INTO samples VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)
        check = check_row(row, term, image)
        self._db.execute("INSERT INTO sample_checks VALUES (?, ?, ?, ?, ?, ?)", check)
        self._blocks.count_in(number, unit, term, 1)
