"""The Type-17 records of an ANSI/NIST-ITL transaction, in the traditional encoding."""

import re
from collections.abc import Iterator

from irisfuse.core.imaging.records.stored import (
    RecordError,
    StoredImage,
    check_count,
    check_length,
)

STANDARD = "ANSI/NIST-ITL"
_END, _FIELDS, _SUBFIELDS, _ITEMS = b"\x1c", b"\x1d", b"\x1e", b"\x1f"
_START = re.compile(rb"(\d{1,2})\.0*1:(\d{1,12})[\x1c\x1d]")
_TAG = re.compile(rb"\d{1,2}\.(\d{1,9}):")
_BINARY_TYPES = range(3, 9)
_IRIS = 17
_CONTENTS = 3
_EYE, _WIDTH, _HEIGHT, _COMPRESSION, _DEPTH, _PROPERTIES, _IMAGE = 3, 6, 7, 11, 12, 16, 999


def images(content: bytes) -> Iterator[StoredImage]:
    """The iris images of a transaction. Its first record lists the types of the others."""
    first = _record(content, 0, 1)
    _, *listed = _fields(first).get(_CONTENTS, b"").split(_SUBFIELDS, 1000)
    position, count = len(first), 0
    for entry in listed:
        kind = _number(entry.partition(_ITEMS)[0], "a type in field 1.003")
        record = _record(content, position, kind)
        position += len(record)
        # A record of a missing or bandaged eye has no image.
        if kind == _IRIS and _IMAGE in (fields := _fields(record)):
            check_count(count := count + 1, "images")
            yield _image(fields)
    check_length(content, position)


def _record(content: bytes, start: int, kind: int) -> bytes:
    """The record of that type which starts here."""
    if kind in _BINARY_TYPES:
        length = max(int.from_bytes(content[start : start + 4]), 4)
    elif (found := _START.match(content, start)) and int(found[1]) == kind:
        length = int(found[2])
    else:
        raise RecordError(f"it is truncated, or no Type-{kind} record starts at byte {start:,}")
    record = content[start : start + length]
    if len(record) < length:
        raise RecordError(f"it is truncated in a Type-{kind} record")
    if kind not in _BINARY_TYPES and not record.endswith(_END):
        raise RecordError(f"a Type-{kind} record does not end where its length says")
    return record


def _fields(record: bytes) -> dict[int, bytes]:
    """A record's fields by their numbers. The image comes last, and may hold any byte."""
    fields: dict[int, bytes] = {}
    position, end = 0, len(record) - len(_END)
    while position < end:
        if not (tag := _TAG.match(record, position)) or int(tag[1]) in fields:
            raise RecordError("a field has no number, or is given twice")
        stop = -1 if int(tag[1]) == _IMAGE else record.find(_FIELDS, tag.end())
        stop = end if stop < 0 else stop
        fields[int(tag[1])], position = record[tag.end() : stop], stop + 1
        check_count(len(fields), "fields")
    return fields


def _image(fields: dict[int, bytes]) -> StoredImage:
    eye, width, height, depth = (
        _number(fields.get(field) or b"0", f"field 17.{field:03}")
        for field in (_EYE, _WIDTH, _HEIGHT, _DEPTH)
    )
    ways = [*fields.get(_PROPERTIES, b"").split(_ITEMS, 2), b""][:2]
    horizontal, vertical = (_number(way or b"0", "an item of field 17.016") for way in ways)
    raw_depth = depth if fields.get(_COMPRESSION, b"").upper() == b"NONE" else None
    return StoredImage(fields[_IMAGE], eye, horizontal, vertical, (width, height), raw_depth)


def _number(text: bytes, what: str) -> int:
    if not text.isdigit() or len(text) > 9:
        raise RecordError(f"{what} is not a number")
    return int(text)
