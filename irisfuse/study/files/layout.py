"""How a score file is laid out, told from its first lines."""

import csv
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Literal

from irisfuse.core.errors import InputError
from irisfuse.core.tables import DELIMITERS, TITLE_LINES, cells_of, column_name, possible_headers

MAX_BYTES = 16 * 2**30
NO_SCORE = ("", "nan", "-nan", "na", "n/a", "#n/a", "none", "null", "-inf")
"""How a failed comparison is written, in lower case."""
EXPECTED = (
    "a CSV with the columns reference_subject, probe_subject and score, a matrix with subject ids "
    "in its first row and column, or lines of `label score`, `claimed real probe score` or "
    "`claimed model real probe score`"
)

_HEAD_LINES = 200
_MAX_LINE = 2**22
_NUMBER = re.compile("[-+\N{MINUS SIGN}]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)(e[-+]?[0-9]+)?")


@dataclass(frozen=True)
class Layout:
    """Where the rows start and how they split."""

    kind: Literal["named", "matrix", "bare"]
    start: int
    """How many lines stand above the header, or above the first row if there is none."""
    delimiter: str
    """A space stands for any run of blanks."""
    first: tuple[str, ...]
    """The cells of the header or the first row."""


def layout_of(path: Path, labelled: bool) -> Layout:
    """The layout of a file whose rows say what they are (`labelled`), or of a list of scores."""
    head = head_of(path)
    with _reading(path):
        found = _with_header(head, labelled) or _bare(path, head, labelled)
    if found is None:
        raise InputError(f"{path}: no scores were found. Expected {EXPECTED}.")
    return found


def head_of(path: Path) -> dict[int, str]:
    """The first lines that are not blank, by their index."""
    with _reading(path):
        head = _head(path)
        list(possible_headers(list(head.values())))  # A line that can't be split is reported here.
    return head


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from error
    except (UnicodeDecodeError, csv.Error) as error:
        raise InputError(f"{path}: not a text file in UTF-8 ({error}). Save it as one.") from error


def _head(path: Path) -> dict[int, str]:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path}: larger than {MAX_BYTES // 2**30} GB.")
    if not path.is_file():
        raise InputError(f"{path}: not a regular file.")
    with path.open(encoding="utf-8-sig", newline="\n") as file:
        head = {}
        for index, line in enumerate(
            islice(iter(lambda: file.readline(_MAX_LINE), ""), _HEAD_LINES)
        ):
            if len(line) == _MAX_LINE:
                raise InputError(f"{path}, line {index + 1}: over {_MAX_LINE:,} characters long.")
            if "\r" in line.rstrip():
                raise InputError(f"{path}: lines end in CR alone. Save it with LF or CRLF.")
            if line.strip(f'{DELIMITERS} "\r\n') and not line.startswith(("#", "sep=")):
                head[index] = line.rstrip("\r\n")
    return head


def _with_header(head: dict[int, str], labelled: bool) -> Layout | None:
    indices, lines = list(head), list(head.values())
    for at, delimiter, cells in possible_headers(lines, DELIMITERS + " "):
        below = [cells_of(other, delimiter) for other in lines[at + 1 : at + 4]]
        names = [column_name(cell) for cell in cells]
        if "score" in names and len(cells) > 1:
            column = names.index("score")
            ours = any(name.startswith("probe_subject") for name in names)
            if ours or any(row[column:] and _is_score(row[column]) for row in below):
                return Layout("named", indices[at], delimiter, tuple(cells))
        elif labelled and delimiter != " " and _heads_matrix(cells, below):
            return Layout("matrix", indices[at], delimiter, tuple(cells))
    return None


def _heads_matrix(cells: list[str], below: list[list[str]]) -> bool:
    ids = [cell for cell in cells[1:] if cell]
    if len(ids) < 2 or not below or _NUMBER.fullmatch(cells[0]):
        return False
    if not all(map(_is_score, below[0][1:])) or len(below[0]) <= len(ids):
        return False
    return not cells[0] or len(ids) > 4 or any(row[0] in ids for row in below)


def _bare(path: Path, head: dict[int, str], labelled: bool) -> Layout | None:
    if not head:
        return None
    last = list(head.values())[-1]
    delimiter = next((d for d in DELIMITERS if d in last), " ")
    # In `a b 0,5` and `0,5` the comma is the decimal mark.
    words = last.split()
    if delimiter == "," and _is_score(words[-1]) and not any("," in word for word in words[:-1]):
        delimiter = "," if labelled and len(words) == 1 else " "
    delimiter = " " if delimiter == "\t" and " " in last.strip() and labelled else delimiter
    rows = {index: cells_of(line, delimiter) for index, line in head.items()}
    scored = [index for index, cells in rows.items() if cells and _ends_in_score(cells, rows)]
    if not scored or list(rows).index(scored[0]) > TITLE_LINES:
        return None
    first, others = rows[scored[0]], {len(rows[index]) for index in scored[1:]}
    if len(scored) > 2 and len(others) == 1 and len(first) not in others:
        raise InputError(
            f"{path}, line {scored[0] + 1}: it has {len(first)} cells and the lines below have "
            f"{others.pop()}. If it is a title, remove it or start it with #."
        )
    return Layout("bare", scored[0], delimiter, tuple(first))


def _ends_in_score(cells: list[str], rows: dict[int, list[str]]) -> bool:
    """Whether a row ends in a score. A title that is padded with empty cells does not."""
    return _is_score(cells[-1]) and (bool(cells[-1]) or all(cells[:-1]) or len(rows) == 1)


def _is_score(cell: str) -> bool:
    text = cell.strip('"').lower()
    return text in NO_SCORE or bool(_NUMBER.fullmatch(text))
