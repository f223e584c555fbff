"""Data sets listed in a CSV with the columns path, subject and unit."""

import csv
import io
from pathlib import Path

from irisfuse.core.errors import InputError
from irisfuse.datasets.dataset import UNIT_NAMES, Dataset, Photo

MAX_BYTES = 2**30
_REQUIRED = ("path", "subject", "unit")
_TITLE_LINES = 20


def read_manifest(file: Path) -> Dataset:
    """The listed images; paths are relative to the manifest. `sample` and `session` may follow."""
    try:
        if file.stat().st_size > MAX_BYTES:
            raise InputError(f"{file}: larger than {MAX_BYTES // 2**20} MB.")
        lines = io.StringIO(file.read_text("utf-8-sig")).readlines()
        start, delimiter, columns = _header(file, lines)
        reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True, strict=True)
        rows = [(start + reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}.") from error
    except (UnicodeDecodeError, csv.Error) as error:
        raise InputError(f"{file}: not a CSV file in UTF-8: {error}.") from error
    photos: dict[Path, Photo] = {}
    for line, cells in rows:
        if any(cells) and [cell.lower() for cell in cells] != columns:
            if any(cells[len(columns) :]):
                raise InputError(f"{file}, line {line}: more cells than the header has columns.")
            photo = _photo(dict(zip(columns, cells, strict=False)), file, line)
            if photo.file in photos:
                raise InputError(f"{file}, line {line}: {photo.path} is listed twice.")
            photos[photo.file] = photo
    if not photos:
        raise InputError(f"{file}: no images are listed below the header.")
    return Dataset(file.stem, tuple(photos.values()))


def _header(file: Path, lines: list[str]) -> tuple[int, str, list[str]]:
    """The header's line number, its delimiter and its names. A title may stand above it."""
    for number, line in enumerate(lines[:_TITLE_LINES], 1):
        for delimiter in ",;\t|":
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            names = [cell.strip().lower() for cell in cells]
            if all(name in names for name in _REQUIRED):
                for name in (*_REQUIRED, "sample", "session"):
                    if names.count(name) > 1:
                        raise InputError(f"{file}, line {number}: two columns are named {name}.")
                return number, delimiter, names
    raise InputError(f"{file}: no header with the columns path, subject and unit was found.")


def _photo(row: dict[str, str], file: Path, line: int) -> Photo:
    for column in _REQUIRED:
        if not row.get(column):
            raise InputError(f"{file}, line {line}: the {column} is empty.")
    unit = UNIT_NAMES.get(row["unit"].lower())
    if unit is None:
        raise InputError(f"{file}, line {line}: the unit is {row['unit']!r}, not left or right.")
    image = file.parent / row["path"].replace("\\", "/")
    sample, session = row.get("sample") or None, row.get("session") or None
    return Photo(row["path"], image, row["subject"], unit, sample, session)
