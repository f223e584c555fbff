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


def new_plot(x: str, y: str) -> tuple[Figure, Axes]:
    """One pair of axes, with room for a legend at the right."""
    figure = Figure(figsize=(6.4, 3.9))
    axes = figure.add_axes((0.125, 0.12, 0.54, 0.84), xlabel=x, ylabel=y)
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
    """The legend of a `new_plot`."""
    labels = [f" {short(name)}" for name in names]  # A leading _ would hide the entry.
    axes.legend(handles, labels, loc="upper left", bbox_to_anchor=(1.01, 1), fontsize=8)
