"""Verification: one person against one subject."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from irisfuse.core.errors import GalleryError
from irisfuse.core.fusion.decision import Decision
from irisfuse.core.imaging.images import ImageSource
from irisfuse.core.matching.bank import Bank
from irisfuse.core.model import Model
from irisfuse.core.values import UNITS, Unit
from irisfuse.gallery.presentation import OTHER, SWAPPED, Presentation, Probes, present
from irisfuse.gallery.rules import Policy, Rules
from irisfuse.gallery.shelves import banks
from irisfuse.gallery.store import Store
from irisfuse.gallery.strangers import deflated_model, pattern_notes
from irisfuse.gallery.subjects import ended_note


@dataclass(frozen=True)
class Verification(Decision):
    """The result of `Gallery.verify`. It is true in an `if` only for a match."""

    subject: str
    swapped: bool
    """There is no match, but left and right seem to have been mixed up."""
    notes: tuple[str, ...]
    expired: bool = False
    """The subject's end date has passed, so nothing was compared."""


def verify(store: Store, name: str, images: list[tuple[Unit, ImageSource]]) -> Verification:
    """Decides, and logs the decision before anybody learns of it.

    If the subject was changed or removed in the meantime, it starts again.
    """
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
            done = _verification(model, name, images, references, rules)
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


def _verification(
    model: Model,
    name: str,
    images: list[tuple[Unit, ImageSource]],
    references: Mapping[Unit, Bank],
    rules: Rules,
) -> Verification:
    if rules.policy == "both" and len(references) < len(UNITS):
        raise GalleryError(
            f"This gallery demands both eyes, and {name!r} has only one enrolled. Enrol the other."
        )
    shown = present(model, images, rules.policy)
    spare = [unit for unit in shown.probes if unit not in references]
    if len(spare) == len(shown.probes):
        for unit, error in shown.unusable:
            if unit in references:
                raise error
        remedy = f"Give the {OTHER[spare[0]]} eye."
        if _swapped(model, shown, references, rules.fmr):
            remedy = SWAPPED
        raise GalleryError(f"{name!r} has no {spare[0]} eye enrolled. {remedy}")
    decision = decide(model, shown.probes, references, rules.fmr, rules.policy)
    swapped = not decision and _swapped(model, shown, references, rules.fmr)
    notes = shown.notes + [f"The {unit} eye was not used: none is enrolled." for unit in spare]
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
