"""A pass over all templates, a block at a time."""

import sqlite3
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from irisfuse.core.comparison import Bank
from irisfuse.core.model import Model
from irisfuse.core.parallel import ordered_map
from irisfuse.core.values import UNITS, Array, Unit
from irisfuse.gallery import samples
from irisfuse.gallery.database import DamageError
from irisfuse.gallery.migrations import BLOCK_SAMPLES

R = TypeVar("R")

Stamps = Mapping[int, int]
"""A random number for each block, drawn afresh whenever one of its samples changes."""


@dataclass(frozen=True, eq=False)
class Shelf:
    """One unit's samples within one block."""

    unit: Unit
    samples: Array
    subjects: Array
    bank: Bank


def read_stamps(db: sqlite3.Connection) -> Stamps:
    """The blocks as they stand."""
    return dict(db.execute("SELECT id, stamp FROM blocks"))


class Shelves:
    """The gallery's templates. With `keep` they stay in memory, and only changes are read."""

    def __init__(self, keep: bool) -> None:
        self.keep = keep
        self._kept: dict[tuple[int, int], list[Shelf]] = {}

    def map(
        self,
        function: Callable[[Shelf], R],
        db: sqlite3.Connection,
        model: Model,
        stamps: Stamps,
        seen: Stamps | None = None,
    ) -> Iterator[R]:
        """`function` of each shelf, in threads, but for the blocks that are as in `seen`.

        Each block is read by one statement, so a long search keeps no writer waiting.
        """
        kept = self._kept = {b: s for b, s in self._kept.copy().items() if stamps.get(b[0]) == b[1]}
        wanted = [block for block in stamps.items() if block not in (seen or {}).items()]

        def shelves() -> Iterator[Shelf]:
            for block in wanted:
                found = kept[block] if block in kept else _read(db, model, block[0])
                if self.keep:
                    kept[block] = found
                yield from found

        return ordered_map(function, shelves(), None if len(wanted) > 1 else 1)


def _read(db: sqlite3.Connection, model: Model, block: int) -> list[Shelf]:
    rows = db.execute(
        "SELECT id, subject, unit, template FROM samples WHERE id >= ? * ? AND id < (? + 1) * ?",
        (block, BLOCK_SAMPLES) * 2,
    ).fetchall()
    found = []
    for unit in UNITS:
        if own := [row for row in rows if row[2] == unit]:
            ids, subjects, _, templates = zip(*own, strict=True)
            try:
                bank = samples.bank(model, unit, b"".join(templates), len(own))
                found.append(Shelf(unit, np.array(ids), np.array(subjects, np.int64), bank))
            except (TypeError, ValueError) as error:
                raise DamageError("a sample has lost its template or its subject") from error
    return found
