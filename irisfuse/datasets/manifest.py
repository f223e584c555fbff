"""Data sets listed in a CSV with the columns path, subject and unit."""

import unicodedata
from dataclasses import replace
from pathlib import Path

from irisfuse.core.errors import InputError
from irisfuse.core.imaging.images import RECORD_SUFFIXES
from irisfuse.core.tables import read_table
from irisfuse.datasets.dataset import UNIT_NAMES, Dataset, Photo, check_sides, photos_in

_REQUIRED = ("path", "subject", "unit")
_KNOWN = ("", *_REQUIRED, "sample", "session", "split")


def read_manifest(file: Path) -> Dataset:
    """Read a manifest. Its paths start from its own folder."""
    photos: dict[object, Photo] = {}
    columns: dict[str, str] = {}
    for line, row in read_table(file, _REQUIRED):
        columns |= row
        for photo in _photos(row, file, line):
            may_hold_both = photo.file.suffix.lower() in RECORD_SUFFIXES
            if photos.setdefault((photo.file, may_hold_both and photo.unit), photo) is not photo:
                raise InputError(f"{file}, line {line}: {photo.path} is listed twice.")
    if not photos:
        raise InputError(f"{file}: no images are listed below the header.")
    check_sides(list(photos.values()), file)
    ignored = [name for name in columns if name not in _KNOWN]
    reading = [
        f"{file.name}: these columns are ignored, but for `study --by`: {', '.join(ignored)}."
    ] * bool(ignored)
    reading += [f"{file.name}: only a study heeds its split column."] * ("split" in columns)
    return Dataset(file.stem, tuple(photos.values()), reading=" ".join(reading))


def _photos(row: dict[str, str], file: Path, line: int) -> list[Photo]:
    for column in _REQUIRED:
        if not row.get(column):
            raise InputError(f"{file}, line {line}: the {column} is empty.")
    unit = UNIT_NAMES.get(row["unit"].lower())
    if unit is None and row["unit"].lower() != "unknown":
        raise InputError(
            f"{file}, line {line}: the unit is {row['unit']!r}, not left, right or unknown."
        )
    if "\0" in row["path"]:
        raise InputError(f"{file}, line {line}: the path holds a zero byte.")
    image = file.parent / row["path"].replace("\\", "/")
    subject, sample, session = (
        unicodedata.normalize("NFC", row.get(key, "")) for key in ("subject", "sample", "session")
    )
    photos = photos_in(row["path"], image, subject, unit, sample or None, session or None)
    further = tuple(cell for cell in row.items() if cell[0] not in _KNOWN)
    return [replace(photo, split=row.get("split") or None, columns=further) for photo in photos]
