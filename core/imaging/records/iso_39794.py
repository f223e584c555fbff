"""ISO/IEC 39794-6, in its DER encoding."""

from collections.abc import Iterator

from asn1crypto import parser  # type: ignore[import-untyped]

from irisfuse.core.imaging.records.stored import (
    RecordError,
    StoredImage,
    check_count,
    check_length,
)

STANDARD = "ISO/IEC 39794-6"
_CONTEXT = 2
_REPRESENTATIONS = 1
_EYE, _HORIZONTAL, _VERTICAL, _IMAGE = 0, 4, 5, 8


def images(content: bytes) -> Iterator[StoredImage]:
    """The images of a record. Fields that later editions add are passed over."""
    _, _, block, length = _first(content)
    check_length(content, length)
    for _, _, representation in _elements(_fields(block).get(_REPRESENTATIONS, b"")):
        fields = _fields(representation)
        if _EYE not in fields or _IMAGE not in fields:
            raise RecordError("a representation lacks its eye label or its image")
        codes = (int.from_bytes(fields.get(tag, b"")) for tag in (_EYE, _HORIZONTAL, _VERTICAL))
        eye, horizontal, vertical = codes
        yield StoredImage(fields[_IMAGE], eye, horizontal, vertical)


def _first(content: bytes) -> tuple[int, int, bytes, int]:
    """The class, the tag, the content and the whole length of the first element."""
    try:
        kind, _, tag, header, inside, trailer = parser.parse(content)
    except ValueError:
        raise RecordError("it is truncated, or a length or tag in it is wrong") from None
    return kind, tag, inside, len(header) + len(inside) + len(trailer)


def _elements(content: bytes) -> Iterator[tuple[int, int, bytes]]:
    count = 0
    while content:
        check_count(count := count + 1, "images or fields")
        kind, tag, inside, length = _first(content)
        content = content[length:]
        yield kind, tag, inside


def _fields(content: bytes) -> dict[int, bytes]:
    """A sequence's fields by their tags."""
    fields = [(tag, inside) for kind, tag, inside in _elements(content) if kind == _CONTEXT]
    if len(dict(fields)) < len(fields):
        raise RecordError("a field is given twice")
    return dict(fields)
