"""Kaldi's and VoxCeleb's trial lists, which label scores that are written as `enrol test score`."""

from pathlib import Path

import polars as pl

from irisfuse.core.errors import InputError
from irisfuse.core.tables import TITLE_LINES, cells_of, possible_headers
from irisfuse.study.files.labels import LABELS, is_genuine
from irisfuse.study.files.layout import Layout, head_of
from irisfuse.study.files.reading import ScoreFile, cells_in, collected, read_score_file

_IDS = ("enrol", "test")
_FORMS = "`enrol test target` and `enrol test nontarget`, or `1 enrol test` and `0 enrol test`"


def read_trials(scores: Path, trials: Path) -> ScoreFile:
    """Label the scores by the trial list. A trial that has no score is a failed comparison."""
    listed, file = _trials(trials), read_score_file(scores, labelled=False, ids=_IDS)
    given = _distinct(file.rows, "score", scores)
    rows = _distinct(listed, "genuine", trials).join(
        given.select("pair", "score", scored=True), on="pair", how="left"
    )
    notes, lacking = list(file.notes), rows.filter(pl.col("scored").is_null())
    if len(lacking):
        finding = (
            f"{scores}: it has no score for {len(lacking):,} of the {len(rows):,} trials, such as "
            f"that in line {lacking['line'].min()!s} of {trials}."
        )
        if 2 * len(lacking) > len(rows):
            raise InputError(f"{finding} Both files need the same ids, in the same order.")
        notes.append(f"{finding} They count as failed comparisons.")
    if unlisted := len(given) - len(rows) + len(lacking):
        notes.append(f"{scores}: {unlisted:,} scores are of no trial, and were left out.")
    if repeats := len(listed) - len(rows):
        notes.append(f"{trials}: {repeats:,} lines repeat a trial, which counts once.")
    return ScoreFile(scores, rows.select("line", "score", "genuine"), False, tuple(notes))


def _trials(path: Path) -> pl.DataFrame:
    """Read the list as rows of `line`, `enrol`, `test` and `genuine`."""
    head = head_of(path)
    lines = list(head.values())
    for at, delimiter, cells in possible_headers(lines, " \t;,"):
        if len(cells) == 3 and {cells[0].lower(), cells[2].lower()} & LABELS.keys():
            delimiter = (
                " " if delimiter == "\t" and cells == cells_of(lines[at], " ") else delimiter
            )
            layout = Layout("bare", list(head)[at], delimiter, tuple(cells))
            break
    else:
        raise InputError(
            f"{path}: no trial is in its first {TITLE_LINES} lines. Expected {_FORMS}."
        )
    cells_by_place = cells_in(path, layout, {"0": 0, "1": 1, "2": 2})
    typed = cells_by_place.select(
        "line",
        pl.col("width") == len(layout.first),
        pl.col("0", "1", "2").cast(pl.Categorical),
        leading=is_genuine("0"),
        trailing=is_genuine("2"),
    )
    rows = collected(path, layout, typed)
    unread = {end: rows[end].null_count() for end in ("trailing", "leading")}
    if not any(unread.values()):
        raise InputError(
            f"{path}: both its first and its last column may hold the labels. Rename the ids."
        )
    end = min(unread, key=unread.__getitem__)
    if len(faulty := rows.filter(pl.col(end).is_null() | ~pl.col("width"))):
        raise InputError(f"{path}, line {faulty['line'].min()!s}: not a trial. Expected {_FORMS}.")
    enrol, test = ("0", "1") if end == "trailing" else ("1", "2")
    return rows.select("line", enrol=enrol, test=test, genuine=end)


def _distinct(rows: pl.DataFrame, value: str, path: Path) -> pl.DataFrame:
    """Keep one row of each pair, whose ids become one number. Its rows must agree on `value`."""
    enrol, test = (pl.col(name).to_physical().cast(pl.UInt64) for name in _IDS)
    rows = rows.with_columns(pair=enrol * 2**32 + test).sort("pair", maintain_order=True)
    again = (pl.col("pair") == pl.col("pair").shift()).fill_null(False)
    if len(clash := rows.filter(again & pl.col(value).ne_missing(pl.col(value).shift()))):
        raise InputError(
            f"{path}, line {clash['line'].min()!s}: this pair is also on an earlier line, which "
            "says otherwise. Remove one of them."
        )
    return rows.filter(~again)
