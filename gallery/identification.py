"""Identification: one person against everybody."""

from dataclasses import dataclass

from irisfuse.core.errors import InputError
from irisfuse.core.fusion.decision import UnitResult
from irisfuse.core.model import Model
from irisfuse.core.values import Unit
from irisfuse.gallery.capture.sources import Sources
from irisfuse.gallery.presentation import SWAPPED, Probes, present, present_best
from irisfuse.gallery.ranking import RankedSubjects, rank
from irisfuse.gallery.rules import Rules
from irisfuse.gallery.shelves import Shelves, banks
from irisfuse.gallery.store import Store, StoredSubject
from irisfuse.gallery.strangers import deflated_model, pattern_notes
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
    """The result of `Gallery.identify`. It is true in an `if` only for a match."""

    match: bool
    subject: str | None
    """The best candidate if they match, else None."""
    threshold: float
    searched: int
    """How many subjects could be compared."""
    candidates: tuple[Candidate, ...]
    """Best first."""
    notes: tuple[str, ...]
    swapped: bool = False
    """There is no match, but left and right seem to have been mixed up."""

    def __bool__(self) -> bool:
        return self.match


def identify(store: Store, shelves: Shelves, sources: Sources, top: int) -> Identification:
    """Ranks everybody, then decides on the best as `verify` does, from the file as it now is."""
    if top < 1:
        raise InputError(f"At least one candidate must be asked for; got {top}.")
    (model, stamps), rules = deflated_model(store), store.settings.rules()
    if (stills := sources.stills(model.pipeline)) is None:
        shown = present_best(model, sources.moments(model.pipeline), rules.policy)
    else:
        shown = present(model, stills, rules.policy)
    ranked = rank(store, model, shelves, shown.probes, rules.policy)
    fmr = rules.fmr_among(ranked.searched)
    while True:
        # One more than is asked for, to tell whether a match is the only one.
        found = _candidates(
            store, model, shown.probes, _current(store, ranked, top + 1), fmr, rules
        )
        matches = [subject for candidate, subject in found if candidate.match]
        swapped = not matches and _matches_anybody(
            store, model, shelves, shown.crossed(model), rules
        )
        outcome = "match" if matches else "no match, swapped eyes" if swapped else "no match"
        with store.writing():
            if all(store.subjects.with_key(subject.key) == subject for subject in matches):
                key = matches[0].key if matches else None
                store.log.add("identify", key, f"{outcome} ({', '.join(shown.probes)})")
                if matches:
                    store.subjects.note_match(matches[0])
                store.inflation.put(stamps, model.inflation)
                break
    notes = shown.left_out.notes
    if len(matches) > 1:
        notes.append("More than one subject matches. See `gallery duplicates`.")
    if swapped:
        notes.append(SWAPPED)
    notes += pattern_notes(model, shown.probes, bool(matches))
    return Identification(
        match=bool(matches),
        subject=matches[0].name if matches else None,
        threshold=model.threshold(fmr),
        searched=ranked.searched,
        candidates=tuple(candidate for candidate, _ in found[:top]),
        notes=tuple(notes),
        swapped=swapped,
    )


def _current(store: Store, ranked: RankedSubjects, count: int) -> list[int]:
    """The keys of the best subjects, with at least `count` whose end date has not passed."""
    asked = count
    while True:
        keys = ranked.best(asked)
        with store.reading():
            current = [s.key for s in map(store.subjects.with_key, keys) if s and not s.has_ended]
        if len(current) >= count or len(keys) < asked:
            return current
        asked *= 2


def _candidates(
    store: Store, model: Model, probes: Probes, keys: list[int], fmr: float, rules: Rules
) -> list[tuple[Candidate, StoredSubject]]:
    """The decision on each of these subjects who is still enrolled, best first."""
    model.threshold(fmr)  # a rate beyond the model is an error even with nobody to compare
    found = []
    for key in keys:
        with store.reading():
            subject = store.subjects.with_key(key)
            references = banks(model, store.samples.of(subject))
        if subject and not subject.has_ended and references.keys() & probes.keys():
            own = decide(model, probes, references, fmr, rules.policy)
            found.append((Candidate(subject.name, own.score, own.match, dict(own.units)), subject))
    return sorted(found, key=lambda pair: (-pair[0].score, pair[1].key))


def _matches_anybody(
    store: Store, model: Model, shelves: Shelves, probes: Probes, rules: Rules
) -> bool:
    """Only ever a hint, so it names nobody, and a large gallery is searched by sketches."""
    if not probes:
        return False
    ranked = rank(store, model, shelves, probes, "any", hurry=True)
    # The hint must not fail where the model can't reach the rate.
    rate = max(rules.fmr_among(ranked.searched), 10.0**-model.limit)
    rules = rules.changed(None, None, "any")
    return any(
        found.match
        for found, _ in _candidates(store, model, probes, _current(store, ranked, 1), rate, rules)
    )
