"""ISO/IEC 19794-6, in its editions of 2005 and 2011. Numbers are big-endian."""

import struct
from collections.abc import Iterator

from irisfuse.core.imaging.records.stored import (
    RecordError,
    StoredImage,
    check_count,
    check_length,
)

STANDARD = "ISO/IEC 19794-6"
_HEADER_2005 = 45
_RAW_GREY, _RAW_RGB = 2, 4
_QUALITY_BLOCK = 5


class _Cursor:
    """Reads a record from front to back."""

    def __init__(self, content: bytes) -> None:
        self._content = content
        self.position = 0

    def take(self, count: int) -> bytes:
        """The next bytes."""
        start, self.position = self.position, self.position + count
        if self.position > len(self._content):
            raise RecordError("it is truncated, or a length in it is wrong")
        return self._content[start : self.position]

    def numbers(self, layout: str) -> tuple[int, ...]:
        """The next numbers, in the notation of `struct`, where x is a byte that is passed over."""
        return struct.unpack(f">{layout}", self.take(struct.calcsize(f">{layout}")))


def images(content: bytes) -> Iterator[StoredImage]:
    """The images of a record of either edition."""
    cursor = _Cursor(content)
    version = cursor.take(8)[4:]
    if version not in (b"010\0", b"020\0"):
        raise RecordError(f"its version is {version[:3].decode('latin-1')!r}, not 010 or 020")
    (length,) = cursor.numbers("I")
    check_length(content, length)
    yield from _of_2005(cursor) if version == b"010\0" else _of_2011(cursor)
    if cursor.position != length:
        raise RecordError(f"its images end at byte {cursor.position:,}, and not at {length:,}")


def _of_2005(cursor: _Cursor) -> Iterator[StoredImage]:
    eyes, header, properties, kind, width, height, depth, polar = cursor.numbers("2xBHH2xHHHBB16x")
    if header != _HEADER_2005:
        raise RecordError(f"it gives its header {header} bytes, not {_HEADER_2005}")
    if polar:
        raise RecordError("its irises are unwrapped already, and images of the eye are needed")
    raw_depth = {_RAW_GREY: depth or 8, _RAW_RGB: 24}.get(kind)
    total = 0
    for _ in range(eyes):
        eye, count = cursor.numbers("BH")
        check_count(total := total + count, "images")
        for _ in range(count):
            content = cursor.take(*cursor.numbers("7xI"))
            # One size stands for all images here, so it binds only raw ones.
            size = (width, height) if raw_depth else (0, 0)
            yield StoredImage(content, eye, *_orientations(properties), size, raw_depth)


def _of_2011(cursor: _Cursor) -> Iterator[StoredImage]:
    (count,) = cursor.numbers("H2x")
    check_count(count, "images")
    for _ in range(count):
        # A representation's own length is passed over: NIST's sample record gives a wrong one.
        (qualities,) = cursor.numbers("18xB")
        cursor.take(qualities * _QUALITY_BLOCK)
        eye, kind, properties, width, height, depth, length = cursor.numbers("2xBxBBHHB18xI")
        raw_depth = depth if kind == _RAW_GREY else None
        content = cursor.take(length)
        yield StoredImage(content, eye, *_orientations(properties), (width, height), raw_depth)


def _orientations(properties: int) -> tuple[int, int]:
    return properties & 3, properties >> 2 & 3
