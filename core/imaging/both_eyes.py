"""Splits a frame with both eyes, as a dual-eye camera gives it, into one frame for each."""

import numpy as np

from irisfuse.core.errors import InputError, UnusableImageError
from irisfuse.core.imaging.images import Frame, ImageSource, read_frame
from irisfuse.core.pipeline import Pipeline
from irisfuse.core.values import Contour, Unit

_CUTS = (0.5, 0.33, 0.67)
"""Where the frame is cut, as shares of its width. The others are for a face off the middle."""
_NEAR = 1.4  # in radii from an iris's centre
_SIZE_RATIO = 1.5
_MIN_ASPECT = 1.5
"""A frame of one eye is 4:3 or squarer, so a lone iris in it tells nothing of its side."""


def split_eyes(source: ImageSource, pipeline: Pipeline) -> dict[Unit, Frame]:
    """Cut an upright, unmirrored frame between its two eyes.

    Parameters
    ----------
    source
        One frame, as `read_image` takes it. The subject's right eye is on its left.
    pipeline
        Finds the irises, so that the cut passes through neither.

    Returns
    -------
    dict
        The "left" and the "right" eye's `Frame`. If one eye is shut, the frame is cut in the
        middle, and `Pipeline.capture` refuses that eye's half.

    Raises
    ------
    InputError
        If the source can't be read, or is labelled as one eye.
    UnusableImageError
        If no cut leaves an iris on each side, and the frame is not that of a wink.
    """
    frame = read_frame(source, "two eyes'")
    if frame.unit:
        raise InputError(f"{frame.name}: it is labelled as the {frame.unit} eye, and not as both.")
    height, width = frame.image.shape
    columns = [round(share * width) for share in _CUTS if width > 3]
    wink = None
    for attempt, column in enumerate(columns):
        parts = _cut(frame, column)
        found = {unit: iris for unit, part in parts.items() if (iris := _limbus(part, pipeline))}
        whole = {unit: iris for unit, iris in found.items() if _is_uncut(iris, parts[unit])}
        radii = sorted(iris.radius for iris in whole.values())
        if len(radii) == 2 and radii[1] < _SIZE_RATIO * radii[0]:
            return parts
        if len(whole) == 1 and len(columns) == len(_CUTS):
            # The other iris may lie across this cut, so try next a cut close to the one found.
            ((unit, iris),) = whole.items()
            reach = _NEAR * iris.radius
            beside = column + iris.centre[0] - reach if unit == "left" else iris.centre[0] + reach
            columns.insert(attempt + 1, int(np.clip(beside, 1, width - 1)))
        if attempt == 0 and len(found) == len(whole) == 1 and width >= _MIN_ASPECT * height:
            wink = parts
    if wink:
        return wink
    raise UnusableImageError(
        "two irises were not found side by side. Retake it with both eyes open and in view, or "
        "give it as the left or the right eye.",
        frame.name,
    )


def usual_halves(frame: Frame) -> list[Frame]:
    """The parts that the fixed cuts give, if the frame is wide enough to be one of two eyes."""
    height, width = frame.image.shape
    columns = [round(share * width) for share in _CUTS if width >= max(_MIN_ASPECT * height, 4)]
    return [part for column in columns for part in _cut(frame, column).values()]


def _cut(frame: Frame, column: int) -> dict[Unit, Frame]:
    sides: dict[Unit, slice] = {"left": slice(column, None), "right": slice(column)}
    return {
        unit: Frame(np.ascontiguousarray(frame.image[:, side]), f"{frame.name}, {unit} eye", unit)
        for unit, side in sides.items()
    }


def _limbus(part: Frame, pipeline: Pipeline) -> Contour | None:
    try:
        return pipeline.capture(part).segmentation.limbus
    except UnusableImageError:
        return None


def _is_uncut(limbus: Contour, part: Frame) -> bool:
    """Whether the iris is clear of the edge at which the part was cut off."""
    columns = limbus.points[:, 0]
    return bool(columns.min() > 0 if part.unit == "left" else columns.max() < part.image.shape[1])
