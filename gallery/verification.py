"""One person against one subject."""

import sqlite3
from collections.abc import Mapping
from dataclasses import dataclass, replace

from irisfuse.core.errors import GalleryError
from irisfuse.core.fusion.decision import Decision
from irisfuse.core.imaging.images import ImageSource
from irisfuse.core.matching.bank import Bank
from irisfuse.core.model import Model
from irisfuse.core.values import UNITS, Unit
from irisfuse.gallery import log, samples, subjects
from irisfuse.gallery.database import DamageError, reading, writing
from irisfuse.gallery.presentation import OTHER, Presentation, present
from irisfuse.gallery.rules import Policy, read_rules

_SWAPPED = "The eyes seem to be swapped. Left and right are the subject's own, not the camera's."


@dataclass(frozen=True)
class Verification(Decision):
    """True in an `if` only for a match."""

    subject: str
    swapped: bool
    """There is no match, but left and right seem to have been mixed up."""
    notes: tuple[str, ...]


def verify(
    db: sqlite3.Connection, model: Model, name: str, images: list[tuple[Unit, ImageSource]]
) -> Verification:
    """Decides, and logs the decision before anybody learns of it."""
    with reading(db):
        rules = read_rules(db)
        key = subjects.key_of(db, name)
        references = samples.banks(model, samples.of_subject(db, key))
    if not references:
        raise DamageError(f"the samples of subject number {key} are lost")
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
            remedy = _SWAPPED
        raise GalleryError(f"{name!r} has no {spare[0]} eye enrolled. {remedy}")
    decision = decide(model, shown, references, rules.fmr, rules.policy)
    swapped = not decision and _swapped(model, shown, references, rules.fmr)
    notes = shown.notes + [f"The {unit} eye was not used: none is enrolled." for unit in spare]
    weak = [unit for unit, eye in decision.units.items() if eye.score < decision.threshold]
    if swapped:
        notes.append(_SWAPPED)
    elif len(weak) == 1 and len(decision.units) > 1:
        notes.append(f"The {weak[0]} eye does not match on its own.")
    outcome = "match" if decision else "no match, swapped eyes" if swapped else "no match"
    with writing(db):
        log.record(db, "verify", key, f"{outcome} ({', '.join(decision.units)})")
    return Verification(**vars(decision), subject=name, swapped=swapped, notes=tuple(notes))


def decide(
    model: Model, shown: Presentation, references: Mapping[Unit, Bank], fmr: float, policy: Policy
) -> Decision:
    """The model's decision under the policy.

    One strong eye can carry a fused score, so `both` scores no higher than the weaker eye alone.
    """
    decision = model.decide(shown.probes, references, fmr)
    if policy == "any":
        return decision
    eyes = [decision.units[unit].score if unit in decision.units else 0.0 for unit in UNITS]
    score = min(decision.score, *eyes)
    return replace(decision, score=score, match=score >= decision.threshold)


def _swapped(
    model: Model, shown: Presentation, references: Mapping[Unit, Bank], fmr: float
) -> bool:
    """Only ever a hint: were it to grant a match, every impostor would have two tries."""
    crossed = {
        OTHER[unit]: [model.pipeline.probe(texture, OTHER[unit]) for texture in textures]
        for unit, textures in shown.textures.items()
        if OTHER[unit] in references
    }
    return bool(crossed and model.decide(crossed, references, fmr))
