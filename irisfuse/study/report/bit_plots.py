"""The reliability of each bit, and the EER of blocks of bits."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from irisfuse.core.values import Array
from irisfuse.study.report.axes import GENUINE, IMPOSTOR, short


def reliability(maps: Mapping[str, Array]) -> Figure:
    """Plot the reliability of each bit, with a strip for each encoder."""
    figure = Figure(figsize=(11, 1.7 * len(maps)), layout="constrained")
    for axes, (name, values) in zip(
        figure.subplots(len(maps), squeeze=False).flat, maps.items(), strict=True
    ):
        planes = np.atleast_2d(values)
        planes = planes.reshape(-1, *planes.shape[-2:])
        across = int(planes.shape[2] < 4 * planes.shape[1])
        gap = np.full((planes.shape[1], 1) if across else (1, planes.shape[2]), np.nan)
        picture = np.concatenate([part for plane in planes for part in (gap, plane)][1:], across)
        figure.colorbar(axes.imshow(picture, aspect="auto", interpolation="none"), pad=0.01)
        shape = " \N{MULTIPLICATION SIGN} ".join(map(str, values.shape))
        axes.set_title(f"{short(name)}, {shape} bits")
        axes.set_axis_off()
    return figure


def blocks(studies: Sequence[Mapping[str, Any]]) -> Figure:
    """Plot the EER of blocks of bits, with a column of panels for each encoder."""
    figure = Figure(figsize=(11, 5.4), layout="constrained")
    grid = figure.subplots(2, len(studies), squeeze=False)
    for (above, below), found in zip(grid.T, studies, strict=True):
        numbers = np.arange(1, len(found["bits"]) + 1)
        for order, colour, offset in (("original", IMPOSTOR, -0.2), ("ranked", GENUINE, 0.2)):
            heights = 100 * np.array(found["eer_by_block"][order])
            above.bar(numbers + offset, heights, 0.4, color=colour, label=order)
            together = 100 * np.array(found["eer_by_count"][order])
            below.plot(found["bits"], together, marker=".", color=colour)
        title = f"{short(found['encoder'])}, {found['unit']} eyes"
        above.set(title=title, xlabel=f"Block of {found['bits'][0]} bits", xticks=numbers)
        below.set(xlabel="Bits", ylim=(0, None))
        below.grid()
    for axes in grid[:, 0]:
        axes.set_ylabel("EER %")
    grid[0, 0].legend()
    return figure
