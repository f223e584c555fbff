"""A CSV that lists the pairs of images to compare, in the columns reference and probe."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Self

import numpy as np
import polars as pl

from irisfuse.core.errors import InputError
from irisfuse.core.tables import DELIMITERS, column_name, possible_headers
from irisfuse.core.values import Array
from irisfuse.datasets import Photo
from irisfuse.study.files.layout import Layout, head_of
from irisfuse.study.files.reading import cells_in, collected

_SIDES = ("reference", "probe")


@dataclass(frozen=True, eq=False)
class PairList:
    """The listed pairs, in the file's order."""

    pairs: Array
    """(rows, 2): the places of the reference and the probe among the photos."""
    notes: tuple[str, ...]

    @classmethod
    def read(cls, path: Path, photos: Sequence[Photo]) -> Self:
        """Read the list. An image is named by its path, or by a file name that no other has."""
        layout = _layout(path)
        names = [column_name(cell) for cell in layout.first]
        cells = cells_in(path, layout, {side: names.index(side) for side in _SIDES})
        rows = collected(path, layout, cells.select("line", pl.col(_SIDES).cast(pl.Categorical)))
        if rows.is_empty():
            raise InputError(f"{path}: no pairs are listed below the header.")
        places = _places(photos)
        pairs = np.stack([_numbers(path, rows, side, places) for side in _SIDES], axis=1)
        ignored = [cell for cell in layout.first if column_name(cell) not in ("", *_SIDES)]
        note = f"{path}: these columns were ignored: {', '.join(ignored)}."
        return cls(pairs, (note,) * bool(ignored))


def _layout(path: Path) -> Layout:
    head = head_of(path)
    for at, delimiter, cells in possible_headers(list(head.values()), DELIMITERS + " "):
        if all([*map(column_name, cells)].count(side) == 1 for side in _SIDES):
            return Layout("named", list(head)[at], delimiter, tuple(cells))
    raise InputError(f"{path}: no header has the columns reference and probe, once each.")


def _spelt(name: str) -> PurePosixPath:
    return PurePosixPath(unicodedata.normalize("NFC", name).replace("\\", "/"))


def _places(photos: Sequence[Photo]) -> dict[PurePosixPath, set[int]]:
    """The photos that each name may stand for. A whole path wins over another's file name."""
    whole: dict[PurePosixPath, set[int]] = {}
    short: dict[PurePosixPath, set[int]] = {}
    for at, photo in enumerate(photos):
        path = _spelt(photo.path)
        whole.setdefault(path, set()).add(at)
        for name in (path.name, path.stem, str(photo.file), str(photo.file.absolute())):
            short.setdefault(_spelt(name), set()).add(at)
    return short | whole


def _numbers(
    path: Path, rows: pl.DataFrame, side: str, places: dict[PurePosixPath, set[int]]
) -> Array:
    distinct = rows[side].unique(maintain_order=True)
    codes = distinct.to_physical().to_numpy()
    lookup = np.zeros(int(codes.max()) + 1, np.int32)
    for code, name in zip(codes, distinct, strict=True):
        if len(found := places.get(_spelt(name), set())) != 1:
            cause = f"may be any of {len(found)} images" if found else "is not in the data set"
            raise InputError(
                f"{path}, line {rows.filter(pl.col(side) == name)['line'].min()!s}: {name!r} "
                f"{cause}. Give each image's path as the data set has it."
            )
        (lookup[code],) = found
    return np.asarray(lookup[rows[side].to_physical().to_numpy()])
