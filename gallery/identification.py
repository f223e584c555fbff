"""One person against everybody."""

import sqlite3
from dataclasses import dataclass

import numpy as np

from irisfuse.core.errors import InputError
from irisfuse.core.fusion.decision import UnitResult
from irisfuse.core.imaging.images import ImageSource
from irisfuse.core.model import Model
from irisfuse.core.values import Unit
from irisfuse.gallery import log, samples, subjects
from irisfuse.gallery.database import reading, writing
from irisfuse.gallery.presentation import present
from irisfuse.gallery.ranking import rank
from irisfuse.gallery.rules import read_rules
from irisfuse.gallery.search import Shelves
from irisfuse.gallery.verification import decide

DEFAULT_TOP = 5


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
    ranking = rank(db, model, shelves, shown.probes, rules.policy)
    keys, searched = ranking.keys, ranking.searched
    # Each subject is another chance of a false match.
    fmr = min(rules.fmr, rules.fpir / max(searched, 1))
    threshold = model.threshold(fmr)
    # One more than is asked for, to tell whether a match is the only one.
    if len(keys) > top + 1:
        keys = keys[np.argpartition(-ranking.evidence, top)[: top + 1]]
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
