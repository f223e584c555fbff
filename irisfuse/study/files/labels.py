"""Labels that say whether a pair is genuine, and which of a file's four columns holds them."""

from pathlib import Path

import polars as pl

from irisfuse.core.errors import InputError

_GENUINE = ("1", "+1", "1.0", "true", "genuine", "target", "tgt")
_IMPOSTOR = ("0", "-1", "0.0", "-1.0", "false", "impostor", "nontarget", "non-target", "imp")
LABELS = dict.fromkeys(_GENUINE, True) | dict.fromkeys(_IMPOSTOR, False)
"""Whether each label, in lower case, marks a genuine pair."""
FOUR_COLUMNS = ("first", "second", "third", "fourth")
_PROBED_ROWS = 200


def is_genuine(column: str) -> pl.Expr:
    """A column of labels as booleans, with null for a cell that is no label."""
    lower = pl.col(column).str.to_lowercase()
    return lower.replace_strict(LABELS, default=None, return_dtype=pl.Boolean)


def labelled_order(path: Path, cells: pl.LazyFrame) -> tuple[str, ...] | None:
    """Name the `FOUR_COLUMNS` of a file that has labels, or return None if they are bob's.

    bob's are `claimed real probe score`, where a probe may well be named 0 or 1.
    """
    head = cells.head(_PROBED_ROWS).collect(engine="streaming")
    first, second, third, _ = map(pl.col, FOUR_COLUMNS)

    def holds(condition: pl.Expr) -> bool:
        return bool(cells.select(condition).collect(engine="streaming").item())

    def has_labels(column: str) -> bool:
        label = is_genuine(column)
        likely = head.select(label.is_not_null().all()).item()
        return bool(likely) and holds(label.is_not_null().all() & label.any() & ~label.all())

    if has_labels("third"):
        if not holds(((first == second) & ~is_genuine("third")).any()):
            return "enrol", "test", "label", "score"
        if holds(pl.struct(first, second).n_unique() < pl.struct(first, second, third).n_unique()):
            return None  # One pair under both labels: these are the names of two probes.
        raise InputError(
            f"{path}: the third column may hold labels or the names of probes, since some rows "
            "with equal ids have an impostor's label. Add a header: `enrol test label score`, or "
            "`reference_subject probe_subject probe score`."
        )
    if has_labels("first") and not holds((first == second).any()):
        return "label", "enrol", "test", "score"
    if has_labels("fourth") and holds(third.str.contains(r"^[-+]?[0-9]*[.,][0-9]+").any()):
        return "enrol", "test", "score", "label"
    return None
