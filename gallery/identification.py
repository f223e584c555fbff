"""One person against everybody."""

import sqlite3
from dataclasses import dataclass

import numpy as np

from irisfuse.core.decision import UnitResult
from irisfuse.core.errors import InputError
from irisfuse.core.images import ImageSource
from irisfuse.core.model import Model, sources_of
from irisfuse.core.values import Array, Floats, Unit
from irisfuse.gallery import log, samples, subjects
from irisfuse.gallery.database import DamageError, reading, writing
from irisfuse.gallery.migrations import BLOCK_SAMPLES
from irisfuse.gallery.presentation import Presentation, present
from irisfuse.gallery.rules import Policy, read_rules
from irisfuse.gallery.search import Shelf, Shelves, read_stamps
from irisfuse.gallery.verification import decide

DEFAULT_TOP = 5
_ROWS = 2**15  # subjects fused at a time, so that the work stays in the CPU's cache


@dataclass(frozen=True)
class Candidate:
    """A subject with the score that `verify` would give."""

    subject: str
    score: float
    match: bool
    units: dict[Unit, UnitResult]


@dataclass(frozen=True)
class Identification:
    """True in an `if` only for a match."""

    match: bool
    subject: str | None
    """The best candidate if they match, else None."""
    threshold: float
    searched: int
    """How many subjects could be compared."""
    candidates: tuple[Candidate, ...]
    """Best first."""
    notes: tuple[str, ...]

    def __bool__(self) -> bool:
        return self.match


def identify(
    db: sqlite3.Connection,
    model: Model,
    shelves: Shelves,
    images: list[tuple[Unit, ImageSource]],
    top: int,
) -> Identification:
    """Ranks everybody, then decides on the best as `verify` does, from the file as it now is."""
    if top < 1:
        raise InputError(f"At least one candidate must be asked for; got {top}.")
    rules = read_rules(db)
    shown = present(model, images, rules.policy)
    evidence = _evidence_by_key(db, model, shelves, shown, rules.policy)
    keys = np.flatnonzero(~np.isnan(evidence))
    searched = len(keys)
    # Each subject is another chance of a false match.
    fmr = min(rules.fmr, rules.fpir / max(searched, 1))
    threshold = model.threshold(fmr)
    # One more than is asked for, to tell whether a match is the only one.
    if searched > top + 1:
        keys = keys[np.argpartition(-evidence[keys], top)[: top + 1]]
    ranked = []
    for key in keys.tolist():
        with reading(db):
            references = samples.banks(model, samples.of_subject(db, key))
            if not references.keys() & shown.probes.keys():
                continue  # removed during the search
            name = subjects.name_of(db, key)
        found = decide(model, shown, references, fmr, rules.policy)
        ranked.append((Candidate(name, found.score, found.match, dict(found.units)), key))
    ranked.sort(key=lambda pair: (-pair[0].score, pair[1]))
    matches = [(candidate.subject, key) for candidate, key in ranked if candidate.match]
    subject, owner = matches[0] if matches else (None, None)
    outcome = "match" if matches else "no match"
    with writing(db):
        log.record(db, "identify", owner, f"{outcome} ({', '.join(shown.probes)})")
    notes = shown.notes
    if len(matches) > 1:
        notes.append("More than one subject matches. See `gallery duplicates`.")
    candidates = tuple(candidate for candidate, _ in ranked[:top])
    return Identification(bool(matches), subject, threshold, searched, candidates, tuple(notes))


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


def _evidence_by_key(
    db: sqlite3.Connection, model: Model, shelves: Shelves, shown: Presentation, policy: Policy
) -> Floats:
    """NaN for a key with no subject, or with one whose eyes can't be compared."""

    def compare(shelf: Shelf) -> tuple[Shelf, list[Floats], list[Floats]]:
        if shelf.unit not in shown.probes:
            return shelf, [], []
        with np.errstate(all="ignore"):  # a damaged template is caught if it becomes a candidate
            outcome = shelf.bank.compare(shown.probes[shelf.unit], scale, workers=1).values()
        if len(shown.probes[shelf.unit]) == 1:
            return shelf, [p.score[0] for p in outcome], [p.quality[0] for p in outcome]
        best = [(part, (part.score.argmax(axis=0), np.arange(shelf.bank.size))) for part in outcome]
        return shelf, [p.score[at] for p, at in best], [p.quality[at] for p, at in best]

    scale = model.pipeline.recipe.scale
    with reading(db):
        stamps = read_stamps(db)
        size = (db.execute("SELECT max(id) FROM subjects").fetchone()[0] or 0) + 1
    # Every subject came with a sample, and samples' rows are never deleted.
    if not 0 < size <= len(stamps) * BLOCK_SAMPLES + 1:
        raise DamageError("its subjects are misnumbered")
    best = {unit: _Best(size, len(model.pipeline.parts)) for unit in shown.probes}
    for shelf, scores, quality in shelves.map(compare, db, model, stamps):
        keys = shelf.subjects
        if scores and not 0 <= keys.min() <= keys.max() < size:  # enrolled since the search began
            known = (keys >= 0) & (keys < size)
            keys = keys[known]
            scores, quality = [s[known] for s in scores], [q[known] for q in quality]
        if scores:
            best[shelf.unit].add(keys, scores, quality)

    def fused(units: list[Unit], rows: slice) -> Floats:
        tries = [np.maximum(best[u].samples[rows] * len(shown.probes[u]), 1) for u in units]
        return model.evidence(
            sources_of({unit: best[unit].scores[:, rows].T for unit in units}),
            sources_of({unit: best[unit].quality[:, rows].T for unit in units}),
            np.prod(tries, axis=0),
        )

    groups = [list(best), *([unit] for unit in best if policy == "both")]
    chunks = (slice(start, start + _ROWS) for start in range(0, size, _ROWS))
    return np.concatenate([np.min([fused(g, rows) for g in groups], axis=0) for rows in chunks])
