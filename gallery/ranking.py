"""Every subject's evidence against one presentation, in full or by way of a shortlist."""

import sqlite3
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from irisfuse.core.model import Model, sources_of
from irisfuse.core.sketch import shortlist
from irisfuse.core.template import Template
from irisfuse.core.values import Array, Floats, Unit
from irisfuse.gallery import samples
from irisfuse.gallery.database import DamageError, reading
from irisfuse.gallery.migrations import BLOCK_SAMPLES
from irisfuse.gallery.rules import Policy
from irisfuse.gallery.search import Shelf, Shelves, read_stamps, sketcher

Probes = Mapping[Unit, list[Template]]

_Compared = tuple[Shelf, list[Floats], list[Floats]]
_ROWS = 2**15  # subjects fused at a time, so that the work stays in the CPU's cache


@dataclass(frozen=True, eq=False)
class Ranking:
    """The subjects who were scored in full."""

    keys: Array
    evidence: Floats
    searched: int
    """How many subjects had the eyes that were needed, on the shortlist or not."""


def rank(
    db: sqlite3.Connection, model: Model, shelves: Shelves, probes: Probes, policy: Policy
) -> Ranking:
    """Scores everybody or, on shelves of sketches, those whom these put on a shortlist."""
    with reading(db):
        stamps = read_stamps(db)
        size = (db.execute("SELECT max(id) FROM subjects").fetchone()[0] or 0) + 1
    # Every subject came with a sample, and samples' rows are never deleted.
    if not 0 < size <= len(stamps) * BLOCK_SAMPLES + 1:
        raise DamageError("its subjects are misnumbered")
    first = probes
    if shelves.sketched:
        first = {u: list(map(sketcher(model, u).probe, own)) for u, own in probes.items()}
    outcomes = shelves.map(partial(_compared, model, first), db, model, stamps)
    best = _gathered(model, probes, outcomes, size)
    enrolled = np.array([eye.samples > 0 for eye in best.values()])
    eligible = enrolled.all(axis=0) if policy == "both" else enrolled.any(axis=0)
    keys = np.arange(size)
    if shelves.sketched:
        lists = [shortlist(np.where(eligible, eye.scores.sum(0), np.nan)) for eye in best.values()]
        keys = np.unique(np.concatenate(lists))
        in_full = (_compared(model, probes, shelf) for shelf in _shelves_of(db, model, keys))
        best = _gathered(model, probes, in_full, len(keys))
    evidence = _evidence(model, probes, best, policy)
    scored = ~np.isnan(evidence)
    return Ranking(keys[scored], evidence[scored], int(np.count_nonzero(eligible)))


class _Best:
    """One unit's best score for each subject and part, and the number of samples behind it."""

    def __init__(self, keys: int, parts: int) -> None:
        self.scores = np.full((parts, keys), np.nan, np.float32)
        self.quality = np.full((parts, keys), np.nan, np.float32)
        self.samples = np.zeros(keys, np.int32)

    def add(self, keys: Array, scores: list[Floats], quality: list[Floats]) -> None:
        """Takes a score and a quality for each part and sample."""
        np.add.at(self.samples, keys, np.int32(1))
        for part, score in enumerate(scores):
            np.fmax.at(self.scores[part], keys, score)
            winners = score == self.scores[part][keys]
            self.quality[part][keys[winners]] = quality[part][winners]


def _compared(model: Model, probes: Probes, shelf: Shelf) -> _Compared:
    """For each part, the score and the quality of each sample at its best probe."""
    if shelf.unit not in probes:
        return shelf, [], []
    with np.errstate(all="ignore"):  # a damaged template is caught if it becomes a candidate
        scale = model.pipeline.recipe.scale
        outcome = shelf.bank.compare(probes[shelf.unit], scale, workers=1).values()
    if len(probes[shelf.unit]) == 1:
        return shelf, [p.score[0] for p in outcome], [p.quality[0] for p in outcome]
    best = [(part, (part.score.argmax(axis=0), np.arange(shelf.bank.size))) for part in outcome]
    return shelf, [p.score[at] for p, at in best], [p.quality[at] for p, at in best]


def _gathered(
    model: Model, probes: Probes, outcomes: Iterable[_Compared], size: int
) -> dict[Unit, _Best]:
    best = {unit: _Best(size, len(model.pipeline.parts)) for unit in probes}
    for shelf, scores, quality in outcomes:
        keys = shelf.subjects
        if scores and not 0 <= keys.min() <= keys.max() < size:  # enrolled since the search began
            known = (keys >= 0) & (keys < size)
            keys = keys[known]
            scores, quality = [s[known] for s in scores], [q[known] for q in quality]
        if scores:
            best[shelf.unit].add(keys, scores, quality)
    return best


def _shelves_of(db: sqlite3.Connection, model: Model, keys: Array) -> Iterable[Shelf]:
    """These subjects' whole templates. A subject's place in `keys` stands for their key."""
    with reading(db):
        stored = [sample for key in keys.tolist() for sample in samples.of_subject(db, key)]
    for unit, bank in samples.banks(model, stored).items():
        rows = np.array([(s.id, s.subject) for s in stored if s.unit == unit])
        yield Shelf(unit, rows[:, 0], np.searchsorted(keys, rows[:, 1]), bank)


def _evidence(model: Model, probes: Probes, best: Mapping[Unit, _Best], policy: Policy) -> Floats:
    """NaN for a key with no subject, or with one whose eyes can't be compared."""

    def fused(units: list[Unit], rows: slice) -> Floats:
        tries = [np.maximum(best[u].samples[rows] * len(probes[u]), 1) for u in units]
        return model.evidence(
            sources_of({unit: best[unit].scores[:, rows].T for unit in units}),
            sources_of({unit: best[unit].quality[:, rows].T for unit in units}),
            np.prod(tries, axis=0),
        )

    groups = [list(best), *([unit] for unit in best if policy == "both")]
    size = len(next(iter(best.values())).samples)
    chunks = (slice(start, start + _ROWS) for start in range(0, size, _ROWS))
    return np.concatenate([[], *(np.min([fused(g, at) for g in groups], axis=0) for at in chunks)])
