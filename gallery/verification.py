"""Verification: one person against one subject."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain

from irisfuse.core.errors import GalleryError
from irisfuse.core.fusion.decision import Decision
from irisfuse.core.matching.bank import Bank
from irisfuse.core.model import Model
from irisfuse.core.values import UNITS, Unit
from irisfuse.gallery.capture.sources import Sources
from irisfuse.gallery.presentation import (
    OTHER,
    SWAPPED,
    Presentation,
    Probes,
    present,
    present_in_turn,
)
from irisfuse.gallery.rules import Policy, Rules
from irisfuse.gallery.shelves import banks
from irisfuse.gallery.store import Store
from irisfuse.gallery.strangers import deflated_model, pattern_notes
from irisfuse.gallery.subjects import ended_note

_SPENDING = 10
"""A stream's nth try gets 1 / (10 n) of the false match rate. Over `MAX_FRAMES` tries these shares
add up to 0.98, so the rate holds wherever the stream stops, however alike its frames are."""


@dataclass(frozen=True)
class Verification(Decision):
    """The result of `Gallery.verify`. It is true in an `if` only for a match."""

    subject: str
    swapped: bool
    """There is no match, but left and right seem to have been mixed up."""
    notes: tuple[str, ...]
    expired: bool = False
    """The subject's end date has passed, so nothing was compared."""


def verify(store: Store, name: str, sources: Sources) -> Verification:
    """Decides, and logs the decision before anybody learns of it.

    If the subject was changed or removed in the meantime, it starts again.
    """
    attempt = _Attempt(sources)
    while True:
        model, stamps = deflated_model(store)
        with store.reading():
            rules = store.settings.rules()
            subject = store.subjects.named(name)
            references = banks(model, store.samples.of(subject))
        if subject.has_ended:
            threshold, notes = model.threshold(rules.fmr), (ended_note(subject),)
            done = Verification(False, 0.0, threshold, {}, name, False, notes, expired=True)
            outcome = "no match, past the end date"
        else:
            done = _verification(model, name, attempt, references, rules)
            outcome = "match" if done else "no match, swapped eyes" if done.swapped else "no match"
            outcome += f" ({', '.join(done.units)})"
        with store.writing():
            if store.subjects.with_key(subject.key) == subject:
                store.log.add("verify", subject.key, outcome)
                if done:
                    store.subjects.note_match(subject)
                store.inflation.put(stamps, model.inflation)
                return done


def decide(
    model: Model, probes: Probes, references: Mapping[Unit, Bank], fmr: float, policy: Policy
) -> Decision:
    """The model's decision under the policy.

    One strong eye can carry a fused score, so `both` scores no higher than the weaker eye alone.
    """
    decision = model.decide(probes, references, fmr)
    if policy == "any":
        return decision
    eyes = [decision.units[unit].score if unit in decision.units else 0.0 for unit in UNITS]
    score = min(decision.score, *eyes)
    return replace(decision, score=score, match=score >= decision.threshold)


def cost_of_try(number: int) -> float:
    """The evidence that is taken off a stream's try, counted from 1."""
    return math.log10(_SPENDING * number)


def _charged(decision: Decision, cost: float) -> Decision:
    if not cost:
        return decision
    units = {u: replace(eye, score=max(eye.score - cost, 0.0)) for u, eye in decision.units.items()}
    score = max(decision.score - cost, 0.0)
    return Decision(score >= decision.threshold, score, decision.threshold, units)


class _Attempt:
    """What one person shows. A stream is read only once, even if the decision starts again."""

    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._moments: Iterator[tuple[Presentation, bool]] | None = None
        self._tries = 0
        self._best: list[tuple[Presentation, float]] = []

    def presentation(
        self, model: Model, references: Mapping[Unit, Bank], rules: Rules
    ) -> tuple[Presentation, float]:
        """What to decide on, and its cost: all stills, or a stream's first match or best try."""
        if (stills := self._sources.stills(model.pipeline)) is not None:
            return present(model, stills, rules.policy), 0.0
        self._moments = self._moments or present_in_turn(
            model, self._sources.moments(model.pipeline)
        )
        best = -math.inf
        earlier = [(shown, True, cost) for shown, cost in self._best]
        later = ((shown, new, None) for shown, new in self._moments)
        for shown, new, cost in chain(earlier, later):
            if not (new and shown.suffices(rules.policy) and shown.probes.keys() & references):
                continue
            if cost is None:
                self._tries += 1
                cost = cost_of_try(self._tries)
            decision = decide(model, shown.probes, references, rules.fmr, rules.policy)
            if decision.score - cost > best:
                best, self._best = decision.score - cost, [(shown, cost)]
            if best >= decision.threshold:
                break
        # With no try, the last moment tells why: its eyes are unusable, or are not enrolled.
        return self._best[0] if best > -math.inf else (shown.checked(rules.policy), 0.0)


def _verification(
    model: Model,
    name: str,
    attempt: _Attempt,
    references: Mapping[Unit, Bank],
    rules: Rules,
) -> Verification:
    if rules.policy == "both" and len(references) < len(UNITS):
        raise GalleryError(
            f"This gallery demands both eyes, and {name!r} has only one enrolled. Enrol the other."
        )
    shown, cost = attempt.presentation(model, references, rules)
    spare = [unit for unit in shown.probes if unit not in references]
    if len(spare) == len(shown.probes):
        for unit, error in shown.left_out.errors:
            if unit in references:
                raise error
        remedy = f"Give the {OTHER[spare[0]]} eye."
        if _swapped(model, shown, references, rules.fmr):
            remedy = SWAPPED
        raise GalleryError(f"{name!r} has no {spare[0]} eye enrolled. {remedy}")
    decision = _charged(decide(model, shown.probes, references, rules.fmr, rules.policy), cost)
    swapped = not decision and _swapped(model, shown, references, rules.fmr)
    notes = shown.left_out.notes
    notes += [f"The {unit} eye was not used: none is enrolled." for unit in spare]
    weak = [unit for unit, eye in decision.units.items() if eye.score < decision.threshold]
    if swapped:
        notes.append(SWAPPED)
    elif len(weak) == 1 and len(decision.units) > 1:
        notes.append(f"The {weak[0]} eye does not match on its own.")
    notes += pattern_notes(model, shown.probes, decision.match)
    return Verification(**vars(decision), subject=name, swapped=swapped, notes=tuple(notes))


def _swapped(
    model: Model, shown: Presentation, references: Mapping[Unit, Bank], fmr: float
) -> bool:
    """Only ever a hint: were it to grant a match, every impostor would have two tries."""
    crossed = shown.crossed(model)
    return bool(crossed.keys() & references.keys() and model.decide(crossed, references, fmr))
