"""Small CSV files with named columns, as spreadsheets save them."""

import csv
import io
from collections.abc import Iterator, Sequence
from pathlib import Path

from irisfuse.core.errors import InputError, suggestion

MAX_BYTES = 2**30
_TITLE_LINES = 20


def read_table(file: Path, required: Sequence[str]) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row's line number, and its cells by the lower-case names of their columns."""
    try:
        if file.stat().st_size > MAX_BYTES:
            raise InputError(f"{file}: larger than {MAX_BYTES // 2**20} MB.")
        lines = io.StringIO(file.read_text("utf-8-sig")).readlines()
        start, delimiter, columns = _header(file, lines, required)
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}.") from error
    except (UnicodeDecodeError, csv.Error) as error:
        raise InputError(f"{file}: not a CSV file in UTF-8 ({error}). Save it as one.") from error
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for row in reader:
            line, cells = start + reader.line_num, [cell.strip() for cell in row]
            if any(cells[len(columns) :]):
                raise InputError(f"{file}, line {line}: more cells than the header has columns.")
            if any(cells) and [cell.lower() for cell in cells] != columns:
                yield line, dict(zip(columns, cells, strict=False))
    except csv.Error as error:
        raise InputError(f"{file}, line {start + reader.line_num}: {error}.") from error


def _header(file: Path, lines: list[str], required: Sequence[str]) -> tuple[int, str, list[str]]:
    """The header's line number, its delimiter and its names. A title may stand above it."""
    nearest = ""
    for number, line in enumerate(lines[:_TITLE_LINES], 1):
        for delimiter in ",;\t|":
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            names = [cell.strip().lower() for cell in cells]
            missing = [name for name in required if name not in names]
            if not missing:
                for name in filter(None, names):
                    if names.count(name) > 1:
                        raise InputError(f"{file}, line {number}: two columns are named {name}.")
                return number, delimiter, names
            if len(missing) == 1 and (others := set(names) - {"", *required}):
                nearest = f" Line {number} has no {missing[0]}. {suggestion(missing[0], others)}"
    raise InputError(f"{file}: no header has the columns {', '.join(required)}.{nearest}")
