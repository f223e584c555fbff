"""A pass over all templates, a block at a time."""

import sqlite3
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, nullcontext
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np

from irisfuse.core.matching.bank import Bank
from irisfuse.core.matching.sketch import Sketcher
from irisfuse.core.model import Model
from irisfuse.core.runtime.parallel import ordered_map
from irisfuse.core.values import UNITS, Array, Unit
from irisfuse.gallery import samples
from irisfuse.gallery.database import reader
from irisfuse.gallery.migrations import BLOCK_SAMPLES

R = TypeVar("R")

Stamps = Mapping[int, int]
"""A random number for each block, drawn afresh whenever one of its samples changes."""

_Block = tuple[int, int]
_STREAMED_SAMPLES = 2048
_COLUMNS = """group_concat(ifnull(CAST(subject AS INTEGER), 0)) FILTER (WHERE unit = '{0}'),
    CAST(group_concat(template, '') FILTER (WHERE unit = '{0}') AS BLOB)"""
_QUERY = f"SELECT {', '.join(map(_COLUMNS.format, UNITS))} FROM samples WHERE id >= ? AND id < ?"


@dataclass(frozen=True, eq=False)
class Shelf:
    """One unit's samples within one block."""

    unit: Unit
    subjects: Array
    bank: Bank


def read_stamps(db: sqlite3.Connection) -> Stamps:
    """The blocks as they stand."""
    return dict(db.execute("SELECT id, stamp FROM blocks WHERE id BETWEEN 0 AND 1 << 32"))


@lru_cache(maxsize=4)
def sketcher(model: Model, unit: Unit) -> Sketcher:
    """What makes the sketches of a staged search."""
    return Sketcher.of(model.pipeline, unit)


class Shelves:
    """The gallery's templates, or their sketches.

    With `keep` they stay in memory, and only changes are read.
    """

    def __init__(self, path: Path, keep: bool, sketched: bool = False) -> None:
        self.keep, self.sketched = keep, sketched
        self._path = path
        self._kept: dict[_Block, list[Shelf]] = {}

    def map(
        self,
        function: Callable[[Shelf], R],
        db: sqlite3.Connection,
        model: Model,
        stamps: Stamps,
        seen: Stamps | None = None,
    ) -> Iterator[R]:
        """`function` of each shelf, in threads, but for the blocks that are as in `seen`.

        No lock is held from one shelf to the next, so a long search keeps no writer waiting.
        """
        kept = self._kept = {b: s for b, s in self._kept.copy().items() if b in stamps.items()}
        wanted = [block for block in stamps.items() if block not in (seen or {}).items()]
        alone = len(wanted) < 2
        # Shelves that are used once are small, so as never to leave the CPU's cache.
        span = BLOCK_SAMPLES if self.keep else _STREAMED_SAMPLES

        def load(block: _Block) -> Iterator[Shelf]:
            first = block[0] * BLOCK_SAMPLES
            with nullcontext(db) if alone else closing(reader(self._path)) as own:
                for start in range(first, first + BLOCK_SAMPLES, span):
                    for shelf in _read(own, model, start, start + span):
                        shrink = sketcher(model, shelf.unit).bank if self.sketched else None
                        yield replace(shelf, bank=shrink(shelf.bank)) if shrink else shelf

        def work(block: _Block) -> list[R]:
            if self.keep and block not in kept:
                kept[block] = list(load(block))
            return [function(shelf) for shelf in (kept[block] if self.keep else load(block))]

        return chain.from_iterable(ordered_map(work, wanted, 1 if alone else None))


def _read(db: sqlite3.Connection, model: Model, start: int, stop: int) -> Iterator[Shelf]:
    """SQLite joins the rows itself: that is twice as fast as Python, and frees the GIL."""
    if sqlite3.sqlite_version_info < (3, 37):  # whose group_concat stops at a zero byte
        db.create_aggregate("group_concat", 2, cast("Any", _Joined))
    (row,) = db.execute(_QUERY, (start, stop)).fetchall()
    for unit, (keys, templates) in zip(UNITS, (row[:2], row[2:]), strict=True):
        if keys:
            subjects = np.fromstring(keys, np.int64, sep=",")
            yield Shelf(unit, subjects, samples.bank(model, unit, templates or b"", len(subjects)))


class _Joined(list[bytes]):
    def step(self, template: bytes, separator: str) -> None:
        self.append(template)

    def finalize(self) -> bytes:
        return b"".join(self)
