"""An image as a record stores it, and the codes that all the standards share."""

import io
from dataclasses import dataclass
from itertools import islice

import numpy as np

from irisfuse.core.errors import InputError
from irisfuse.core.imaging.images import Frame, decoded, explained, grey_of
from irisfuse.core.values import Grey, Unit

MAX_BYTES = 64 * 2**20
MAX_PARTS = 200
"""The most images in a record, and the most fields or parts on one level of it."""

EYE_LABELS: dict[int, Unit | None] = {0: None, 1: "right", 2: "left"}
UPRIGHT, FLIPPED = 1, 2
_UNREAD = {b"\xff\xd8\xff\xf7": "JPEG-LS", b"\xff\xa0": "WSQ"}


class RecordError(Exception):
    """A record is truncated or inconsistent. The message is a clause that says how."""


def check_count(count: int, what: str) -> None:
    """Refuse a record with too many parts, before more time goes into them."""
    if count > MAX_PARTS:
        raise RecordError(f"it has more than {MAX_PARTS} {what}")


def check_length(content: bytes, length: int) -> None:
    """Refuse a file that is shorter than its record, or has more than padding after it."""
    if length > len(content):
        raise RecordError(f"it is truncated, with {len(content):,} of its {length:,} bytes")
    if content[length:].strip(b"\0 \r\n"):
        raise RecordError(f"it gives its length as {length:,} bytes, but has {len(content):,}")


@dataclass(frozen=True)
class StoredImage:
    """One image's bytes, and what its record says of them.

    Attributes
    ----------
    content
        An image file or, if there is a `raw_depth`, bare pixels.
    eye, horizontal, vertical
        The eye label and the orientations, as the standards number them.
    size
        The width and the height, or zeros if the record gives none.
    raw_depth
        The bits of a bare pixel: up to 16 for grey, or 24 for RGB.
    """

    content: bytes
    eye: int
    horizontal: int = 0
    vertical: int = 0
    size: tuple[int, int] = (0, 0)
    raw_depth: int | None = None

    def __post_init__(self) -> None:
        if self.eye not in EYE_LABELS:
            raise RecordError("an eye label is not 0 (unknown), 1 (right) or 2 (left)")
        if not {self.horizontal, self.vertical} <= {0, UPRIGHT, FLIPPED}:
            raise RecordError("an orientation is not 0 (unknown), 1 (upright) or 2 (flipped)")
        if not self.content:
            raise RecordError("an image is empty")
        if self.raw_depth is not None:
            (width, height), depth = self.size, self.raw_depth
            if depth not in (*range(8, 17), 24):
                raise RecordError(f"a raw image has a depth of {depth} bits, not 8 to 16 or 24")
            if len(self.content) != width * height * -(-depth // 8):
                raise RecordError(
                    f"a raw image of {width} x {height} pixels and {depth} bits has "
                    f"{len(self.content):,} bytes"
                )

    @property
    def unit(self) -> Unit | None:
        """The eye that the image is labelled as."""
        return EYE_LABELS[self.eye]

    def frame(self, name: str) -> Frame:
        """Decode the image, and undo its flips."""
        image = self._raw(name) if self.raw_depth else self._compressed(name)
        rows, columns = (-1 if way == FLIPPED else 1 for way in (self.vertical, self.horizontal))
        return Frame(np.ascontiguousarray(image[::rows, ::columns]), name, self.unit)

    def _raw(self, name: str) -> Grey:
        pixels = np.frombuffer(self.content, np.uint8 if self.raw_depth in (8, 24) else ">u2")
        return grey_of(pixels.reshape(*self.size[::-1], -1), name)

    def _compressed(self, name: str) -> Grey:
        """Decode by the content, since the standards number their formats differently."""
        for start, kind in _UNREAD.items():
            if self.content.startswith(start):
                raise InputError(
                    f"{name}: its image is in {kind}, which is not read. Ask for a record with "
                    "PNG or JPEG 2000."
                )
        inner = f"{name}: the image in the record"
        with explained(inner):
            first, *others = islice(decoded(io.BytesIO(self.content), inner), 2)
        if others:
            raise InputError(f"{inner} has several pages.")
        height, width = first.image.shape
        if all(self.size) and self.size != (width, height):
            raise InputError(
                f"{inner} has {width} x {height} pixels, but the record says "
                f"{self.size[0]} x {self.size[1]}."
            )
        return first.image
