"""Stored samples as probes, for comparing templates whose images are gone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from irisfuse.core.model import Model
from irisfuse.core.template import Template
from irisfuse.core.values import Unit
from irisfuse.gallery.enrolment.conflicts import conflicts
from irisfuse.gallery.presentation import supported_units
from irisfuse.gallery.shelves import banks, records_of
from irisfuse.gallery.store import StoredSample


@dataclass(frozen=True, eq=False)
class StoredProbe:
    """A stored sample at every rotation that its encoders allow."""

    unit: Unit
    probes: Mapping[Unit, Template]
    """As either eye, since the same eye may be enrolled under the wrong side."""

    @classmethod
    def of(cls, model: Model, sample: StoredSample) -> Self:
        """A side whose templates have another form gets a probe that matches nobody."""
        pipeline, forms = model.pipeline, model.pipeline.forms
        (record,) = records_of(model, sample.unit, sample.template, 1)
        own = pipeline.turned(forms[sample.unit].filled(record), sample.unit)
        alike = {u: forms[u].record_type == record.dtype for u in supported_units(model)}
        return cls(sample.unit, {u: own if alike[u] else forms[u] for u in alike})


def can_turn(model: Model) -> bool:
    """Whether stored templates are compared at as many rotations as images are."""
    encoders = model.pipeline.encoders.values()
    turning = all(encoder.angular_step or encoder.rotation_invariant for encoder in encoders)
    return turning and not model.pipeline.template_fusers


def not_among(held: Sequence[StoredSample], others: Sequence[StoredSample]) -> list[StoredSample]:
    """Those of `others` whose image is not held for the same eye."""
    known = {(sample.unit, sample.image_digest) for sample in held}
    return [sample for sample in others if (sample.unit, sample.image_digest) not in known]


def objection(
    model: Model, name: str, held: Sequence[StoredSample], others: Sequence[StoredSample]
) -> str | None:
    """Why enrolment's identity checks would not add `others` to a subject, or None."""
    new = [StoredProbe.of(model, sample) for sample in not_among(held, others)]
    found = conflicts(model, name, new, banks(model, held), vouched=len(new) < len(others))
    return next((f"a {probe.unit} sample {reason}" for probe, reason in found.items()), None)
