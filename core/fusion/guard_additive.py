"""For more sources than a grid can span: rising curves whose sum ranks rows as the fuser does."""

import numpy as np

from irisfuse.core.values import Array, Bools, Floats

LEADERS = 2
_PIECES = 12
_CUTS = np.linspace(0.1, 0.9, 17)
_SMOOTHING = 0.3
_SHRINKAGE = 0.01


def leaders(scores: Floats, scale: Floats) -> Floats:
    """(rows, LEADERS): the highest standard scores. Terms in them let sources vote, or outvote."""
    best = np.full((LEADERS, len(scores)), -np.inf)
    for standard in np.fmax((scores - scale[0]) / scale[1], -np.inf).T:
        for place in range(LEADERS):
            best[place], standard = (
                np.maximum(best[place], standard),
                np.minimum(best[place], standard),
            )
    best[np.arange(LEADERS)[:, None] >= (~np.isnan(scores)).sum(axis=1)] = np.nan
    return best.T


def rising_curves(rows: Floats, fused: Floats, rising: Bools, knots: Floats) -> Floats:
    """(columns, knots + 1): each column's term at its knots and at NaN.

    This is ordinal logistic regression on which side of several thresholds the fuser puts each
    row. Only real rows are used, so what the fuser does far from them has no say.
    """
    from scipy.optimize import minimize
    from scipy.special import expit

    fused = np.nan_to_num(fused, nan=-np.inf)
    above = fused[:, None] > np.unique(np.quantile(fused, _CUTS, method="lower"))
    basis = np.hstack([_ramps(column, edges) for column, edges in zip(rows.T, knots, strict=True)])
    terms = basis.shape[1]

    def cost(guess: Floats) -> tuple[float, Floats]:
        weights = guess[:terms].reshape(len(knots), -1)
        logits = (basis @ guess[:terms])[:, None] - guess[terms:]
        errors = expit(logits) - above
        bends = np.diff(weights[:, :_PIECES])
        pull = _SHRINKAGE * weights
        pull[:, 1:_PIECES] += _SMOOTHING * bends
        pull[:, : _PIECES - 1] -= _SMOOTHING * bends
        loss = np.logaddexp(0, np.where(above, -logits, logits)).sum() + (pull * weights).sum() / 2
        return loss, np.append(errors.sum(axis=1) @ basis + pull.ravel(), -errors.sum(axis=0))

    least = np.full(terms + above.shape[1], -np.inf)
    least[:terms].reshape(len(knots), -1)[rising, :_PIECES] = 0
    bounds = [(low, None) for low in least]
    best = minimize(cost, np.zeros(len(least)), jac=True, bounds=bounds, options={"maxiter": 200}).x
    weights = best[:terms].reshape(len(knots), -1)
    pairs = zip(knots, weights, strict=True)
    curves: Array = np.array([_ramps(np.append(k, np.nan), k) @ weight for k, weight in pairs])
    curves[rising, :-1] = np.maximum.accumulate(curves[rising, :-1], axis=1)
    return curves


def _ramps(column: Floats, knots: Floats) -> Floats:
    """(rows, pieces + 1): how far a value has climbed each run of knots; whether it is NaN."""
    place = np.interp(column, knots, np.linspace(0, _PIECES, len(knots)))
    ramps = np.clip(place[:, None] - np.arange(_PIECES), 0, 1) - (np.arange(_PIECES) < _PIECES / 2)
    return np.column_stack([np.nan_to_num(ramps), np.isnan(column)])
