"""Files that are whole or absent. Users' text becomes neither a formula nor a path."""

import os
import re
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import BinaryIO

from irisfuse.core.errors import InputError
from irisfuse.core.imaging.images import SUFFIXES

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def as_text(cells: Iterable[str]) -> list[str]:
    """The cells in valid UTF-8, with an apostrophe before any that a spreadsheet would run."""
    valid = (cell.encode(errors="backslashreplace").decode() for cell in cells)
    return ["'" + cell if cell.lstrip(" ").startswith(_FORMULA_STARTS) else cell for cell in valid]


def file_stem(number: int, name: str) -> str:
    """A safe and distinct name for the file of a table's row: 03-sum."""
    return "-".join([f"{number:02d}", *re.findall("[a-z0-9]+", name.lower())])[:60]


def output_folder(folder: Path) -> Path:
    """`folder`, made and shown to be writable before the work starts."""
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
    if _is_irreplaceable(path):
        raise InputError(f"{path}: this is a gallery or an image. Write to another file.")
    direct = path.exists() and not path.is_file()
    target = path if direct else path.resolve()
    draft = path if direct else target.with_name(f".{target.name}.{secrets.token_hex(4)}.part")
    try:
        draft.parent.mkdir(parents=True, exist_ok=True)
        mode = 0o600 if private else 0o666
        file = open(draft, "wb", opener=lambda name, flags: os.open(name, flags, mode))  # noqa: SIM115
    except OSError as error:
        raise InputError(f"{path}: can't be written: {error.strerror}.") from error
    try:
        with file:
            yield file
        if not direct:
            draft.replace(target)
    finally:
        if not direct:
            draft.unlink(missing_ok=True)


def _is_irreplaceable(path: Path) -> bool:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(6) == b"SQLite" or path.suffix.lower() in SUFFIXES
    return False
