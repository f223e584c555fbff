"""Makes the monotone guard's tables from a fuser's answers.

Sources that the fuser adds up or averages get a table each. Up to four that it mixes share one
table. For more, a sum of curves is fitted to its ranking. If the fuser heeds quality, each quality
is a further axis, along which a table may fall.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from irisfuse.core.extension.contracts import LabelledScores, State
from irisfuse.core.fusion.guard import KNOTS, leading_scores
from irisfuse.core.values import Array, Bools, Floats

Fuse = Callable[[Floats, Floats | None], Floats]
_Ask = Callable[[Floats], Floats]
"""The fuser as a function of rows that hold the scores and then any qualities."""

_LARGEST = 1e38
_PIECES = 12
_CUTS = np.linspace(0.1, 0.9, 17)
_SMOOTHING, _SHRINKAGE = 0.3, 0.01


def fit_guard(fuse: Fuse, sample: LabelledScores, scale: Floats, unbounded: bool) -> State:
    """The state of a `Guard`, from a `tail_sample` and the impostors' centres and spreads.

    With `unbounded`, fitted curves go on rising past the impostors, where no data shape them.
    """
    rows, sources = _with_every_column(sample.scores), sample.scores.shape[1]
    ask = partial(_asked, fuse, sources, None)
    if sample.quality is not None:
        quality = _with_every_column(np.where(np.isnan(rows), np.nan, sample.quality))
        ask = partial(_asked, fuse, sources, np.nanmedian(quality, axis=0))
        if not _agree(ask(both := np.hstack([rows, quality])), ask(rows)):
            rows = both
    width, columns = rows.shape[1], np.arange(rows.shape[1])

    # In use any source may be missing, so the fuser is also tried with some of them hidden.
    hidden = np.random.default_rng(0).random((len(rows), sources)) < min(0.5, 1.5 / sources)
    varied = np.vstack([rows, np.where(np.tile(hidden, width // sources), np.nan, rows)])
    varied = varied[~np.isnan(varied[:, :sources]).all(axis=1)]
    fused, present = ask(varied), ~np.isnan(varied[:, :sources]).T
    alone = [ask(np.where(columns % sources == own, varied, np.nan)) for own in range(sources)]
    total = np.sum(alone, axis=0, where=present)
    summed = _agree(total, fused)
    averaged = not summed and _agree(total / present.sum(axis=0), fused)

    as_curves = not (summed or averaged or width in KNOTS)
    if as_curves:
        rows, varied = (
            np.hstack([r, leading_scores(r[:, :sources], scale)]) for r in (rows, varied)
        )
        axes = np.arange(width + 2)[:, None]
    else:
        axes = columns.reshape(-1, sources).T if summed or averaged else columns[None]
    knots = np.array([_knots(column, sample.genuine, KNOTS[axes.shape[1]]) for column in rows.T])
    impostors = rows[~sample.genuine]
    if as_curves:
        rising = np.append(columns < sources, [True, True])
        tables = _rising_curves(varied, fused, rising, knots)
        for column in np.flatnonzero(rising & unbounded):
            curve = tables[column, :-1]
            curve[:] = _kept_rising(curve, knots[column], impostors[:, column])
    else:
        tables = np.array([_rising_table(ask, own, knots, impostors, scale[0]) for own in axes])
    if summed or averaged:
        tables[:, -1] = 0  # a missing source adds nothing
    return {
        "scale": scale,
        "axes": axes,
        "knots": knots,
        "tables": np.clip(tables, -_LARGEST, _LARGEST).astype(np.float32),
        "form": np.array([width > sources, as_curves, averaged]),
    }


def _asked(fuse: Fuse, sources: int, usual_quality: Floats | None, rows: Floats) -> Floats:
    """The fuser's values. It is shown no row without a score, and no score without a quality."""
    scored = ~np.isnan(rows[:, :sources]).all(axis=1)
    scores, given = np.hsplit(rows[scored], [sources])
    quality = usual_quality
    if quality is not None:
        quality = np.where(np.isnan(given), quality, given) if given.size else quality
        quality = np.where(np.isnan(scores), np.nan, quality)
    values = np.full(len(rows), np.nan)
    if len(scores):
        values[scored] = fuse(scores, quality)
    return values


def _with_every_column(values: Floats) -> Floats:
    """A copy in which a wholly missing column is filled from the others, so that it gets knots."""
    highest = np.nan_to_num(np.fmax.reduce(values, axis=1, keepdims=True))
    return np.where(np.isnan(values).all(axis=0), highest, values).astype(float)


def _agree(ours: Floats, theirs: Floats) -> bool:
    typical = np.median(np.nan_to_num(np.abs(theirs), posinf=0))
    return bool(np.allclose(ours, theirs, rtol=1e-6, atol=1e-7 * typical, equal_nan=True))


def _knots(column: Floats, genuine: Bools, count: int) -> Floats:
    """Choose `count` rising values for one column, most densely where the classes meet."""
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


def _rising_table(
    ask: _Ask, axes: Array, knots: Floats, impostors: Floats, pivot: Floats
) -> Floats:
    """Tabulate the fuser at the knots of the columns `axes`, and at NaN, and make it rise.

    Corrections spread outwards from `pivot`, the typical impostor: a node above it is raised to the
    best on its way there, and a node below it is lowered to the worst. So what the fuser does far
    from its training data never reaches the impostors. Nor is a node left above the fuser's value
    for any of the `impostors` that is at least as alike.
    """
    count, sources = knots.shape[1], len(pivot)
    grids = np.meshgrid(*(np.append(knots[column], np.nan) for column in axes), indexing="ij")
    nodes = np.full((grids[0].size, len(knots)), np.nan)
    nodes[:, axes] = np.stack(grids, axis=-1).reshape(-1, len(axes))
    table = ask(nodes).reshape(grids[0].shape)

    rows, cells = np.full_like(impostors, np.nan), []
    for column in axes:
        missing = np.isnan(impostors[:, column])
        cell = np.maximum(np.searchsorted(knots[column], impostors[:, column], "right") - 1, 0)
        cells.append(np.where(missing, count, cell))
        given = impostors[:, column] if column < sources else knots[column, cell]
        rows[~missing, column] = given[~missing]
    ceiling = np.full_like(table, np.inf)
    np.fmin.at(ceiling, tuple(cells), ask(rows))

    table[np.isnan(table)] = np.nanmin(table, initial=0)
    for axis in np.flatnonzero(axes < sources):
        line, cap = np.moveaxis(table, axis, 0)[:count], np.moveaxis(ceiling, axis, 0)[:count]
        middle = min(int(np.searchsorted(knots[axes[axis]], pivot[axes[axis]])), count - 1)
        np.maximum.accumulate(line[middle:], out=line[middle:])
        np.minimum.accumulate(line[middle::-1], out=line[middle::-1])
        np.minimum.accumulate(cap[::-1], out=cap[::-1])
    return np.asarray(np.minimum(table, ceiling))


def _rising_curves(rows: Floats, fused: Floats, rising: Bools, knots: Floats) -> Floats:
    """Fit a curve to each column, so that their sum ranks the rows as the fuser does.

    This is ordinal logistic regression on which side of several thresholds the fuser puts each
    row. Only real rows are used, so what the fuser does far from them has no say.
    """
    from scipy.optimize import minimize
    from scipy.special import expit

    fused = np.nan_to_num(fused, nan=-np.inf)
    above = fused[:, None] > np.unique(np.quantile(fused, _CUTS, method="lower"))
    basis = np.hstack([_ramps(column, edges) for column, edges in zip(rows.T, knots, strict=True)])
    terms, bends = basis.shape[1], np.diff(np.eye(_PIECES + 1)[:_PIECES], axis=0)
    prior = _SHRINKAGE * np.eye(_PIECES + 1) + _SMOOTHING * bends.T @ bends

    def cost(guess: Floats) -> tuple[float, Floats]:
        logits = (basis @ guess[:terms])[:, None] - guess[terms:]
        errors, pull = (
            expit(logits) - above,
            np.ravel(guess[:terms].reshape(len(knots), -1) @ prior),
        )
        loss = np.logaddexp(0, np.where(above, -logits, logits)).sum() + pull @ guess[:terms] / 2
        return loss, np.append(errors.sum(axis=1) @ basis + pull, -errors.sum(axis=0))

    climbs = rising[:, None] & (np.arange(_PIECES + 1) < _PIECES)
    bounds = [(0 if up else None, None) for up in [*climbs.flat, *[False] * above.shape[1]]]
    best = minimize(cost, np.zeros(len(bounds)), jac=True, bounds=bounds, options={"maxiter": 200})
    weights = best.x[:terms].reshape(climbs.shape)
    nodes = [_ramps(np.append(edges, np.nan), edges) for edges in knots]
    curves: Floats = np.einsum("cnp,cp->cn", nodes, weights)
    curves[rising, :-1] = np.maximum.accumulate(curves[rising, :-1], axis=1)
    return curves


def _kept_rising(curve: Floats, knots: Floats, impostors: Floats) -> Floats:
    """Continue a curve past the highest impostor, with its mean slope over their upper half."""
    low, high = np.quantile(impostors[~np.isnan(impostors)].tolist() or [0], [0.5, 1])
    start, end = np.interp([low, high], knots, curve)
    line = end + (knots - high) * (end - start) / (high - low or 1)
    return np.where(knots > high, np.maximum(curve, line), curve)


def _ramps(column: Floats, knots: Floats) -> Floats:
    """(rows, pieces + 1): how far each value has climbed each run of knots, and if it is NaN."""
    place = np.interp(column, knots, np.linspace(0, _PIECES, len(knots)))
    ramps = np.clip(place[:, None] - np.arange(_PIECES), 0, 1) - (np.arange(_PIECES) < _PIECES / 2)
    return np.column_stack([np.nan_to_num(ramps), np.isnan(column)])
