"""CSV files that are whole or absent, and in which no text can become a formula."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from irisfuse.core.errors import InputError

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def as_text(cells: Iterable[str]) -> list[str]:
    """The cells in valid UTF-8, with an apostrophe before any that a spreadsheet would run."""
    valid = (cell.encode(errors="backslashreplace").decode() for cell in cells)
    return ["'" + cell if cell.lstrip(" ").startswith(_FORMULA_STARTS) else cell for cell in valid]


@contextmanager
def replacing(path: Path, sources: Iterable[object] = ()) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is complete. A pipe is written directly."""
    if path.resolve() in [Path(s).resolve() for s in sources if isinstance(s, str | Path)]:
        raise InputError(f"{path}: this is an input. Write to another file.")
    direct = path.exists() and not path.is_file()
    target = path if direct else path.resolve()
    draft = path if direct else target.with_name(f".{target.name}.{os.getpid()}.part")
    try:
        draft.parent.mkdir(parents=True, exist_ok=True)
        file = draft.open("wb")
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
