"""A fuser's values on a grid, made to rise along every score."""

import numpy as np

from irisfuse.core.fusion.guard_probe import Probe
from irisfuse.core.values import Array, Bools, Floats


def place_knots(column: Floats, genuine: Bools, count: int) -> Floats:
    """`count` rising values for one column of a tail-keeping sample: densest where classes meet."""
    present = ~np.isnan(column)
    values = column[present] if present.any() else np.zeros(1)
    low, high = values.min(), values.max()
    shares = np.linspace(0, 1, 512)
    pool = [np.quantile(values, shares[::2]), np.linspace(np.median(values), high, 256)]
    for members, steps in ((~genuine, shares), (genuine, shares**3)):
        if (present & members).any():
            pool.append(np.quantile(column[present & members], steps))
    # The last knots follow the fuser past the training scores.
    beyond = high + (high - low or abs(high) or 1) * 4.0 ** np.arange(1 + (count > 64) * 3)
    inside = np.quantile(np.unique(np.concatenate(pool)), np.linspace(0, 1, count - len(beyond)))
    return np.sort(np.concatenate([inside, beyond]))


def rising_table(
    fuser: Probe, axes: Array, knots: Floats, impostors: Floats, pivot: Floats
) -> Floats:
    """The fuser at the knots of the columns `axes`, and at NaN, with all other columns NaN.

    A fuser that already rises is left as it is. Otherwise the correction spreads outwards
    from `pivot`, the typical impostor: a node above it is raised to the best on its way there,
    and a node below it lowered to the worst. So what the fuser does far out, where it has
    drifted to its bias, never reaches the impostors. Nor is a node left above the fuser's
    value for any of the `impostors` that is at least as alike.
    """
    count, sources = knots.shape[1], fuser.sources
    grids = np.meshgrid(*(np.append(knots[column], np.nan) for column in axes), indexing="ij")
    nodes = np.full((grids[0].size, len(knots)), np.nan)
    nodes[:, axes] = np.stack(grids, axis=-1).reshape(-1, len(axes))
    table = fuser(nodes).reshape(grids[0].shape)

    rows, cells = np.full_like(impostors, np.nan), []
    for column in axes:
        missing = np.isnan(impostors[:, column])
        cell = np.maximum(np.searchsorted(knots[column], impostors[:, column], "right") - 1, 0)
        cells.append(np.where(missing, count, cell))
        given = impostors[:, column] if column < sources else knots[column, cell]
        rows[~missing, column] = given[~missing]
    ceiling = np.full_like(table, np.inf)
    np.fmin.at(ceiling, tuple(cells), fuser(rows))

    table[np.isnan(table)] = np.nanmin(table, initial=0)
    for axis in np.flatnonzero(axes < sources):
        line, cap = np.moveaxis(table, axis, 0)[:count], np.moveaxis(ceiling, axis, 0)[:count]
        middle = min(int(np.searchsorted(knots[axes[axis]], pivot[axes[axis]])), count - 1)
        np.maximum.accumulate(line[middle:], out=line[middle:])
        np.minimum.accumulate(line[middle::-1], out=line[middle::-1])
        np.minimum.accumulate(cap[::-1], out=cap[::-1])
    return np.asarray(np.minimum(table, ceiling))
