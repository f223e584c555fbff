"""What an image offers for recognition, and the refusal of one that offers too little."""

from dataclasses import dataclass

from irisfuse.core.errors import UnusableImageError
from irisfuse.core.values import Grey, Segmentation, Texture

MIN_VISIBLE = 0.1


@dataclass(frozen=True)
class Quality:
    """Measures that every capture has."""

    visible: float
    """The share of the iris that is unoccluded and textured."""
    radius: float
    """Of the iris, in pixels."""
    dilation: float
    """The pupil's radius over the iris's."""


def screen(image: Grey, segmentation: Segmentation, texture: Texture) -> tuple[Texture, Quality]:
    """Masks what has no texture and measures the rest, or raises `UnusableImageError`."""
    radius = segmentation.limbus.radius
    quality = Quality(float(texture.mask.mean()), radius, segmentation.pupil.radius / radius)
    if quality.visible < MIN_VISIBLE:
        raise UnusableImageError(
            f"only {quality.visible:.0%} of the iris is visible. Retake it with the eye wide open."
        )
    return texture, quality
