"""Intervals and paired tests, by resampling subjects: pairs that share one are not independent."""

from collections.abc import Sequence

import numpy as np

from irisfuse.core.values import Array, Floats
from irisfuse.study.measures.curve import Curve
from irisfuse.study.measures.rates import Intervals, by_fmr

REPLICATES = 1000
MIN_SUBJECTS = 5
_EXACT_RANKS = 300
"""Past this rank in a tail, ever wider steps of 1/300 of the rank are taken."""
_RANKS_PER_THRESHOLD = 8


def subject_draws(subjects: int, seed: int) -> Floats:
    """Count how often each replicate draws each subject, as a (subjects, replicates) array.

    All methods of a study use the same draws, which is what pairs their tests.
    """
    rng = np.random.default_rng([seed, 1])
    draws = np.empty((subjects, REPLICATES), np.float32)
    for replicate in draws.T:
        replicate[:] = np.bincount(rng.integers(subjects, size=subjects), minlength=subjects)
    return draws


def replicates(
    curve: Curve, genuine: Array, impostor: Array, draws: Floats, fmrs: Sequence[float]
) -> Floats | None:
    """Measure the EER and each target's FNMR in each replicate: (1 + targets, replicates).

    `genuine` holds each genuine score's subject and `impostor` each impostor's two, in the curve's
    order. A genuine pair counts as often as its subject is drawn, and an impostor pair as often as
    the product of its subjects' counts. With too few subjects the result is None.
    """
    from scipy.sparse import csr_array

    if len(np.unique(genuine)) < MIN_SUBJECTS:
        return None
    ranking, count = curve.impostor, len(impostor)
    edges = count - _steps(count)[::-1]
    weights = np.diff(edges if ranking.below is None else ranking.below[edges])
    chosen = (edges[:-1] + edges[1:]) // 2
    scores, (first, second) = ranking.scores[chosen], impostor[chosen].T

    lowest = curve.genuine.scores[_marks(_steps(len(genuine))[:-1])]
    highest = np.nextafter(_marks(scores[::-1]), np.inf)
    thresholds = np.unique(np.concatenate([lowest, highest, curve.threshold([1, *fmrs])]))
    thresholds = thresholds[np.isfinite(thresholds)]

    def share_under(values: Floats, rows: Array, weight: Array, drawn: Floats) -> Floats:
        cells = (np.searchsorted(thresholds, values, "right"), rows)
        table = csr_array((weight.astype(np.float32), cells), (len(thresholds) + 1, len(drawn)))
        under = np.cumsum(table @ drawn, axis=0, dtype=float)
        return np.asarray(under[:-1] / np.where(under[-1] > 0, under[-1], np.nan))

    fnmr = share_under(curve.genuine.scores, genuine, np.ones(len(genuine)), draws)
    fmr = 1 - share_under(scores, np.arange(len(chosen)), weights, draws[first] * draws[second])
    places = [np.abs(fmr - fnmr).argmin(axis=0), *((fmr > at + 1e-12).sum(axis=0) for at in fmrs)]
    each = np.arange(draws.shape[1])
    eer = (fmr[places[0], each] + fnmr[places[0], each]) / 2
    return np.array([eer, *(fnmr[np.minimum(at, len(fnmr) - 1), each] for at in places[1:])])


def intervals(drawn: Floats, estimates: Sequence[float], fmrs: Sequence[float]) -> Intervals:
    """The middle 95% of `replicates`, widened to hold the estimates."""
    low, high = np.nanpercentile(drawn, [2.5, 97.5], axis=1)
    ends = np.stack([np.minimum(low, estimates), np.maximum(high, estimates)], axis=1)
    at_fmr = {key: (first, last) for key, (first, last) in by_fmr(fmrs, ends[1:]).items()}
    return Intervals((float(ends[0, 0]), float(ends[0, 1])), at_fmr)


def paired_p(first: Floats, second: Floats) -> Floats:
    """For each row of two methods' `replicates`, the two-sided p-value of their difference."""
    difference = np.round(first - second, 12)
    rarer = np.minimum((difference <= 0).sum(axis=1), (difference >= 0).sum(axis=1))
    return np.asarray(np.minimum(2 * (rarer + 1) / (np.isfinite(difference).sum(axis=1) + 1), 1))


def holm(p: Floats) -> Floats:
    """Correct p-values by Holm's method, for as many comparisons as there are along axis 0."""
    order = np.argsort(p, axis=0)
    scaled = (np.take_along_axis(p, order, 0).T * np.arange(len(p), 0, -1)).T
    corrected = np.minimum(np.maximum.accumulate(scaled), 1)
    return np.take_along_axis(corrected, np.argsort(order, axis=0), 0)


def _steps(count: int) -> Array:
    """Ranks from 0 to `count`: every one at first, then in geometric steps."""
    powers = np.arange(max(np.log(count / _EXACT_RANKS), 0) * _EXACT_RANKS + 1)
    wide = _EXACT_RANKS * np.exp(powers / _EXACT_RANKS)
    ranks = np.concatenate([np.arange(_EXACT_RANKS), wide, [count]]).astype(np.int64)
    return np.unique(np.minimum(ranks, count))


def _marks(tail: Array) -> Array:
    """The places along a tail, extreme end first, where thresholds are tried."""
    dense = _EXACT_RANKS // _RANKS_PER_THRESHOLD
    return np.concatenate([tail[:dense], tail[dense::_RANKS_PER_THRESHOLD], tail[-1:]])
