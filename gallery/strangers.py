"""A gallery's check of its own subjects, who are strangers to each other, against its model."""

from contextlib import suppress
from dataclasses import replace
from itertools import chain

from irisfuse.core.errors import SharedPatternError
from irisfuse.core.fusion.inflation import ADVICE, Inflation, cohort_of
from irisfuse.core.model import Model
from irisfuse.core.quality.foreign import LENS_ADVICE, SUSPECT_LENS
from irisfuse.core.values import UNITS
from irisfuse.gallery.presentation import Probes
from irisfuse.gallery.shelves import records_of
from irisfuse.gallery.store import CorruptionError, Stamps, Store, StoredTemplate


def deflated_model(store: Store) -> tuple[Model, Stamps]:
    """The gallery's model, with its evidence lowered if the enrolled eyes share a pattern.

    The stamps are those of the samples that it holds for. Store its inflation under them when a
    decision is logged, and the next decision need not measure it.
    """
    with store.reading():
        model, stamps = store.settings.model(), store.blocks.stamps()
        known = store.inflation.get(stamps)
    return replace(model, inflation=known or measured_inflation(store, model)), stamps


def measured_inflation(store: Store, model: Model) -> Inflation:
    """Compares the newest sample of each eye of a cohort of subjects with the others'."""
    with store.reading():
        keys = store.subjects.keys_from(cohort_of(range(1, store.subjects.last_key() + 1)))
        stored = _sound_templates(store, keys)
    cohorts = {}
    for unit in UNITS:
        newest = {s.subject: s.template for s in sorted(stored) if s.unit == unit}
        if newest:
            cohorts[unit] = records_of(model, unit, b"".join(newest.values()), len(newest))
    return model.inflation_among(cohorts)


def refuse_shared_pattern(store: Store) -> None:
    """Builds the model, and raises the error that `gallery check` reports for a shared pattern."""
    if measured_inflation(store, store.settings.model()).proven > 1:
        raise SharedPatternError(ADVICE)


def pattern_notes(model: Model, probes: Probes, match: bool) -> list[str]:
    """What to tell the operator of a shared pattern, or of a lens that may have cost a match."""
    shown = list(chain(*probes.values()))
    inflation = model.inflation if match else model.inflation.towards(shown)
    lens = any(probe.doubts and probe.doubts.foreign.lens > SUSPECT_LENS for probe in shown)
    if lens and not match:
        return [LENS_ADVICE] + [ADVICE] * (model.inflation.proven > 1)
    return [ADVICE] * (inflation.proven > 1)


def _sound_templates(store: Store, keys: list[int]) -> list[StoredTemplate]:
    """These subjects' templates. One person's damaged sample must not lock out everybody else."""
    with suppress(CorruptionError):
        return store.samples.templates_of(keys)
    return [t for key in keys for t in _sound_templates(store, [key])] if len(keys) > 1 else []
