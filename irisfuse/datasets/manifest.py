"""Data sets listed in a CSV with the columns path, subject and unit."""

from pathlib import Path

from irisfuse.core.errors import InputError
from irisfuse.core.tables import read_table
from irisfuse.datasets.dataset import UNIT_NAMES, Dataset, Photo

_REQUIRED = ("path", "subject", "unit")


def read_manifest(file: Path) -> Dataset:
    """Read a manifest. Its paths start from its own folder. `sample` and `session` are optional."""
    photos: dict[Path, Photo] = {}
    for line, row in read_table(file, _REQUIRED):
        photo = _photo(row, file, line)
        if photo.file in photos:
            raise InputError(f"{file}, line {line}: {photo.path} is listed twice.")
        photos[photo.file] = photo
    if not photos:
        raise InputError(f"{file}: no images are listed below the header.")
    return Dataset(file.stem, tuple(photos.values()))


def _photo(row: dict[str, str], file: Path, line: int) -> Photo:
    for column in _REQUIRED:
        if not row.get(column):
            raise InputError(f"{file}, line {line}: the {column} is empty.")
    unit = UNIT_NAMES.get(row["unit"].lower())
    if unit is None:
        raise InputError(f"{file}, line {line}: the unit is {row['unit']!r}, not left or right.")
    if "\0" in row["path"]:
        raise InputError(f"{file}, line {line}: the path holds a zero byte.")
    image = file.parent / row["path"].replace("\\", "/")
    sample, session = row.get("sample") or None, row.get("session") or None
    return Photo(row["path"], image, row["subject"], unit, sample, session)
