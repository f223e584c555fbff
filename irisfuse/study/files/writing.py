"""Writing results: a file is whole or absent, and users' text is never a formula or a path."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import BinaryIO

from irisfuse.core.errors import InputError
from irisfuse.core.imaging.images import SUFFIXES
from irisfuse.core.writing import whole_file

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def as_text(cells: Iterable[str]) -> list[str]:
    """The cells in valid UTF-8, with an apostrophe before any that a spreadsheet would run."""
    valid = (cell.encode(errors="backslashreplace").decode() for cell in cells)
    return ["'" + cell if cell.lstrip(" ").startswith(_FORMULA_STARTS) else cell for cell in valid]


def file_stem(number: int, name: str) -> str:
    """A safe and distinct name for the file of a table's row: 03-sum."""
    return "-".join([f"{number:02d}", *re.findall("[a-z0-9]+", name.lower())])[:60]


def output_folder(folder: Path) -> Path:
    """Make the folder and check that it is writable, before the work starts."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"{folder}: can't be the output folder: {error.strerror}.") from error
    return folder


@contextmanager
def replacing(
    path: Path, sources: Iterable[object] = (), private: bool = False
) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is complete. A pipe is written directly."""
    if path.resolve() in [Path(s).resolve() for s in sources if isinstance(s, str | Path)]:
        raise InputError(f"{path}: this is an input. Write to another file.")
    if path.suffix.lower() in SUFFIXES and path.is_file():
        raise InputError(f"{path}: this is an image. Write to another file.")
    with whole_file(path, private=private) as file:
        yield file
