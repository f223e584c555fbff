"""Pictures of what the pipeline found."""

import cv2
import numpy as np

from irisfuse.core.values import Array, Code, Grey, IrisCode, Segmentation

_PUPIL, _LIMBUS, _HIDDEN = (255, 210, 0), (0, 220, 120), (255, 40, 40)
_SUBPIXEL_BITS = 4


def overlay(image: Grey, segmentation: Segmentation) -> Array:
    """The image in RGB, with both boundaries drawn and the hidden part of the iris tinted red."""
    picture = cv2.cvtColor(image, cv2.COLOR_GRAY2RGB)
    contours = [
        np.rint(contour.points * 2**_SUBPIXEL_BITS).astype(np.int32)
        for contour in (segmentation.pupil, segmentation.limbus)
    ]
    if segmentation.mask is not None:
        ring = cv2.fillPoly(np.zeros_like(image), contours, (1,), shift=_SUBPIXEL_BITS)
        hidden = (ring > 0) & ~segmentation.mask
        picture[hidden] = 0.65 * picture[hidden] + 0.35 * np.array(_HIDDEN)
    thickness = max(1, round(segmentation.limbus.radius / 120))
    for contour, colour in zip(contours, (_PUPIL, _LIMBUS), strict=True):
        cv2.polylines(picture, [contour], True, colour, thickness, cv2.LINE_AA, _SUBPIXEL_BITS)
    return picture


def stretched(values: Array) -> Grey:
    """`values` with all but their extremes spread from black to white."""
    low, high = np.percentile(values, [0.5, 99.5])
    grey: Grey = np.clip((values - low) * (255 / max(high - low, 1e-6)), 0, 255).astype(np.uint8)
    return grey


def code_picture(code: Code) -> Grey:
    """Bits in black and white, with masked ones in grey, or a vector in shades of grey.

    Each row of the code is three pixels high.
    """
    if not isinstance(code, IrisCode):
        picture = stretched(code / np.abs(code).max())
    else:
        picture = code.bits * np.uint8(255)
        if code.mask is not None:
            picture[~code.mask] = 128
    return np.repeat(picture.reshape(-1, picture.shape[-1]), 3, axis=0)
