"""DET, ROC, CMC and open-set curves, each the mean over the splits."""

from collections.abc import Iterator, Sequence
from statistics import NormalDist

import numpy as np
from matplotlib.figure import Figure

from irisfuse.core.values import Floats
from irisfuse.study.experiments.results import Study
from irisfuse.study.report.axes import add_legend, line_style, new_plot

_FMR_TICKS = 10.0 ** np.arange(-7, 0)
_FNMR_TICKS = np.array([1e-5, 1e-4, 1e-3, 3e-3, 0.01, 0.02, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8, 0.95])


def det(study: Study, rows: Sequence[int]) -> Figure:
    """FNMR against FMR, both on the normal deviate scale."""
    return _trade_off(study, rows, "det", "FMR %", "FNMR %")


def open_set(study: Study, rows: Sequence[int]) -> Figure:
    """FNIR against FPIR, on the same scales."""
    return _trade_off(study, rows, "open_set", "FPIR %", "FNIR %")


def _trade_off(study: Study, rows: Sequence[int], kind: str, x: str, y: str) -> Figure:
    figure, axes = new_plot(x, y)
    curves = list(_curves(study, rows, kind))
    lines = [
        axes.plot(_deviates(fmr), _deviates(fnmr), **line_style(place))[0]
        for place, (fmr, fnmr) in enumerate(curves)
    ]
    errors = np.concatenate([fnmr[fnmr > 0] for _, fnmr in curves] + [[0.01]])
    for axis, ticks in ((axes.xaxis, _FMR_TICKS), (axes.yaxis, _FNMR_TICKS)):
        axis.set_ticks(_deviates(ticks), _percents(ticks))
    axes.set_xlim(*_deviates(np.array([min(0.01, *(fmr[0] for fmr, _ in curves)), 0.3])))
    axes.set_ylim(*_deviates(np.array([errors.min() / 2, min(1.5 * errors.max(), 0.97)])))
    add_legend(axes, lines, [study.results[row].name for row in rows])
    return figure


def roc(study: Study, rows: Sequence[int]) -> Figure:
    """GAR against FMR."""
    figure, axes = new_plot("FMR %", "GAR %")
    curves = list(_curves(study, rows))
    lines = [
        axes.plot(np.log10(fmr), 100 * (1 - fnmr), **line_style(place))[0]
        for place, (fmr, fnmr) in enumerate(curves)
    ]
    ticks = np.append(_FMR_TICKS, 1)
    axes.set_xticks(np.log10(ticks), _percents(ticks))
    axes.set_xlim(np.log10(min(0.01, *(fmr[0] for fmr, _ in curves))), 0)
    axes.ticklabel_format(axis="y", useOffset=False)
    add_legend(axes, lines, [study.results[row].name for row in rows])
    return figure


def cmc(study: Study, rows: Sequence[int]) -> Figure:
    """The identification rate against the rank."""
    figure, axes = new_plot("Rank", "Identified %")
    lines = []
    for place, row in enumerate(rows):
        rates = study.results[row].cmc or {}
        ranks, shares = list(map(int, rates)), 100 * np.array(list(rates.values()))
        lines += axes.plot(ranks, shares, marker=".", **line_style(place))
        axes.set_xticks(ranks)
    low = min(axes.get_ylim()[0], 99.9)
    axes.set_ylim(low, min(axes.get_ylim()[1], 100 + (100 - low) / 20))
    axes.ticklabel_format(axis="y", useOffset=False)
    add_legend(axes, lines, [study.results[row].name for row in rows])
    return figure


def reject(study: Study, rows: Sequence[int], measure: str) -> Figure:
    """The FNMR against the share of the genuine pairs that a measure rejects."""
    figure, axes = new_plot(f"Genuine pairs rejected by {measure}, %", "FNMR %")
    lines = []
    for place, row in enumerate(rows):
        points = 100 * np.array(list(study.results[row].reject_curves[measure].values()))
        lines += axes.plot(*points, **line_style(place))
    axes.set(xlim=(0, None), ylim=(0, None))
    add_legend(axes, lines, [study.results[row].name for row in rows])
    return figure


def _curves(
    study: Study, rows: Sequence[int], kind: str = "det"
) -> Iterator[tuple[Floats, Floats]]:
    for row in rows:
        across, up = study.results[row].curves[kind].values()
        yield np.array(across), np.array(up)


def _deviates(rates: Floats) -> Floats:
    return np.array([NormalDist().inv_cdf(rate) for rate in np.clip(rates, 1e-12, 1 - 1e-12)])


def _percents(rates: Floats) -> list[str]:
    return [
        f"{100 * rate:.4g}" if rate > 5e-5 else f"1e{np.log10(100 * rate):.0f}" for rate in rates
    ]
