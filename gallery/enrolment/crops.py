"""What a gallery keeps of an image, if it keeps images: the eye alone, without loss."""

import io

import numpy as np
from PIL import Image

from irisfuse.core.pipeline import Capture
from irisfuse.core.values import Grey

_REACH = 1.6
"""From the iris's centre, in its radii. A segmenter needs to see the lids and some sclera."""


def cropped(capture: Capture) -> bytes:
    """A PNG file of the square around the iris, as far as the image goes."""
    limbus = capture.segmentation.limbus
    reach = _REACH * limbus.radius
    columns, rows = (
        slice(max(round(at - reach), 0), round(at + reach) + 1) for at in limbus.centre
    )
    file = io.BytesIO()
    Image.fromarray(capture.image[rows, columns]).save(file, "PNG")
    return file.getvalue()


def pixels_of(png: bytes) -> Grey:
    """The image that `cropped` wrote."""
    with Image.open(io.BytesIO(png), formats=["PNG"]) as picture:
        return np.asarray(picture)
