"""Small CSV files with named columns, as spreadsheets save them."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from irisfuse.core.errors import InputError, suggestion

MAX_BYTES = 2**30
DELIMITERS = "\t;|,"
TITLE_LINES = 20
"""How far down a header may stand, since spreadsheets often put a title above it."""


def read_table(file: Path, required: Sequence[str]) -> Iterator[tuple[int, dict[str, str]]]:
    """Yield each row's line number, and its cells by the `column_name` of their columns."""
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
            if any(cells) and [column_name(cell) for cell in cells] != columns:
                yield line, dict(zip(columns, cells, strict=False))
    except csv.Error as error:
        raise InputError(f"{file}, line {start + reader.line_num}: {error}.") from error


def possible_headers(
    lines: Sequence[str], delimiters: str = DELIMITERS
) -> Iterator[tuple[int, str, list[str]]]:
    """Yield each way to read one of the first lines as a header: its index, delimiter and cells."""
    for index, line in enumerate(lines[:TITLE_LINES]):
        for delimiter in delimiters:
            if delimiter in line:
                yield index, delimiter, cells_of(line, delimiter)


def cells_of(line: str, delimiter: str) -> list[str]:
    """Split one line into cells. A space as the delimiter stands for any run of blanks."""
    if delimiter == " ":
        return line.split()
    rows = csv.reader([line], delimiter=delimiter, skipinitialspace=True)
    return [cell.strip() for cell in next(rows, [])]


def column_name(cell: str) -> str:
    """A header cell in lower case, with underscores for its spaces and hyphens."""
    return re.sub(r"[\s-]+", "_", cell.strip().lower())


def _header(file: Path, lines: list[str], required: Sequence[str]) -> tuple[int, str, list[str]]:
    """Find the header that has the required columns: its line number, delimiter and names."""
    nearest = ""
    for index, delimiter, cells in possible_headers(lines):
        number, names = index + 1, [column_name(cell) for cell in cells]
        missing = [name for name in required if name not in names]
        if not missing:
            for name in filter(None, names):
                if names.count(name) > 1:
                    raise InputError(f"{file}, line {number}: two columns are named {name}.")
            return number, delimiter, names
        if len(missing) == 1 and (others := set(names) - {"", *required}):
            nearest = f" Line {number} has no {missing[0]}. {suggestion(missing[0], others)}"
    raise InputError(f"{file}: no header has the columns {', '.join(required)}.{nearest}")
