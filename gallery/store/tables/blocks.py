"""Templates in bulk, for searches. What is read must add up to a total that is stored beside it."""

from collections.abc import Mapping
from typing import NamedTuple

import apsw
import numpy as np

from irisfuse.core.values import UNITS, Array, Unit
from irisfuse.gallery.store.checksums import (
    CorruptionError,
    sealed,
    search_terms,
    unsealed,
    wrapped,
)

BLOCK_SAMPLES = 8192
"""How many sample ids share a stamp, as the file's triggers have it."""
SPAN_SAMPLES = 2048
"""How many sample ids share a total."""

Stamps = Mapping[int, int]
"""A random number for each block, drawn afresh whenever one of its samples changes."""

_COLUMNS = """group_concat(ifnull(CAST(subject AS INTEGER), 0)) FILTER (WHERE unit = '{0}'),
    CAST(group_concat(template, '') FILTER (WHERE unit = '{0}') AS BLOB)"""
_QUERY = f"SELECT {', '.join(map(_COLUMNS.format, UNITS))} FROM samples WHERE id >= ? AND id < ?"


class Batch(NamedTuple):
    """Some templates of one unit, laid end to end, and the key of each one's subject."""

    unit: Unit
    keys: Array
    templates: bytes


class BlockTable:
    """The samples by ranges of their ids. Call it within a transaction."""

    def __init__(self, db: apsw.Connection) -> None:
        self._db = db

    def stamps(self) -> Stamps:
        """The blocks as they stand."""
        stamps = dict(self._db.execute("SELECT id, stamp FROM blocks"))
        totalled = self._db.execute(f"SELECT id / {BLOCK_SAMPLES // SPAN_SAMPLES} FROM totals")
        if stamps.keys() != {block for (block,) in totalled}:
            raise CorruptionError("its list of the templates to search has changed")
        return stamps

    def totals(self, first: int = 0, stop: int = 2**62) -> dict[int, list[int]]:
        """For each span: the number of its samples, and the totals of its left and right ones."""
        rows = self._db.execute("SELECT * FROM totals WHERE id >= ? AND id < ?", (first, stop))
        return {row[0]: list(unsealed(row, "a total of its templates")[1:]) for row in rows}

    def sample_count(self) -> int:
        """How many samples are enrolled."""
        return sum(count for count, *_ in self.totals().values())

    def read(self, start: int, stop: int) -> list[Batch]:
        """The samples whose ids lie in a range of whole spans.

        SQLite joins the rows itself: that is twice as fast as Python, and frees the GIL.
        """
        row = self._db.execute(_QUERY, (start, stop)).get
        batches = [
            Batch(unit, np.fromstring(keys, np.int64, sep=","), templates or b"")
            for unit, keys, templates in zip(UNITS, row[::2], row[1::2], strict=True)
            if keys
        ]
        found = [sum(len(batch.keys) for batch in batches), 0, 0]
        for unit, keys, templates in batches:
            if templates and not len(templates) % len(keys):
                found[1 + UNITS.index(unit)] = int(search_terms(keys, templates).sum())
        totals = self.totals(start // SPAN_SAMPLES, stop // SPAN_SAMPLES).values()
        if found != [wrapped(sum(total[column] for total in totals)) for column in range(3)]:
            raise CorruptionError("a template is lost or has changed, so a search could miss it")
        return batches

    def count_in(self, sample: int, unit: Unit, term: int, sign: int) -> None:
        """Adds a sample to its span's totals or, with a `sign` of -1, takes it out."""
        span = sample // SPAN_SAMPLES
        total = self.totals(span, span + 1).get(span, [0, 0, 0])
        total[0] += sign
        total[1 + UNITS.index(unit)] += sign * term
        self._db.execute(
            "REPLACE INTO totals VALUES (?, ?, ?, ?, ?)", sealed(span, *map(wrapped, total))
        )

    def count_afresh(self) -> None:
        """Sets every total to nothing, before all samples are counted in again."""
        empty = [sealed(span, 0, 0, 0) for span in self.totals()]
        self._db.executemany("REPLACE INTO totals VALUES (?, ?, ?, ?, ?)", empty)
