"""Every figure of a study, drawn and saved."""

import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import ceil

from matplotlib import rc_context
from matplotlib.figure import Figure

from irisfuse.core.values import Array
from irisfuse.study.experiments.results import Study
from irisfuse.study.report import bit_plots, curve_plots, score_plots

_METHODS_A_FIGURE = 12
_SCATTERS = 6


@dataclass(frozen=True)
class Drawn:
    """One finished figure, with the content of its file in each format."""

    name: str
    section: str
    caption: str
    wide: bool
    files: Mapping[str, bytes]


def draw_figures(
    study: Study, sources: Sequence[str], reliability: Mapping[str, Array], formats: Sequence[str]
) -> list[Drawn]:
    """Draw every figure that suits the study. The same study always gives the same bytes."""
    style = rc_context(
        {
            "font.size": 8,
            "axes.titlesize": 9,
            "lines.linewidth": 1.1,
            "axes.spines.top": False,
            "axes.spines.right": False,
            "grid.alpha": 0.3,
            "legend.frameon": False,
            "pdf.fonttype": 42,
            "svg.fonttype": "none",
            "svg.hashsalt": "irisfuse",
            "text.parse_math": False,
            "text.usetex": False,
        }
    )
    with style, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        return [
            Drawn(name, section, caption, figure.get_figwidth() > 7, _files(figure, formats))
            for name, section, caption, figure in _figures(study, sources, reliability)
        ]


def _files(figure: Figure, formats: Sequence[str]) -> dict[str, bytes]:
    files = {}
    for kind in formats:
        file = io.BytesIO()
        undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}[kind]
        figure.savefig(file, format=kind, dpi=150, metadata=undated)
        files[kind] = file.getvalue()
    return files


def _figures(
    study: Study, sources: Sequence[str], reliability: Mapping[str, Array]
) -> Iterator[tuple[str, str, str, Figure]]:
    for number, rows in enumerate(_families(study), 1):
        caption = "DET curves. Where a method refuses no genuine pair, it has no line."
        yield f"det-{number}", "Curves", caption, curve_plots.det(study, rows)
        yield f"roc-{number}", "Curves", "ROC curves.", curve_plots.roc(study, rows)
        if all(study.results[row].cmc for row in rows):
            caption = "CMC curves, with each subject's first sample enrolled."
            yield f"cmc-{number}", "Curves", caption, curve_plots.cmc(study, rows)
        if all(study.results[row].searches for row in rows):
            caption = "Open-set identification. Where a method misses no mate, it has no line."
            yield f"open-set-{number}", "Curves", caption, curve_plots.open_set(study, rows)
        curves = [study.results[row].reject_curves for row in rows]
        if all(curves) and any(points["fnmr"][0] for own in curves for points in own.values()):
            for measure in curves[0]:
                caption = (
                    "Error against reject in the first split, at the threshold that the training "
                    "subjects set for FMR 0.01%. A measure that foresees errors falls steeply."
                )
                drawn = curve_plots.reject(study, rows, measure)
                yield f"reject-{measure}-{number}", "Quality", caption, drawn
        caption = "Genuine and impostor scores in the first split; higher is more alike."
        yield f"scores-{number}", "Scores", caption, score_plots.histograms(study, rows)
    fused: dict[tuple[int, ...], list[int]] = {}
    for row, outcome in enumerate(study.trials[0].outcomes):
        if len(outcome.contender.sources) == 2:
            fused.setdefault(outcome.contender.sources, []).append(row)
    for number, rows in enumerate(list(fused.values())[:_SCATTERS], 1):
        if figure := score_plots.scatter(study, rows[:_METHODS_A_FIGURE], sources):
            caption = (
                "Test pairs of the first split, up to the genuine median, and each fuser's "
                "boundary at FMR 0.01%."
            )
            yield f"boundaries-{number}", "Boundaries", caption, figure
    if reliability:
        caption = "Bit reliability on the training subjects. Each panel is laid out as its code is."
        yield "reliability", "Bits", caption, bit_plots.reliability(reliability)
    if study.bit_studies:
        caption = (
            "EER of each block of bits alone (above) and of the leading bits together (below), "
            "on test subjects, in the code's own order and ranked by reliability."
        )
        yield "bits", "Bits", caption, bit_plots.blocks(study.bit_studies)


def _families(study: Study) -> Iterator[list[int]]:
    """Group the methods that are drawn in the same figure."""
    for group in dict.fromkeys(result.group for result in study.results):
        rows = [row for row, result in enumerate(study.results) if result.group == group]
        size = ceil(len(rows) / ceil(len(rows) / _METHODS_A_FIGURE))
        for start in range(0, len(rows), size):
            yield rows[start : start + size]
