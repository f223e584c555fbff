"""Reads boundaries from a CSV file that has a row of circles or ellipses for each image."""

import math
import re
import threading
from functools import lru_cache
from pathlib import Path, PurePath

from irisfuse.core.errors import InputError, NoIrisError
from irisfuse.core.tables import read_table
from irisfuse.core.values import Contour
from irisfuse.plugins.segmenters.given.lookup import Key, key_of, tails

Row = dict[str, str]

_FARTHEST = 1e6
_READING = threading.Lock()


def listed_boundaries(file: Path, image: Path) -> tuple[Contour, Contour]:
    """Read the pupil and the limbus from the image's row."""
    status = file.stat()
    with _READING:
        rows = _rows(file.absolute(), status.st_mtime_ns, status.st_size)
    key = next((tail for tail in tails(image) if tail in rows), None)
    if key is None:
        raise InputError(f"{image}: no path in {file} is this one or its last parts. Add a row.")
    line, row = rows[key]
    if not any(cell for column, cell in row.items() if column.startswith(("pupil_", "iris_"))):
        raise NoIrisError(f"its boundaries are empty in {file}, line {line}.")
    try:
        return _boundary(row, "pupil"), _boundary(row, "iris")
    except ValueError as error:
        raise InputError(f"{file}, line {line}: {error}.") from error


@lru_cache(maxsize=2)
def _rows(file: Path, modified: int, size: int) -> dict[Key, tuple[int, Row]]:
    """Read each image's row and line number. `modified` and `size` make the cache notice edits."""
    rows: dict[Key, tuple[int, Row]] = {}
    for line, row in read_table(file, ("path", "pupil_x", "pupil_y", "iris_x", "iris_y")):
        path = row.get("path", "")
        key = key_of(PurePath(path.replace("\\", "/")))
        if path and rows.setdefault(key, (line, row))[1] != row:
            raise InputError(
                f"{file}, line {line}: {path} has another row, on line {rows[key][0]}."
            )
    return rows


def _boundary(row: Row, name: str) -> Contour:
    def number(column: str, least: float = -_FARTHEST) -> float:
        cell = row.get(f"{name}_{column}", "")
        # No length here is in thousands, so a comma can only be a decimal one.
        text = cell.replace(",", ".").replace("\N{MINUS SIGN}", "-")
        if not re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", text):
            cause = f"{cell!r}, not a number" if cell else "missing"
            raise ValueError(f"{name}_{column} is {cause}")
        if not least <= float(text) < _FARTHEST:
            raise ValueError(f"{name}_{column} is {cell}, which is out of range")
        return float(text)

    x, y = number("x"), number("y")
    if row.get(f"{name}_a") or row.get(f"{name}_b"):
        tilt = math.radians(number("angle"))
        return Contour.ellipse(x, y, number("a", 1), number("b", 1), tilt)
    return Contour.circle(x, y, number("radius" if f"{name}_radius" in row else "r", 1))
