"""An image on its way into the gallery."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from irisfuse.core.errors import ModelError, PoorImageError
from irisfuse.core.imaging.images import ImageSource
from irisfuse.core.matching.bank import Bank
from irisfuse.core.model import Model
from irisfuse.core.pipeline import Capture
from irisfuse.core.quality.enrolment_limits import complaint, measures
from irisfuse.core.template import Template
from irisfuse.core.values import Floats, Grey, Texture, Unit
from irisfuse.gallery.enrolment.crops import cropped
from irisfuse.gallery.presentation import supported_units

ImageKey = tuple[Unit, bytes]
"""An image's side and digest."""

FLIPS = {"mirrored": (0.5, -1), "flipped top to bottom": (0.0, -1), "upside down": (0.5, 1)}
"""How a camera can lay an image: the angle that the texture then starts at, in turns, and the way
that it runs around the iris."""


class Probed(Protocol):
    """A sample that can be compared as either eye."""

    @property
    def unit(self) -> Unit:
        """The eye that it is said to show."""

    @property
    def probes(self) -> Mapping[Unit, Template]:
        """Its probe for each side."""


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
    texture: Texture
    crop: bytes | None = None
    """The PNG file to store, if the gallery keeps images."""

    @property
    def key(self) -> ImageKey:
        """Equal for one image given twice for one side."""
        return self.unit, self.image_digest

    def flipped(self, model: Model, how: str) -> "NewSample":
        """The sample that the image would give if it lay as one of `FLIPS` says."""
        (start, direction), (pixels, mask) = FLIPS[how], (self.texture.pixels, self.texture.mask)
        order = round(start * mask.shape[1]) + direction * np.arange(mask.shape[1])
        pixels, mask = (plane.take(order, axis=1, mode="wrap") for plane in (pixels, mask))
        texture = replace(self.texture, pixels=pixels, mask=mask)
        return replace(self, texture=texture, probes=_probes(model, texture, self.unit))


def digest_of(image: Grey) -> bytes:
    """Equal for the same pixels, whatever file they came in."""
    return hashlib.sha256(image.data).digest()[:8]


def prepare(
    model: Model, unit: Unit, image: ImageSource, accept_poor: bool, keep_image: bool = False
) -> NewSample:
    """Reads, checks and encodes. Raises `InputError` or `UnusableImageError`."""
    capture = model.pipeline.capture(image, f"{unit} eye's", unit)
    fault = complaint(measures(capture))
    if fault and not accept_poor:
        raise PoorImageError(fault, capture.source)
    return sample_of(model, unit, capture, fault, keep_image)


def sample_of(
    model: Model, unit: Unit, capture: Capture, fault: str | None, keep_image: bool
) -> NewSample:
    """Encodes a capture. `fault` is the complaint about its quality."""
    if unit not in supported_units(model):
        raise ModelError(f"The gallery's model was not trained on {unit} eyes.")
    texture, visible = capture.texture, capture.quality.visible
    probes, crop = _probes(model, texture, unit), cropped(capture) if keep_image else None
    return NewSample(
        capture.source, unit, digest_of(capture.image), visible, fault, probes, texture, crop
    )


def _probes(model: Model, texture: Texture, unit: Unit) -> dict[Unit, Template]:
    """The probe for each side. They differ only where a template fuser was fitted for each."""
    pipeline = model.pipeline
    own = pipeline.probe(texture, unit)
    return {
        side: pipeline.probe(texture, side) if side != unit and pipeline.template_fusers else own
        for side in supported_units(model)
    }


def pair_evidence(model: Model, new: Sequence[Probed], unit: Unit, bank: Bank) -> Floats:
    """(new, references): the evidence of each pair alone, taking both for eyes of `unit`."""
    return model.pair_evidence([sample.probes[unit] for sample in new], unit, bank)


def reachable(model: Model, unit: Unit, rate: float) -> float:
    """The evidence of a rate, or the most that a saturating model can give."""
    return min(-float(np.log10(rate)), model.calibration[unit,].limit)
