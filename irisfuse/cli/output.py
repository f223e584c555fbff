"""Prints results on stdout, and messages and progress on stderr.

Control characters are escaped, so that an id or a file name can't send commands to the terminal.
"""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import click


def printable(text: object) -> str:
    """Return `text` as one line, with its control characters escaped."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))


def say(text: object = "") -> None:
    """Print one line of the result on stdout."""
    click.echo(printable(text))


def warn(text: object) -> None:
    """Print one line on stderr."""
    click.echo(printable(text), err=True)


def say_json(result: Any) -> None:
    """Print the whole result as JSON."""
    click.echo(json.dumps(result, indent=2, allow_nan=False))


def shown_score(score: float, threshold: float) -> str:
    """Format a score to one decimal, without rounding a miss up to the threshold."""
    return f"{min(score, round(threshold, 1) - 0.1) if score < threshold else score:.1f}"


def say_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print rows in aligned columns."""
    cells = [[printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    click.echo("\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells))


@contextmanager
def progress_bars() -> Iterator[Callable[[str, int, int], None]]:
    """A `Progress` that draws a bar for each task, if stderr is a terminal."""
    if not sys.stderr.isatty():
        yield lambda task, done, total: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress, TaskID

    tasks: dict[str, TaskID] = {}
    with Progress(console=Console(stderr=True), transient=True) as bars:

        def advance(task: str, done: int, total: int) -> None:
            if task not in tasks:
                tasks[task] = bars.add_task(escape(printable(task)))
            bars.update(tasks[task], completed=done, total=total)

        yield advance
