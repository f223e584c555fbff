"""Image files and arrays, as 8-bit grey."""

import os
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from irisfuse.core.errors import InputError
from irisfuse.core.values import Array, Grey

ImageSource = str | os.PathLike[str] | Array
"""A file's path, or a grey, RGB or RGBA array."""

MAX_PIXELS = 64_000_000
MAX_FILE_BYTES = 512 * 2**20
SUFFIXES = frozenset(
    [
        ".bmp",
        ".j2k",
        ".jp2",
        ".jpeg",
        ".jpg",
        ".pgm",
        ".png",
        ".pnm",
        ".ppm",
        ".tif",
        ".tiff",
        ".webp",
    ]
)
_FORMATS = ("JPEG", "PNG", "BMP", "PPM", "TIFF", "JPEG2000", "WEBP")
_DEPTHS = (8, 10, 12, 14, 16)
_HOT_PIXELS = 12  # a sensor's faults, which say nothing of its depth


def image_name(source: ImageSource, role: str = "image") -> str:
    """What messages call the image: its path or, for an array, its role, such as "probe"."""
    return f"the {role} array" if isinstance(source, np.ndarray) else str(source)


def read_image(source: ImageSource, role: str = "image") -> Grey:
    """Read an image as 8-bit grey, turned as its EXIF data says.

    Parameters
    ----------
    source
        The path of a PNG, JPEG, BMP, TIFF, PGM, JPEG 2000 or WebP file, or a grey, RGB or RGBA
        array. Floats may run from 0 to 1, and integers may have up to 16 bits.
    role
        What error messages call an array, such as "probe".

    Returns
    -------
    array
        (height, width) uint8.

    Raises
    ------
    InputError
        If the source is no image, is damaged, or has more than 64 million pixels.
    """
    if isinstance(source, np.ndarray):
        return _to_grey(source, image_name(source, role))
    too_large = InputError(f"{source}: more than {MAX_PIXELS:,} pixels. Crop it to the eye.")
    try:
        if Path(source).stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{source}: larger than {MAX_FILE_BYTES // 2**20} MB.")
        # Given a path, Pillow maps a TIFF into memory, and scrambles one that EXIF turns.
        with Path(source).open("rb") as file, Image.open(file, formats=_FORMATS) as picture:
            if picture.width * picture.height > MAX_PIXELS:
                raise too_large
            ImageOps.exif_transpose(picture, in_place=True)
            deep = picture.mode[0] in "IF"
            pixels = np.asarray(picture if deep or picture.mode == "L" else picture.convert("L"))
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise too_large from error
    except UnidentifiedImageError as error:
        raise InputError(
            f"{source}: not an image (PNG, JPEG, BMP, TIFF, PGM, JPEG 2000 and WebP are read)."
        ) from error
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        cause = getattr(error, "strerror", None) or f"the image is truncated or damaged: {error}"
        raise InputError(f"{source}: {cause}.") from error
    return _to_grey(pixels, str(source))


def _to_grey(pixels: Array, name: str) -> Grey:
    if pixels.ndim == 3 and pixels.shape[2] in (1, 2):
        pixels = pixels[..., 0]
    colour = pixels.ndim == 3 and pixels.shape[2] in (3, 4)
    if not (pixels.ndim == 2 or colour) or not pixels.size or pixels.dtype.kind not in "buif":
        raise InputError(f"{name}: a {pixels.dtype} array of shape {pixels.shape} is not an image.")
    if pixels.shape[0] * pixels.shape[1] > MAX_PIXELS:
        raise InputError(f"{name}: more than {MAX_PIXELS:,} pixels. Crop it to the eye.")
    if colour:
        return np.asarray(Image.fromarray(_to_bytes(pixels[..., :3], name)).convert("L"))
    return _to_bytes(pixels, name)


def _to_bytes(pixels: Array, name: str) -> Grey:
    """Reduce pixels to 8 bits, from the least depth that holds them: cameras put 10 or 12 in 16."""
    if pixels.dtype != np.uint8:
        brightest = pixels.max()
        if not 0 <= pixels.min() <= brightest < 2**16:
            raise InputError(f"{name}: pixel values must lie between 0 and 65535.")
        if pixels.dtype.kind in "bf":
            pixels = np.rint(pixels * (255.0 if brightest <= 1 else 1.0))
        rank = max(pixels.size - 1 - _HOT_PIXELS, 0)
        usual = np.partition(pixels, rank, axis=None)[rank]
        depth = next(depth for depth in _DEPTHS if usual < 2**depth)
        pixels = np.minimum(pixels.astype(np.uint32) >> (depth - 8), 255).astype(np.uint8)
    return np.ascontiguousarray(pixels)
