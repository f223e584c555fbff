"""Each source's scores on a common scale, whatever failure codes lie among them."""

from collections.abc import Callable

import numpy as np

from irisfuse.core.errors import ModelError
from irisfuse.core.extension.contracts import LabelledScores, ScoreFuser, State
from irisfuse.core.values import Floats

Estimator = Callable[[Floats, Floats], tuple[float, float]]
"""A function from one source's impostor and genuine scores to its centre and spread."""

_FENCE = 10  # in the impostors' upward deviations, which a failure code can't inflate
_LARGEST = 1e30


def fit_scaling(training: LabelledScores, estimator: Estimator) -> State:
    """Each source's `centre`, `spread`, `floor` and `top`; NaN if it lacks either class.

    A score far below all impostors is a failure code. It is left out, and so is under the floor.
    """
    fitted = np.full((training.scores.shape[1], 4), np.nan)
    for source, column in enumerate(training.scores.T):
        finite = np.isfinite(column)
        impostors = column[finite & ~training.genuine].astype(float)
        genuine = column[finite & training.genuine].astype(float)
        if not len(impostors) or not len(genuine):
            continue
        middle = min(np.median(impostors), genuine.max())
        upward = np.sqrt(np.mean(np.square(impostors[impostors >= middle] - middle)))
        fence = middle - _FENCE * upward
        impostors, genuine = impostors[impostors >= fence], genuine[genuine >= fence]
        floor, top = min(impostors.min(), genuine.min()), max(impostors.max(), genuine.max())
        centre, spread = estimator(impostors, genuine)
        if spread <= 1e-9 * (top - floor) or top == floor:
            spread = (top - floor) / _FENCE or 1
        fitted[source] = centre, spread, floor, top
    if np.isnan(fitted).all():
        raise ModelError(
            "A score fuser learns from genuine and impostor scores, and no source has both. "
            "Train on more subjects, with two or more samples each."
        )
    return dict(zip(("centre", "spread", "floor", "top"), fitted.T.copy(), strict=True))


def scaled(scores: Floats, scaling: State) -> Floats:
    """The scores on the common scale, a column at a time in memory.

    A source that training never showed becomes missing. A row that has no other is at the floor.
    """
    centre, spread, floor = scaling["centre"], scaling["spread"], scaling["floor"]
    values = np.array(scores, float, order="F")
    np.clip(values, floor, _LARGEST, out=values)
    if np.isnan(floor).any():
        values[np.isnan(values).all(axis=1) & ~np.isnan(scores).all(axis=1)] = floor
    values -= centre
    values /= spread
    return values


def fitted_scaling(fuser: ScoreFuser, scores: Floats) -> State:
    """The fuser's state, if it was fitted on as many sources as `scores` has."""
    if "floor" not in fuser.state:
        raise ModelError(f"The score fuser {fuser.name!r} must be fitted before it is used.")
    if scores.shape[1:] != fuser.state["floor"].shape:
        raise ModelError(
            f"The score fuser {fuser.name!r} was fitted on {len(fuser.state['floor'])} sources, "
            f"not on {scores.shape[-1]}."
        )
    return fuser.state
