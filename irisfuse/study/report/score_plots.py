"""Score histograms, and two sources' scores with the fusers' boundaries."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from irisfuse.study.experiments.results import Study
from irisfuse.study.report.axes import GENUINE, IMPOSTOR, add_legend, line_style, new_plot, short

_COLUMNS = 4
_GRID = 240
_PLOTTED_GENUINE = 20_000


def histograms(study: Study, rows: Sequence[int]) -> Figure:
    """Plot each method's scores in a panel, on a logarithmic scale that shows the tails."""
    height = -(-len(rows) // _COLUMNS)
    inches = 1.9 * height + 0.35
    figure = Figure(figsize=(11, inches))
    margins = {"left": 0.06, "right": 0.99, "bottom": 0.3 / inches, "top": 1 - 0.55 / inches}
    grid = figure.add_gridspec(height, _COLUMNS, hspace=0.5, wspace=0.22, **margins)
    for place, row in enumerate(rows):
        edges, shares = study.trials[0].outcomes[row].histogram
        axes = figure.add_subplot(grid[place], title=short(study.results[row].name))
        floor = int(np.log10(shares[shares > 0].min(initial=0.1)) - 1.3)
        for share, colour in zip(shares, (GENUINE, IMPOSTOR), strict=True):
            heights = np.log10(np.maximum(share, 10.0**floor))
            axes.stairs(heights, edges, baseline=floor, fill=True, color=colour, alpha=0.6)
        powers = range(0, floor, -2)
        axes.set_yticks(powers, [f"1e{power}" if power else "1" for power in powers])
        axes.set(ylim=(floor, 0), ylabel="" if place % _COLUMNS else "Share of pairs")
        axes.locator_params(axis="x", nbins=5)
    figure.legend(axes.patches, ["genuine", "impostor"], loc="upper center", ncols=2)
    return figure


def scatter(study: Study, rows: Sequence[int], sources: Sequence[str]) -> Figure | None:
    """Plot two sources with the boundaries of the fusers in `rows`; None if no pair has both."""
    trial = study.trials[0]
    assert trial.sample is not None
    used = trial.outcomes[rows[0]].contender.sources
    pairs = trial.sample.of_sources(used)
    pairs = pairs.where(np.asarray(np.isfinite(pairs.scores).all(axis=1)))
    if not len(pairs):
        return None
    figure, axes = new_plot(*(short(sources[source]) for source in used))
    genuine = pairs.scores[pairs.genuine]
    clouds = (pairs.scores[~pairs.genuine], genuine[:: len(genuine) // _PLOTTED_GENUINE + 1])
    handles = []
    for points, size, colour in zip(clouds, (3, 4.5), ("#f0b48a", "#8a93a6"), strict=True):
        axes.plot(*points.T, ".", markersize=size, markeredgewidth=0, color=colour, rasterized=True)
        handles.append(Line2D([], [], linestyle="", marker="o", color=colour))
    if all(map(len, clouds)):  # the boundaries run close to the impostors
        reach = np.maximum(np.median(genuine, axis=0), clouds[0].max(axis=0))
        starts = np.array([axes.get_xlim()[0], axes.get_ylim()[0]])
        right, top = reach + (reach - starts) / 20
        axes.set(xlim=(None, right), ylim=(None, top))
    mesh = np.meshgrid(np.linspace(*axes.get_xlim(), _GRID), np.linspace(*axes.get_ylim(), _GRID))
    nodes = np.stack(mesh, axis=-1).reshape(-1, 2)
    coverage = None if pairs.coverage is None else np.median(pairs.coverage, axis=0) + 0 * nodes
    for place, row in enumerate(rows):
        outcome, style = trial.outcomes[row], line_style(place)
        fused = outcome.contender.fuse(nodes, coverage).reshape(_GRID, _GRID)
        if fused.min() < outcome.boundary < fused.max():
            dashes = [style["linestyle"]]
            axes.contour(*mesh, fused, [outcome.boundary], colors=style["color"], linestyles=dashes)
        handles.append(Line2D([], [], **style))
    add_legend(axes, handles, ["impostor", "genuine", *(study.results[row].name for row in rows)])
    return figure
