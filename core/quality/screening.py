"""What an image offers for recognition, and the refusal of one that could match a stranger."""

from dataclasses import dataclass

import numpy as np

from irisfuse.core.errors import UnusableImageError
from irisfuse.core.quality.stripes import destriped
from irisfuse.core.quality.survey import Survey, featureless
from irisfuse.core.values import Grey, Segmentation, Texture

MIN_RADIUS = 20
MIN_VISIBLE = 0.1
MIN_DETAIL, MIN_CONTRAST = 0.45, 0.002
"""A pattern must be more than rounding makes: so many grey levels, and so much of the iris's."""
MIN_SIGNAL_TO_NOISE = 1.15
MAX_PUPIL_SHADE = 0.85
MAX_SURROUNDINGS = 252
MAX_GRAIN = 5
MAX_STRIPES = 0.3


@dataclass(frozen=True)
class Quality:
    """Measures that every capture has."""

    visible: float
    """The share of the iris that is unoccluded, and neither flat nor saturated."""
    radius: float
    """Of the iris, in pixels."""
    dilation: float
    """The pupil's radius over the iris's."""
    detail: float
    """The amplitude of the iris's pattern, in grey levels."""
    signal_to_noise: float
    """`detail` over what the image's pixel noise alone would give."""
    stripes: float
    """How far one straight wave stands out of the pattern, from 0 to about 0.6."""


def screen(image: Grey, segmentation: Segmentation, texture: Texture) -> tuple[Texture, Quality]:
    """Masks what has no texture and measures the rest, or raises `UnusableImageError`."""
    radius = segmentation.limbus.radius
    if radius < MIN_RADIUS:
        raise UnusableImageError(
            f"the iris is only {int(2 * radius)} pixels wide ({2 * MIN_RADIUS} are needed). "
            "Retake it from closer."
        )
    clear = int(np.count_nonzero(texture.mask)) / texture.mask.size
    if clear < MIN_VISIBLE:
        raise UnusableImageError(
            f"only {int(100 * clear)}% of the iris is visible. Retake it with the eye wide open."
        )
    unoccluded = texture.mask
    texture = Texture(texture.pixels, unoccluded & ~featureless(texture.pixels))
    survey = Survey(image, segmentation, texture)
    visible = int(np.count_nonzero(texture.mask)) / texture.mask.size
    detail = survey.detail(unoccluded)
    if visible < MIN_VISIBLE or detail < MIN_DETAIL + MIN_CONTRAST * survey.level:
        raise UnusableImageError(
            "the iris shows no pattern. Retake it in focus, neither too dark nor too bright."
        )
    # Where the iris is burnt out, the pupil with its glints can pass for a whole iris.
    level, roughness = survey.surroundings()
    if survey.pupil_shade() > MAX_PUPIL_SHADE or level > MAX_SURROUNDINGS:
        raise UnusableImageError(
            "no dark pupil was found. Retake it in near-infrared light, without overexposure."
        )
    texture, stripes = destriped(survey, texture)
    dilation = segmentation.pupil.radius / radius
    quality = Quality(visible, radius, dilation, detail, detail / survey.noise(), stripes)
    if quality.signal_to_noise < MIN_SIGNAL_TO_NOISE:
        raise UnusableImageError(
            "the iris shows no pattern above the noise. Retake it in focus, with more light."
        )
    # An iris that was cut out has blank surroundings; a grainy drawing has the same grain in both.
    if 0.3 * detail < roughness < min(3 * detail, MAX_GRAIN):
        raise UnusableImageError(
            "no eye was found: the disc has neither lids nor sclera around it."
        )
    if quality.stripes > MAX_STRIPES:
        raise UnusableImageError(
            "straight stripes run across the iris, as from flicker, interference or a photographed "
            "screen. They would match other striped images: check the camera and retake it."
        )
    return texture, quality
