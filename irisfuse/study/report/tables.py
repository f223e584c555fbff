"""A study's tables, for the page, the terminal, LaTeX and spreadsheets."""

import csv
import io
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from irisfuse.study.experiments.results import Result, Study
from irisfuse.study.files.writing import as_text
from irisfuse.study.measures.rates import FMRS, by_fmr, percent, with_interval

(HEADLINE,) = by_fmr(FMRS[-1:], [0])
"""The target at which both papers compare."""

_HEADING_WIDTH = 9
_ROWS_A_PAGE = 40
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    | {"[": "{[}", "]": "{]}", "*": "{*}"}
    | dict.fromkeys(map(chr, range(32)), " ")
)


@dataclass(frozen=True)
class Table:
    """A table whose cells are text. The first column names the row."""

    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


def tables_of(study: Study) -> dict[str, Table]:
    """All of the study's tables that have any rows, by name."""
    tables = {
        "errors": error_table(study),
        "tests": _tests(study),
        "operation": _operation(study),
        **{f"by {name}": _by(study, name) for r in study.results for name in r.by},
        "open set": _open_set(study),
        "separation": _separation(study),
        "masks": _masks(study),
        "fusers": _fusers(study),
        "files": _files(study),
    }
    return {name: table for name, table in tables.items() if table.rows}


def error_table(study: Study) -> Table:
    """The study's main table: each method's error rates."""
    rows = []
    for result in study.results:
        ranges = result.intervals
        row = {"Method": result.name, "Bits": _number(result.bits, "d")}
        row["EER %"] = with_interval(result.eer, ranges.eer if ranges else None)
        for key, fnmr in result.fnmr_at_fmr.items():
            interval = ranges.fnmr_at_fmr[key] if ranges else None
            row[f"FNMR % at FMR {percent(key)}"] = with_interval(fnmr, interval)
        rows.append(row)
    return _table(
        f"Error rates on test subjects{_over_splits(study)}, read off the test curve. Failed "
        "comparisons count as non-matches. In brackets: 95% intervals from resampling subjects.",
        rows,
    )


def _tests(study: Study) -> Table:
    rows = [
        {
            "Method": test.methods[0],
            "Against": test.methods[1],
            "EER, points": f"{100 * test.eer.difference:+.3f}",
            "p (EER)": f"{test.eer.corrected_p:.3f}",
            f"FNMR at {percent(HEADLINE)}, points": (
                f"{100 * test.fnmr_at_fmr[HEADLINE].difference:+.3f}"
            ),
            "p (FNMR)": f"{test.fnmr_at_fmr[HEADLINE].corrected_p:.3f}",
        }
        for test in study.baseline_tests
    ]
    return _table(
        "Paired tests against a baseline that was fixed beforehand, on the same resampled "
        "subjects. Above 0.05, the data don't tell the two apart. The p-values are two-sided, and "
        "each column is corrected for its number of comparisons by Holm's method.",
        rows,
    )


def _operation(study: Study) -> Table:
    rows = []
    for result in study.results:
        row = {"Method": result.name}
        for key, rates in result.at_training_threshold.items():
            row[f"FMR %, set for {percent(key)}"] = f"{100 * rates['fmr']:.4f}"
            row[f"FNMR %, set for {percent(key)}"] = f"{100 * rates['fnmr']:.3f}"
        rows += [row] * bool(result.at_training_threshold)
    return _table(
        f"As in use: each threshold is fixed on training subjects, and the rates are those that "
        f"it gives on test subjects{_over_splits(study)}. A fuser has a threshold for each "
        "pattern of missing sources.",
        rows,
    )


def _by(study: Study, name: str) -> Table:
    rows = []
    for result in study.results:
        for group in result.by.get(name, ()):
            rates = group["at_training_threshold"][HEADLINE]
            fmr, fnmr = (
                None if rates[key] is None else 100 * rates[key] for key in ("fmr", "fnmr")
            )
            rows.append(
                {
                    "Method": result.name,
                    "One sample": group["classes"][0],
                    "The other": group["classes"][1],
                    "FNMR %": _number(fnmr, ".2f"),
                    "Genuine": f"{group['genuine']:,}",
                    "FMR %": _number(fmr, ".4f"),
                    "Impostor": f"{group['impostor']:,}",
                }
            )
    pooled = " The splits are pooled, so a pair may count in several." * (len(study.trials) > 1)
    return _table(
        f"Errors by {name}, at the threshold that the training subjects set for an FMR of "
        f"{percent(HEADLINE)}.{pooled}",
        rows,
    )


def _open_set(study: Study) -> Table:
    rows = []
    for result in study.results:
        if result.searches and result.fnir_at_fpir:
            row, unmated = {"Method": result.name}, result.searches["non_mated"]
            for key, fnir in result.fnir_at_fpir.items():
                measured = float(key) * unmated >= 1
                row[f"FNIR % at FPIR {percent(key)}"] = _number(
                    100 * fnir if measured else None, ".2f"
                )
            rows.append(
                row | {"Mated": f"{result.searches['mated']:,.0f}", "Non-mated": f"{unmated:,.0f}"}
            )
    return _table(
        f"Open-set identification among the test subjects{_over_splits(study)}, with the numbers "
        "of searches. An FPIR that is less than one search is left out. If every probe's subject "
        "is enrolled, the non-mated searches are the same ones with the mate taken out.",
        rows,
    )


def _separation(study: Study) -> Table:
    rows = [
        {
            "Method": result.name,
            f"GAR % at FMR {percent(HEADLINE)}": f"{100 * result.gar_at_fmr[HEADLINE]:.2f}",
            "FMR reached %": f"{100 * result.fmr_reached[HEADLINE]:.4f}",
            "d'": _number(result.d_prime, ".2f"),
            "AUC": f"{result.auc:.5f}",
            "Rank 1 %": _number(100 * result.cmc["1"] if result.cmc else None, ".2f"),
            "Genuine": f"{result.genuine:,}",
            "Impostor": f"{result.impostor:,}",
            "Failed %": f"{100 * result.failure_rate:.2f}",
        }
        for result in study.results
    ]
    return _table(f"Separation, identification and the pairs tested{_over_splits(study)}.", rows)


def _masks(study: Study) -> Table:
    rows = [
        {
            "Segmenter": name,
            "IoU": f"{found['iou']:.4f}",
            "NICE E1 %": f"{100 * found['nice1']:.3f}",
            "NICE E2 %": f"{100 * found['nice2']:.3f}",
            "Failed %": f"{100 * found['failure_rate']:.2f}",
            "Images": f"{found['images']:,}",
        }
        for name, found in study.segmentation.items()
    ]
    return _table(
        "Each segmenter's mask, limited to the ring between its boundaries, against the true one: "
        "means over the images that have one. An image that failed counts as an empty mask.",
        rows,
    )


def _fusers(study: Study) -> Table:
    rows = [
        {
            "Method": name,
            "Vectors": _number(study[name].vectors, ".4g"),
            "Fit, s": _number(times["fit_seconds"] or None, ".2f"),
            "Fuser alone, ns a pair": f"{times['raw_nanoseconds']:,.0f}",
            "With its guard, ns a pair": f"{times['guarded_nanoseconds']:,.0f}",
        }
        for name, times in study.timings.items()
    ]
    return _table("Vectors kept, and CPU time in the first split.", rows)


def _files(study: Study) -> Table:
    rows = []
    for name, source in study.setup.get("sources", {}).items():
        rates = source["all_pairs"]
        gar = 1 - rates["fnmr_at_fmr"][HEADLINE]
        rows.append(
            {
                "Matcher": name,
                "Read as": "distances" if source["distance"] else "similarities",
                "Failure codes": ", ".join(f"{code:g}" for code in source["failure_codes"]),
                "EER %": f"{100 * rates['eer']:.3f}",
                f"GAR % at FMR {percent(HEADLINE)}": f"{100 * gar:.2f}",
            }
        )
    return _table("Each score file alone, on all of its pairs.", rows)


def _table(caption: str, rows: Sequence[dict[str, str]]) -> Table:
    """Make a table of these rows, leaving out the columns that are empty throughout."""
    header = list(dict.fromkeys(key for row in rows for key in row))
    header = [key for key in header if any(row.get(key) for row in rows)]
    return Table(caption, header, [[row.get(key, "") for key in header] for row in rows])


def _number(value: float | None, form: str) -> str:
    return "" if value is None else format(value, form)


def _over_splits(study: Study) -> str:
    return f", as the mean of {len(study.trials)} splits" if len(study.trials) > 1 else ""


def as_latex(tables: Iterable[Table], notes: Sequence[str]) -> str:
    """The tables in LaTeX, followed by the notes that qualify their figures."""
    items = [rf"\item {note.translate(_LATEX)}" for note in notes]
    items = [item.replace("--", "-{}-") for item in items]  # An option's hyphens are not a dash.
    listed = [r"\paragraph{Notes on these tables}", r"\begin{itemize}", *items, "\\end{itemize}\n"]
    pages = [
        Table(
            "Continued." if at else table.caption, table.header, table.rows[at : at + _ROWS_A_PAGE]
        )
        for table in tables
        for at in range(0, len(table.rows), _ROWS_A_PAGE)
    ]
    return "\n".join([*map(_latex_table, pages), *listed * bool(notes)])


def _latex_table(table: Table) -> str:
    """The table as a LaTeX environment, for the booktabs package."""
    header = " & ".join(map(_stacked, table.header)) + r" \\"
    rows = [" & ".join(cell.translate(_LATEX) for cell in row) + r" \\" for row in table.rows]
    return "\n".join(
        [
            r"\begin{table}",
            r"\centering\footnotesize\setlength{\tabcolsep}{3pt}",
            rf"\caption{{{table.caption.translate(_LATEX)}}}",
            rf"\begin{{tabular}}{{l{'r' * (len(table.header) - 1)}}}",
            *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
            r"\end{tabular}",
            "\\end{table}\n",
        ]
    )


def _stacked(heading: str) -> str:
    """A column's heading in short lines, so that the table fits a page."""
    lines = textwrap.wrap(heading.replace(" %", "\0%"), _HEADING_WIDTH, break_long_words=False)
    text = r"\\".join(line.translate(_LATEX) for line in lines)
    return rf"\shortstack[r]{{{text}}}" if len(lines) > 1 else text


def as_csv(study: Study) -> str:
    """The results as CSV, with a row for each method and the rates as fractions."""
    rows = [_flat(result) for result in study.results]
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(key for row in rows for key in row)))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def _flat(result: Result) -> dict[str, Any]:
    row: dict[str, Any] = dict(
        zip(("name", "group"), as_text([result.name, result.group]), strict=True)
    )
    plain = ("bits", "vectors", "genuine", "impostor", "failed", "d_prime", "auc", "eer")
    row |= {key: getattr(result, key) for key in plain}
    if result.intervals:
        row["eer_low"], row["eer_high"] = result.intervals.eer
    for key, fnmr in result.fnmr_at_fmr.items():
        row[f"fnmr_at_{key}"] = fnmr
        if result.intervals:
            row[f"fnmr_at_{key}_low"], row[f"fnmr_at_{key}_high"] = result.intervals.fnmr_at_fmr[
                key
            ]
        for rate, value in result.at_training_threshold.get(key, {}).items():
            row[f"{rate}_at_training_threshold_for_{key}"] = value
    row["rank_1"] = result.cmc and result.cmc["1"]
    return row | {f"fnir_at_{key}": fnir for key, fnir in (result.fnir_at_fpir or {}).items()}
