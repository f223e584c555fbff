"""`Metrics` and `error_rates`: the figures that sum up a set of scores."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from irisfuse.core.errors import InputError
from irisfuse.core.fusion.separation import auc, d_prime
from irisfuse.study.measures.curve import Curve

FMRS = (1e-2, 1e-3, 1e-4)
"""The target false match rates that are always reported."""
_ENOUGH_FALSE_MATCHES = 10

ByFmr = Mapping[str, float]
"""A value for each target false match rate, whose key is the rate written out: "0.0001"."""


@dataclass(frozen=True)
class Intervals:
    """95% intervals from resampling subjects."""

    eer: tuple[float, float]
    fnmr_at_fmr: Mapping[str, tuple[float, float]]


@dataclass(frozen=True, kw_only=True)
class Metrics:
    """The error rates of one method, as fractions. Failed comparisons count as non-matches.

    Attributes
    ----------
    eer, eer_threshold
        The equal error rate, and the threshold that gives it.
    fnmr_at_fmr, gar_at_fmr
        The lowest FNMR with an FMR at or below each target, and 1 minus that. The keys are the
        targets written out, such as "0.0001".
    fmr_reached, threshold_at_fmr
        The FMR and the threshold at each of those operating points.
    d_prime
        The distance between the classes' means, in pooled standard deviations.
    auc
        How often a genuine pair outscores an impostor pair.
    genuine, impostor, failed
        The numbers of pairs. The failed ones are among the other two.
    failure_rate
        The share of all pairs that failed.
    fnir_at_fpir, fpir_reached, threshold_at_fpir
        Open-set identification, for the targets "0.1", "0.01" and "0.001". The FNIR is the share
        of mated searches whose mate is below the threshold, and the FPIR is the share of the
        others in which anybody reaches it. None if the scores don't form searches.
    searches
        How many searches were "mated", and how many "non_mated".
    curves
        Points to plot: "det" has the lists "fmr" and "fnmr", and "open_set" has "fpir" and "fnir".
        Outside a study, each also has "threshold".
    notes
        Reasons to doubt a figure, such as too few impostors.
    """

    eer: float
    eer_threshold: float
    fnmr_at_fmr: ByFmr
    gar_at_fmr: ByFmr
    fmr_reached: ByFmr
    threshold_at_fmr: ByFmr
    d_prime: float | None
    auc: float
    genuine: int
    impostor: int
    failed: int
    failure_rate: float
    intervals: Intervals | None = None
    """The 95% intervals, or None if the scores had no subject ids."""
    cmc: Mapping[str, float] | None = None
    """By rank, the share of searches that find the right subject at that rank or better."""
    fnir_at_fpir: ByFmr | None = None
    fpir_reached: ByFmr | None = None
    threshold_at_fpir: ByFmr | None = None
    searches: Mapping[str, float] | None = None
    curves: Mapping[str, Mapping[str, Sequence[float]]] = field(repr=False)
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, curve: Curve, fmrs: Sequence[float], **more: Any) -> Self:
        """Read the error rates off a curve.

        Parameters
        ----------
        curve
            The ranked genuine and impostor scores.
        fmrs
            The false match rates at which to report, as fractions.
        **more
            Values for the fields that a curve doesn't give.

        Returns
        -------
        Metrics
            The rates, thresholds and counts.
        """
        thresholds = curve.threshold(fmrs)
        fnmr, rankings = curve.fnmr(thresholds), (curve.genuine, curve.impostor)
        genuine, impostor = (round(ranking.total) for ranking in rankings)
        failed = round(sum(ranking.failed for ranking in rankings))
        return cls(
            eer=curve.eer(),
            eer_threshold=curve.eer_threshold(),
            curves={"det": curve.points("fmr", "fnmr")},
            fnmr_at_fmr=by_fmr(fmrs, fnmr),
            gar_at_fmr=by_fmr(fmrs, 1 - fnmr),
            fmr_reached=by_fmr(fmrs, curve.fmr(thresholds)),
            threshold_at_fmr=by_fmr(fmrs, curve.attained(thresholds)),
            d_prime=d_prime(curve.genuine, curve.impostor),
            auc=auc(curve.genuine, curve.impostor),
            genuine=genuine,
            impostor=impostor,
            failed=failed,
            failure_rate=failed / (genuine + impostor),
            notes=scarcity(impostor, fmrs),
            **more,
        )


def error_rates(genuine: ArrayLike, impostor: ArrayLike, fmr: Iterable[float] = ()) -> Metrics:
    """Measure the error rates of two arrays of scores.

    Parameters
    ----------
    genuine, impostor
        Scores in which higher is more alike. NaN is a failed comparison, and never matches.
    fmr
        False match rates to report besides 0.01, 0.001 and 0.0001.

    Returns
    -------
    Metrics
        The rates. There are no intervals, since those need subject ids.

    Raises
    ------
    InputError
        If either array is empty.
    """
    return Metrics.of(Curve.of(genuine, impostor), targets(fmr))


def targets(more: Iterable[float]) -> tuple[float, ...]:
    """The usual target false match rates and `more`, checked, from the highest to the lowest."""
    fmrs = {*FMRS, *more}
    for fmr in fmrs:
        if not 0 <= fmr < 1:
            raise InputError(
                f"A false match rate is a fraction below 1, such as 1e-4; got {fmr:g}."
            )
    return tuple(sorted(fmrs, reverse=True))


def by_fmr(fmrs: Sequence[float], values: ArrayLike) -> dict[str, Any]:
    """Pair each target false match rate, written out as text, with its value."""
    keys = (np.format_float_positional(float(fmr), trim="-") for fmr in fmrs)
    return dict(zip(keys, np.asarray(values).tolist(), strict=True))


def percent(fmr: float | str) -> str:
    """A target as tables show it: 0.01%."""
    return f"{np.format_float_positional(100 * float(fmr), precision=12, trim='-')}%"


def with_interval(rate: float, interval: tuple[float, float] | None) -> str:
    """A rate in percent, with its interval in brackets."""
    ends = f" [{100 * interval[0]:.2f}, {100 * interval[1]:.2f}]" if interval else ""
    return f"{100 * rate:.3f}{ends}"


def scarcity(impostors: int, fmrs: Sequence[float], kind: str = "") -> tuple[str, ...]:
    """A note if there are too few impostors for any of the targets."""
    unsure = [fmr for fmr in fmrs if 0 < fmr * impostors < _ENOUGH_FALSE_MATCHES]
    if not unsure:
        return ()
    return (
        f"{impostors:,} {kind}impostor pairs are too few for an FMR of {percent(max(unsure))} or "
        f"less: {_ENOUGH_FALSE_MATCHES / max(unsure):,.0f} would give {_ENOUGH_FALSE_MATCHES} "
        "false matches to set that threshold by.",
    )
