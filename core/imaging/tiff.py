"""The pages of a TIFF file. Pillow decodes the usual kinds, and OpenCV the others."""

from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Any

from PIL import TiffImagePlugin as tiff

from irisfuse.core.errors import InputError
from irisfuse.core.imaging.depth import deep_pixels
from irisfuse.core.imaging.images import Frame, check_size, explained, grey_of, picture_grey
from irisfuse.core.values import Grey

_SUBFILE_TYPE = 254
_PREVIEW_OR_MASK = 0b101
_WHITE_IS_ZERO, _RGB = 0, 2
_PLANES = 2
_USED = (
    _SUBFILE_TYPE,
    tiff.BITSPERSAMPLE,
    tiff.PHOTOMETRIC_INTERPRETATION,
    tiff.PLANAR_CONFIGURATION,
)


def tiff_frames(file: IO[bytes], name: str) -> Iterator[Frame]:
    """Decode each page, but for the previews and masks that scanners add."""
    pages = dict(enumerate(_directories(file, name)))
    full = [at for at, tags in pages.items() if not tags.get(_SUBFILE_TYPE, 0) & _PREVIEW_OR_MASK]
    decoder = _Decoder(file)
    for number, index in enumerate(full or [0], 1):
        own = f"{name}, page {number}" if len(full) > 1 else name
        with explained(own):
            image = decoder.page(index, pages[index], own)
        yield Frame(image, own)


def _directories(file: IO[bytes], name: str) -> Iterator[dict[int, Any]]:
    """The tags that say how to decode each page. Its size is checked on the way."""
    header = file.read(16)
    tags = tiff.ImageFileDirectory_v2(header if b"+" in header[2:4] else header[:8])
    seen: set[int] = set()
    while not seen or (tags.next and tags.next not in seen):
        seen.add(tags.next)
        file.seek(tags.next)
        tags.load(file)
        if tiff.IMAGEWIDTH not in tags or tiff.IMAGELENGTH not in tags:
            raise ValueError(f"page {len(seen)} has no size")
        check_size(name, int(tags[tiff.IMAGEWIDTH]), int(tags[tiff.IMAGELENGTH]), len(seen))
        yield {tag: tags[tag] for tag in _USED if tag in tags}


class _Decoder:
    """Keeps the file open in Pillow from page to page, and its content for OpenCV."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._picture: tiff.TiffImageFile | None = None
        self._content = b""

    def page(self, index: int, tags: dict[int, Any], name: str) -> Grey:
        """Decode one page."""
        colours = tags.get(tiff.PHOTOMETRIC_INTERPRETATION)
        if colours != _RGB or max(tags.get(tiff.BITSPERSAMPLE, (1,))) <= 8:
            # These are what Pillow raises for a kind of pixel or a tag that it does not know.
            with suppress(SyntaxError, TypeError, KeyError, AttributeError):
                return picture_grey(self._seek(index), name)
        elif tags.get(tiff.PLANAR_CONFIGURATION) == _PLANES:
            raise InputError(
                f"{name}: colour planes of more than 8 bits are not read. Save it as grey."
            )
        if not self._content:
            self._file.seek(0)
            self._content = self._file.read()
        return grey_of(deep_pixels(self._content, index), name, colours == _WHITE_IS_ZERO)

    def _seek(self, index: int) -> tiff.TiffImageFile:
        if self._picture is None:
            self._file.seek(0)
            self._picture = tiff.TiffImageFile(self._file)
        self._picture.seek(index)
        return self._picture
