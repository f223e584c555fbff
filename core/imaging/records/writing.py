"""Writes ISO/IEC 19794-6:2011 records."""

import io
import struct
from collections.abc import Sequence

from PIL import Image

from irisfuse.core.errors import InputError
from irisfuse.core.imaging.records.stored import EYE_LABELS, MAX_BYTES, MAX_PARTS, UPRIGHT
from irisfuse.core.values import Grey, Unit

_UNCROPPED, _VGA, _CROPPED = 1, 2, 3
_PNG = 14
_HEADER = 16
_LABELS = {unit: code for code, unit in EYE_LABELS.items()}
_UNKNOWN_TIME = b"\xff" * 9
_UNKNOWN_ANGLE = 0xFFFF


def iso_record(eyes: Sequence[tuple[Unit | None, Grey]], *, cropped: bool = False) -> bytes:
    """Make an ISO/IEC 19794-6:2011 record, which holds its images losslessly as PNG.

    Parameters
    ----------
    eyes
        For each image, the eye that it shows, or None if that is unknown, and its upright
        (height, width) uint8 pixels.
    cropped
        Mark the images as the standard's cropped type: centred on the iris, with margins of 0.6
        of its radius at the sides and 0.2 above and below.

    Returns
    -------
    bytes
        The record. It names no capture time, device or quality.

    Raises
    ------
    InputError
        If there is no image, or the record would be past the limits of those that are read.
    """
    if not 0 < len(eyes) <= MAX_PARTS:
        raise InputError(f"A record holds 1 to {MAX_PARTS} images, not {len(eyes):,}.")
    body = b"".join(_representation(at, *eye, cropped) for at, eye in enumerate(eyes, 1))
    if _HEADER + len(body) > MAX_BYTES:
        raise InputError(f"A record holds at most {MAX_BYTES // 2**20} MB. Give fewer images.")
    units = {unit for unit, _ in eyes}
    known = 0 if None in units else len(units)
    return b"IIR\x00020\0" + struct.pack(">IHxB", _HEADER + len(body), len(eyes), known) + body


def _representation(number: int, unit: Unit | None, image: Grey, cropped: bool) -> bytes:
    height, width = image.shape
    if max(height, width) >= 2**16:
        raise InputError(f"An image of {width:,} x {height:,} pixels is too long for a record.")
    Image.fromarray(image).save(png := io.BytesIO(), "PNG")
    kind = _CROPPED if cropped else _VGA if (width, height) == (640, 480) else _UNCROPPED
    fields = [
        _UNKNOWN_TIME + bytes(6),  # no device, and no quality blocks
        struct.pack(">HBBBB", number, _LABELS[unit], kind, _PNG, UPRIGHT | UPRIGHT << 2),
        struct.pack(">HHB2xHH12x", width, height, 8, _UNKNOWN_ANGLE, _UNKNOWN_ANGLE),
        struct.pack(">I", png.tell()) + png.getvalue(),
    ]
    return struct.pack(">I", 4 + sum(map(len, fields))) + b"".join(fields)
