"""New samples that can't all be one person's left and right eyes."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

import numpy as np

from irisfuse.core.matching.bank import Bank
from irisfuse.core.model import DEFAULT_FMR, Model
from irisfuse.core.values import UNITS, Unit
from irisfuse.gallery.enrolment.new_sample import Probed, pair_evidence, reachable
from irisfuse.gallery.presentation import OTHER

S = TypeVar("S", bound=Probed)

STRANGER_RATE = 1e-4
"""How often a stranger's eye, given by mistake, may pass for another sample of the subject's."""


def conflicts(
    model: Model, name: str, new: Sequence[S], enrolled: Mapping[Unit, Bank], vouched: bool
) -> dict[S, str]:
    """The samples to refuse, each with its reason. The others agree among themselves.

    `vouched` says that an image which is enrolled for the subject came with the new ones.
    """
    found: dict[S, str] = {}
    fitting: dict[Unit, list[S]] = {}
    for unit in UNITS:
        own = [sample for sample in new if sample.unit == unit]
        fits = _belonging(model, own, unit, enrolled.get(unit))
        fitting[unit] = [sample for sample, fit in zip(own, fits, strict=True) if fit]
        others = (
            f"the {unit} eye that is enrolled for {name!r}"
            if unit in enrolled
            else f"the other images of the {unit} eye of {name!r}"
        )
        found |= {s: f"does not match {others}." for s in own if s not in fitting[unit]}
    # With no enrolled eye to vouch for it, a new eye is as doubtful as those that came with it.
    if any(sample.unit in enrolled for sample in new) and not any(map(fitting.get, enrolled)):
        reason = f"came with images that do not match {name!r}, and may be somebody else's."
        found |= {sample: reason for sample in new if sample not in found}
    elif enrolled and not vouched and not any(map(fitting.get, enrolled)):
        reason = (
            f"can't be checked against {name!r}, who has only the {next(iter(enrolled))} eye "
            "enrolled: give an image of that eye with it."
        )
        found |= dict.fromkeys(new, reason)
    for unit in UNITS:
        own, other = [sample for sample in new if sample.unit == unit], OTHER[unit]
        banks = [enrolled[other]] if other in enrolled else []
        # Of two new eyes that are one, the left is kept, unless only the right was enrolled.
        kept = [sample for sample in fitting[other] if sample not in found]
        if kept and unit == "right" and (unit not in enrolled or other in enrolled):
            banks.append(Bank.of([sample.probes[other] for sample in kept], model.pipeline.scorers))
        for bank in banks if own else []:
            threshold = reachable(model, other, DEFAULT_FMR / bank.size)
            best = pair_evidence(model, own, other, bank).max(axis=1)
            reason = f"is given as the {unit} eye of {name!r}, but is the same eye as the {other}."
            found |= {own[row]: reason for row in np.flatnonzero(best >= threshold)}
    return found


def _belonging(
    model: Model, own: Sequence[Probed], unit: Unit, enrolled: Bank | None
) -> list[bool]:
    """Which samples a chain of matches links to the enrolled ones, or else to most others."""
    pairs = len(own) - 1 + (enrolled.size if enrolled else 0)
    if not own or not pairs:
        return [True] * len(own)
    threshold = reachable(model, unit, STRANGER_RATE / pairs)
    bank = Bank.of([sample.probes[unit] for sample in own], model.pipeline.scorers)
    among = pair_evidence(model, own, unit, bank)
    linked = (among >= threshold) | (threshold <= among.T) | np.eye(len(own), dtype=bool)
    if enrolled:
        reached = pair_evidence(model, own, unit, enrolled).max(axis=1) >= threshold
    else:
        reached = linked[linked.sum(axis=1).argmax()]
    while (wider := linked[reached].any(axis=0)).sum() > reached.sum():
        reached = wider
    return [bool(fits) for fits in reached]
