"""Iris masks as images, and the boundaries that they imply."""

from pathlib import Path

import numpy as np

from irisfuse.core.errors import InputError, NoIrisError
from irisfuse.core.imaging.images import read_image
from irisfuse.core.values import Bools, Contour
from irisfuse.plugins.segmenters.edges.limbus import find_limbus
from irisfuse.plugins.segmenters.edges.pupil import find_pupil
from irisfuse.plugins.segmenters.ellipse import LIMBUS_STIFFNESS, PUPIL_STIFFNESS

_DARK, _BRIGHT = np.uint8(150), np.uint8(230)


def read_mask(file: Path, shape: tuple[int, ...]) -> Bools:
    """Read a mask image as booleans. White is True, whether it is stored as 1 or as 255."""
    pixels = read_image(file)
    if pixels.shape != shape:
        raise InputError(
            f"{file}: the mask has {pixels.shape[1]} x {pixels.shape[0]} pixels, but its image has "
            f"{shape[1]} x {shape[0]}."
        )
    white = int(pixels.max())
    if not white:
        raise NoIrisError(f"its mask {file} is all black.")
    mask: Bools = pixels > white // 2
    grey = (pixels > white // 4) & (pixels < white - white // 4)
    if np.count_nonzero(grey) > 0.1 * np.count_nonzero(mask):
        raise InputError(
            f"{file}: the mask has shades of grey. Make the visible iris white and the rest black."
        )
    return mask


def boundaries_of(mask: Bools, file: Path) -> tuple[Contour, Contour]:
    """Fit the pupil to a mask's hole and the limbus to its rim.

    The mask is redrawn as a dark pupil and a dark iris, so that the edge-based search applies.
    """
    if np.concatenate([mask[0], mask[-1], mask[:, 0], mask[:, -1]]).mean() > 0.5:
        raise InputError(
            f"{file}: the mask is white outside the iris. Make only the visible iris white, "
            "or give boundaries as well."
        )
    try:
        pupil = find_pupil(np.where(mask, _BRIGHT, _DARK), PUPIL_STIFFNESS)
        limbus = find_limbus(np.where(mask, _DARK, _BRIGHT), pupil, LIMBUS_STIFFNESS)
    except NoIrisError as error:
        raise NoIrisError(f"its mask {file} is not a ring around one pupil.") from error
    return pupil.contour(), limbus.contour()
