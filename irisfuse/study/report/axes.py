"""What the plots have in common."""

from collections.abc import Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

GENUINE, IMPOSTOR = "#0072b2", "#d55e00"
# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = ("#000000", "#e69f00", "#56b4e9", "#009e73", "#0072b2", "#d55e00", "#cc79a7")
_DASHES = ("solid", "dashed", "dotted")
_LABEL_LENGTH = 34
_WIDTH, _HEIGHT = 3.4, 2.7
"""In inches: one column of a two-column paper, without the legend."""
_LEGEND_ROW = 0.145
_TWO_COLUMNS_UP_TO = 20


def new_plot(x: str, y: str) -> tuple[Figure, Axes]:
    """One pair of axes, which `add_legend` puts in its place."""
    figure = Figure(figsize=(_WIDTH, _HEIGHT))
    axes = figure.add_subplot(xlabel=x, ylabel=y)
    axes.tick_params(labelsize=7)
    axes.grid()
    return figure, axes


def line_style(place: int) -> dict[str, Any]:
    """A distinct line for each of a figure's methods."""
    return {"color": _COLOURS[place % len(_COLOURS)], "linestyle": _DASHES[place % len(_DASHES)]}


def short(name: str) -> str:
    """A name that fits a legend, without the control characters that SVG forbids."""
    shown = "".join(character if character.isprintable() else "?" for character in name)
    half = _LABEL_LENGTH // 2
    return shown if len(shown) <= _LABEL_LENGTH else f"{shown[: half - 1]}\u2026{shown[-half:]}"


def add_legend(axes: Axes, handles: Sequence[Artist], names: Sequence[str]) -> None:
    """Put the legend below a `new_plot`, which grows to hold it."""
    labels = [f" {short(name)}" for name in names]  # A leading _ would hide the entry.
    columns = 2 if max(map(len, labels)) <= _TWO_COLUMNS_UP_TO else 1
    below = _LEGEND_ROW * -(-len(labels) // columns) + 0.1
    figure, height = axes.figure, _HEIGHT + below
    assert isinstance(figure, Figure)
    figure.set_figheight(height)
    axes.set_position((0.18, (below + 0.42) / height, 0.78, (_HEIGHT - 0.5) / height))
    figure.legend(handles, labels, loc="lower center", ncols=columns, fontsize=7, handlelength=2.6)
