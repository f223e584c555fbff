"""An image on its way into the gallery."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from irisfuse.core.errors import ModelError, UnusableImageError
from irisfuse.core.imaging.images import ImageSource
from irisfuse.core.matching.bank import Bank
from irisfuse.core.model import Model, sources_of
from irisfuse.core.quality.enrolment_limits import complaint, measures
from irisfuse.core.template import Template
from irisfuse.core.values import Floats, Grey, Unit
from irisfuse.gallery.presentation import supported_units


@dataclass(frozen=True, eq=False)
class NewSample:
    """All that enrolment needs of an image."""

    source: str
    unit: Unit
    image_digest: bytes
    visible: float
    complaint: str | None
    probes: Mapping[Unit, Template]
    """As either eye, since the same eye may be enrolled under the wrong side."""


def digest_of(image: Grey) -> bytes:
    """Equal for the same pixels, whatever file they came in."""
    return hashlib.sha256(image.data).digest()[:8]


def prepare(model: Model, unit: Unit, image: ImageSource, accept_poor: bool) -> NewSample:
    """Reads, checks and encodes. Raises `InputError` or `UnusableImageError`."""
    pipeline, units = model.pipeline, supported_units(model)
    if unit not in units:
        raise ModelError(f"The gallery's model was not trained on {unit} eyes.")
    capture = pipeline.capture(image)
    fault = complaint(measures(capture))
    if fault and not accept_poor:
        raise UnusableImageError(fault, capture.source)
    own = pipeline.probe(capture.texture, unit)
    probes = {
        side: pipeline.probe(capture.texture, side)
        if side != unit and pipeline.template_fusers
        else own
        for side in units
    }
    visible = capture.quality.visible
    return NewSample(capture.source, unit, digest_of(capture.image), visible, fault, probes)


def pair_evidence(model: Model, new: Sequence[NewSample], unit: Unit, bank: Bank) -> Floats:
    """(new, references): the evidence of each pair alone, taking both for eyes of `unit`."""
    probes = [sample.probes[unit] for sample in new]
    parts = bank.compare(probes).values()
    scores = np.stack([part.score.ravel() for part in parts], axis=1)
    quality = np.stack([part.coverage.ravel() for part in parts], axis=1)
    evidence = model.evidence(sources_of({unit: scores}), sources_of({unit: quality}))
    return evidence.reshape(len(new), bank.size)


def reachable(model: Model, unit: Unit, rate: float) -> float:
    """The evidence of a rate, or the most that a saturating model can give."""
    return min(-float(np.log10(rate)), model.calibration[unit,].limit)
