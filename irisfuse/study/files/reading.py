"""One score file in any layout, as a table of checked rows."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from irisfuse.core.errors import InputError, suggestion
from irisfuse.core.tables import cells_of, column_name
from irisfuse.study.files.archives import unpacked
from irisfuse.study.files.labels import FOUR_COLUMNS, is_genuine, labelled_order
from irisfuse.study.files.layout import EXPECTED, NO_SCORE, Layout, layout_of

MAX_ROWS = 200_000_000
MAX_SCORE = 1e100
JOINT = "\x1f"
"""The separator between a subject's id and a sample's own, in `reference` and `probe`."""

_PADDING = ' \t\r"\N{NO-BREAK SPACE}'
_SUMMARIES = ("total", "sum", "mean", "average")
_SIDES = ("reference", "probe")
_COLUMNS = {
    "score": ("score",),
    "reference_subject": ("reference_subject", "bio_ref_subject_id"),
    "probe_subject": ("probe_subject", "probe_subject_id"),
    "reference": (
        "reference_sample",
        "reference",
        "bio_ref_template_id",
        "bio_ref_reference_id",
        "bio_ref_key",
    ),
    "probe": ("probe_sample", "probe", "probe_template_id", "probe_key"),
    "attack": ("probe_attack_type",),
    "label": ("label", "genuine"),
    "quality": ("quality",),
    "reference_quality": ("reference_quality", "bio_ref_quality"),
    "probe_quality": ("probe_quality",),
}
_QUALITIES = ("quality", "reference_quality", "probe_quality")
_OWN_DECISION = "match"
_FILE_NAME = rf"{JOINT}.*([/\\]|\.[A-Za-z][A-Za-z0-9]{{1,4}}$)"
_BARE = {
    2: {"label": 0, "score": 1},
    4: {"reference_subject": 0, "probe_subject": 1, "probe": 2, "score": 3},
    5: {"reference_subject": 0, "reference": 1, "probe_subject": 2, "probe": 3, "score": 4},
}
_THOUSANDS = r"^-?[1-9][0-9]{0,2}[.,][0-9]{3}$"


@dataclass(frozen=True, eq=False)
class ScoreFile:
    """Rows of `line` and `score` (null if it failed), with what else the file tells.

    That is `reference` and `probe`, or else `genuine`, or nothing for a list of scores. Rows
    with ids may have a `quality` too.
    """

    path: Path
    rows: pl.DataFrame
    unordered: bool
    """Whether references and probes are one set of images, as in the files that `score` writes."""
    notes: tuple[str, ...]


def read_score_file(path: Path, labelled: bool = True, ids: Sequence[str] = ()) -> ScoreFile:
    """Read a file whose rows are labelled or carry ids, or else a list of one class's scores.

    A list may have columns before the score that are kept as they are, under the names in `ids`.
    """
    with unpacked(path) as plain:
        file = _read(plain, labelled, ids)
    notes = tuple(note.replace(str(plain), str(path)) for note in file.notes)
    return replace(file, path=path, notes=notes)


def collected(path: Path, layout: Layout, cells: pl.LazyFrame) -> pl.DataFrame:
    """Run a query on `cells_in` a file, with an error that names the line if it can't be read."""
    try:
        rows = cells.head(MAX_ROWS + 1).collect(engine="streaming")
    except pl.exceptions.PolarsError as error:
        raise InputError(_why_unreadable(path, layout, error)) from error
    if len(rows) > MAX_ROWS:
        raise InputError(f"{path}: more than {MAX_ROWS:,} rows.")
    return rows


def _read(path: Path, labelled: bool, ids: Sequence[str]) -> ScoreFile:
    layout, notes = layout_of(path, labelled), list[str]()
    try:
        if ids:
            text = _with_ids(path, layout, ids)
        elif layout.kind == "matrix":
            text = _matrix(path, layout)
        else:
            text, notes = _table(path, layout, labelled)
        typed = _typed(text, ids)
    except pl.exceptions.PolarsError as error:
        raise InputError(_why_unreadable(path, layout, error)) from error
    rows = collected(path, layout, typed)
    _check(path, layout, rows)
    notes += _unmatched(path, rows) if layout.kind == "matrix" else []
    if layout.kind == "bare" and layout.start:
        notes.append(f"{path}: the scores were read from line {layout.start + 1} on.")
    if layout.delimiter == " " and not labelled and rows["comma"].any():
        notes.append(f"{path}: commas were read as decimal marks.")
    if "attack" in rows.columns and (attacks := rows["attack"].sum()):
        rows = rows.filter(~pl.col("attack"))
        notes.append(f"{path}: {attacks:,} attacks are neither genuine nor impostor, and left out.")
    if "odd_quality" in rows.columns and len(odd := rows.filter("odd_quality")):
        rows = rows.drop("quality")
        notes.append(
            f"{path}: the qualities were ignored, since that in line {odd['line'].min()!s} is "
            "not a number from 0 to 1. Scale them to that range."
        )
    names = {column_name(cell).removesuffix("_sample") for cell in layout.first}
    unordered = layout.kind == "named" and set(_SIDES) <= names
    kept = [name for name in ("line", "score", "quality", *_SIDES, *ids) if name in rows.columns]
    if "probe" not in kept:
        return ScoreFile(path, rows.select(*kept, "^genuine$"), False, tuple(notes))
    return _without_self_comparisons(ScoreFile(path, rows.select(kept), unordered, tuple(notes)))


def _without_self_comparisons(file: ScoreFile) -> ScoreFile:
    """Leave out the rows that compare an image with itself, which would pass for genuine pairs.

    References and probes may also be numbered apart, so that equal ids stand for two images. That
    is assumed of ids that are no file names, unless they are known to be of one set of images.
    """
    reference, probe = map(pl.col, _SIDES)
    same, notes, unordered = reference == probe, [], file.unordered
    if not len(equal := file.rows.filter(same)):
        return file
    named = pl.col("probe").cast(pl.String).str.contains(_FILE_NAME)
    if not equal.select(named.all()).item():
        if not unordered:
            return file
        owners = [side.cast(pl.String).str.split(JOINT).list.first() for side in (reference, probe)]
        others = file.rows.lazy().filter(~same & (owners[0] == owners[1])).head(1)
        if others.collect(engine="streaming").is_empty():
            unordered = False
            notes.append(
                f"{file.path}: every genuine pair has one id for its reference and its probe. "
                "They were taken for two images. If they are one, the rates mean nothing."
            )
    rows = file.rows if notes else file.rows.filter(~same)
    if rows.is_empty():
        raise InputError(f"{file.path}: every row compares an image with itself.")
    if len(rows) < len(file.rows):
        notes.append(
            f"{file.path}: {len(equal):,} rows compare an image with itself, and were left out."
        )
    return ScoreFile(file.path, rows, unordered, (*file.notes, *notes))


def cells_in(path: Path, layout: Layout, wanted: dict[str, int]) -> pl.LazyFrame:
    """The wanted cells as text, and the line numbers, without the header and blank rows."""
    spaced = layout.delimiter == " "
    frame = pl.scan_csv(
        path.absolute(),
        has_header=False,
        separator="\0" if spaced else layout.delimiter,
        quote_char=None if spaced else '"',
        skip_lines=layout.start,
        infer_schema=False,
        glob=False,
    )
    if spaced:
        line = pl.first()
        uneven = pl.when(line.str.contains_any(["\t", "  "])).then(line)  # the regex is slow
        words = uneven.str.replace_all("[ \t]+", " ").fill_null(line).str.strip_chars()
        frame = frame.select(words.str.split(" "))
        cells = {name: pl.first().list.get(at, null_on_oob=True) for name, at in wanted.items()}
        width, lead = pl.first().list.len(), pl.first().list.first()
    else:
        cells = {name: pl.nth(at % len(layout.first)) for name, at in wanted.items()}
        width, lead = pl.lit(len(layout.first)), pl.first()
    trimmed = {name: cell.str.strip_chars(_PADDING).fill_null("") for name, cell in cells.items()}
    comment = lead.str.starts_with("#").fill_null(False) & (layout.kind == "bare")
    frame = frame.select(**trimmed, width=width, comment=comment)
    frame = frame.with_row_index("line", layout.start + 1)
    keep = pl.any_horizontal(pl.col(name) != "" for name in wanted) & ~pl.col("comment")
    if layout.kind != "bare":
        keep &= pl.any_horizontal(pl.col(name) != layout.first[at] for name, at in wanted.items())
    return frame.filter(keep).drop("comment")


def _table(path: Path, layout: Layout, labelled: bool) -> tuple[pl.LazyFrame, list[str]]:
    """The cells of a file with a row for each pair, and notes on how its columns were read."""
    where, width = f"{path}, line {layout.start + 1}", len(layout.first)
    if layout.kind == "bare":
        if not labelled:
            return cells_in(path, layout, {"score": -1}).drop("width"), []
        if width == 1:
            raise InputError(f"{path}: scores without labels. Give it as --genuine or --impostor.")
        if width == 3:
            raise InputError(
                f"{where}: 3 cells don't say which pairs are genuine. For `enrol test score`, give "
                "a trial list with --trials. For subject ids, add the header `reference_subject "
                "probe_subject score`."
            )
        if width not in _BARE:
            raise InputError(f"{where}: {width} cells fit no known layout. Expected {EXPECTED}.")
        if width == len(FOUR_COLUMNS):
            cells = cells_in(path, layout, {name: at for at, name in enumerate(FOUR_COLUMNS)})
            if order := labelled_order(path, cells):
                note = f"{path}: its columns were read as `{' '.join(order)}`."
                return cells_in(path, layout, {n: order.index(n) for n in _BARE[2]}), [note]
        return cells_in(path, layout, _BARE[width]), []
    names = [column_name(cell) for cell in layout.first]
    wanted = {}
    for role, spellings in _COLUMNS.items():
        if found := next((name for name in spellings if name in names), None):
            if names.count(found) > 1:
                raise InputError(f"{where}: two columns are named {found}.")
            wanted[role] = names.index(found)
    missing = [f"{side}_subject" for side in _SIDES if f"{side}_subject" not in wanted]
    if labelled and missing and "label" not in wanted:
        hint = suggestion(missing[0], filter(None, names))
        raise InputError(f"{where}: no column is named {missing[0]} or label. {hint}")
    roles = ["score"] if not labelled else ["score", "label"] if missing else list(wanted)
    used = {role: wanted[role] for role in roles}
    known = {"", _OWN_DECISION, *(names[at] for at in used.values())}
    ignored = [cell for cell in layout.first if column_name(cell) not in known]
    note = f"{path}: these columns were ignored: {', '.join(ignored)}."
    return cells_in(path, layout, used), [note] * bool(ignored)


def _with_ids(path: Path, layout: Layout, ids: Sequence[str]) -> pl.LazyFrame:
    """The cells of a file that has these columns and then the score, whatever its header says."""
    named = layout.kind == "named" and column_name(layout.first[-1]) != "score"
    if named or len(layout.first) != len(ids) + 1:
        raise InputError(f"{path}, line {layout.start + 1}: expected `{' '.join(ids)} score`.")
    return cells_in(path, layout, {name: at for at, name in enumerate([*ids, "score"])})


def _matrix(path: Path, layout: Layout) -> pl.LazyFrame:
    """Read a matrix, which has a row for each subject's reference and a column for each probe."""
    ids = {f"column {at}": _composed(cell) for at, cell in enumerate(layout.first) if at and cell}
    if len(set(ids.values())) < len(ids):
        raise InputError(f"{path}, line {layout.start + 1}: two columns have the same subject id.")
    wanted = {"reference_subject": 0} | {name: int(name.split()[1]) for name in ids}
    long = cells_in(path, layout, wanted).unpivot(list(ids), index=["line", "reference_subject"])
    probes = pl.col("variable").replace_strict(ids)
    return long.select("line", "reference_subject", probe_subject=probes, score="value")


def _composed(name: str) -> str:
    return unicodedata.normalize("NFC", name)


def _unmatched(path: Path, rows: pl.DataFrame) -> list[str]:
    """Note the ids that a matrix has on one side only, or raise an error if they look mistyped."""
    down, across = (
        {_composed(name.removesuffix(JOINT)) for name in rows[side].unique()} for side in _SIDES
    )
    if not (alone := sorted(down ^ across)):
        return []
    if len(down) == len(across):
        raise InputError(
            f"{path}: the row {min(down - across)!r} has no column, and the column "
            f"{min(across - down)!r} no row. Spell ids alike on both sides or, if these are "
            "different subjects, list the pairs in a CSV."
        )
    for name in alone:
        if name.lower().rstrip("s:") in _SUMMARIES:
            raise InputError(f"{path}: {name!r} seems to sum up scores. Remove that row or column.")
    return [f"{path}: ids such as {alone[0]!r} ({len(alone):,} in all) have impostor scores only."]


def _typed(text: pl.LazyFrame, ids: Sequence[str]) -> pl.LazyFrame:
    """Convert the cells from text to numbers and ids, and add the columns that `_check` needs."""
    names, cell = text.collect_schema().names(), pl.col("score")
    text = text.with_columns(usual=cell.cast(pl.Float64, strict=False))
    unusual = pl.when(pl.col("usual").is_null()).then(cell)
    mended = unusual.str.replace_many([",", "\N{MINUS SIGN}"], [".", "-"])
    plain = pl.col("usual").fill_null(mended.cast(pl.Float64, strict=False))
    number = pl.when(plain.abs() <= MAX_SCORE).then(plain)
    unread = pl.when(number.is_null()).then(cell)
    columns = {
        "score": number,
        "unread": pl.when(~unread.str.to_lowercase().is_in(NO_SCORE)).then(unread),
        "comma": unusual.str.contains(",", literal=True).fill_null(False),
        "point": cell.str.contains(".", literal=True),
        "thousands": pl.when(cell.str.len_bytes() <= 8).then(cell).str.contains(_THOUSANDS),
    }
    columns |= {name: pl.col(name).cast(pl.Categorical) for name in ids}
    if "label" in names:
        if "probe_subject" in names:
            same = (
                pl.col("reference_subject").str.normalize()
                == pl.col("probe_subject").str.normalize()
            )
            columns["contrary"] = is_genuine("label") != same
            if "attack" in names:
                columns["contrary"] &= pl.col("attack").str.to_lowercase().is_in(NO_SCORE)
        else:
            columns["genuine"] = is_genuine("label")
    if given := [pl.col(name) for name in _QUALITIES if name in names]:
        values = [each.str.replace(",", ".").cast(pl.Float32, strict=False) for each in given]
        columns["quality"] = pl.min_horizontal(value.fill_nan(None) for value in values)
        columns["odd_quality"] = pl.any_horizontal(
            ~each.str.to_lowercase().is_in(NO_SCORE) & ~value.is_between(0, 1).fill_null(False)
            for each, value in zip(given, values, strict=True)
        )
    if "attack" in names:
        columns["attack"] = ~pl.col("attack").str.to_lowercase().is_in(NO_SCORE)
    if "probe_subject" in names:
        columns["nameless"] = (pl.col("reference_subject") == "") | (pl.col("probe_subject") == "")
        for side in _SIDES:
            own = pl.col(side) if side in names else pl.lit("")
            key = pl.concat_str(f"{side}_subject", own, separator=JOINT)
            columns[side] = key.cast(pl.Categorical)
    return text.select("line", *[pl.col("width").cast(pl.UInt32)] * ("width" in names), **columns)


def _check(path: Path, layout: Layout, rows: pl.DataFrame) -> None:
    if rows.is_empty():
        raise InputError(f"{path}: there are no scores below the header.")
    comma, point = pl.col("comma"), pl.col("point")
    marked = comma | (point & (layout.delimiter == ";"))
    grouped = (pl.col("thousands").fill_null(False) | ~marked).all()
    whole = (~comma & ~point & pl.col("score").is_not_null()).any()
    faults = {
        "width": (
            pl.col("width") != len(layout.first),
            f"it has {{width}} cells, and the first row has {len(layout.first)}.",
        ),
        "unread": (
            pl.col("unread").is_not_null(),
            "the score {unread!r:.40} is not a number. Leave it empty if the comparison failed.",
        ),
        "genuine": (pl.col("genuine").is_null(), "the label is not 1 (genuine), 0 or -1."),
        "nameless": (pl.col("nameless"), "a subject id is empty."),
        "contrary": (
            pl.col("contrary"),
            "its label and its subject ids disagree on whether the pair is genuine. Correct "
            "them, or remove the label column or the subjects' columns.",
        ),
        "comma": (
            comma & point.any(),
            "this score has a comma and others have a point. Use one decimal mark throughout.",
        ),
        "thousands": (
            marked & grouped & whole,
            "the mark in this score may be a decimal mark or may group thousands. Save the scores "
            "without grouping, with a decimal point and with commas between cells.",
        ),
    }
    for column, (fault, cause) in faults.items():
        if column in rows.columns and len(found := rows.filter(fault)):
            row = found.sort("line").row(0, named=True)
            raise InputError(f"{path}, line {row['line']}: {cause.format(**row)}")


def _why_unreadable(path: Path, layout: Layout, error: Exception) -> str:
    """Find the line that the CSV library stumbled on, since its error names none."""
    with path.open("rb") as file:
        for number, data in enumerate(file, 1):
            line = data.decode(errors="replace")
            if "\N{REPLACEMENT CHARACTER}" in line or "\0" in line or "\r" in line.rstrip():
                return f"{path}, line {number}: not text in UTF-8. Save the file as that."
            if number <= layout.start or layout.delimiter == " ":
                continue
            if line.count('"') % 2:
                return f"{path}, line {number}: a quote is not closed."
            if (
                line.count(layout.delimiter)
                >= len(layout.first)
                < len(cells_of(line, layout.delimiter))
            ):
                return f"{path}, line {number}: more cells than the first row has."
    return f"{path}: can't be read as a table: {str(error).splitlines()[0]}."
