"""Whatever is given as an image, read as frames of 8-bit grey.

The readers of rarer forms are imported only when one is met, to keep commands quick to start.
"""

import io
import os
import re
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np
from PIL import Image, UnidentifiedImageError

from irisfuse.core.errors import InputError
from irisfuse.core.values import Array, Grey, Unit

MAX_PIXELS = 64_000_000
MAX_FILE_BYTES = 512 * 2**20
MAX_FRAMES = 10_000
MAX_PIXELS_IN_ALL = 4_000_000_000
RECORD_SUFFIXES = frozenset(
    [".an2", ".der", ".eft", ".iir", ".iso", ".iso2005", ".iso2011", ".nist"]
)
VIDEO_SUFFIXES = frozenset([".avi", ".mkv", ".mov", ".mp4", ".webm"])
SUFFIXES = RECORD_SUFFIXES.union(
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
_FORMATS = ("JPEG", "PNG", "BMP", "PPM", "JPEG2000", "WEBP")
_KNOWN = "PNG, JPEG, BMP, TIFF, PGM, JPEG 2000, WebP, standard iris records and video"
_TIFF = re.compile(rb"II[*+]\0|MM\0[*+]")
# ISO/IEC 19794-6, ANSI/NIST-ITL, and the tag, length and first field of ISO/IEC 39794-6.
_RECORD = re.compile(rb"(?s)IIR\0|1\.0*1:\d|\x66(?:[\0-\x80]|[\x81-\x84].{1,4})\xa0")
# AVI, Matroska and WebM, MP4 and QuickTime. FFmpeg is shown no others, as some name further files.
_VIDEO = re.compile(
    rb"(?s)RIFF....AVI |\x1a\x45\xdf\xa3|....(?:ftyp(?!avif|hei|mif)|moov|mdat|wide)"
)
_ORIENTATION = 0x0112
_TURNS = {5: -1, 6: -1, 7: 1, 8: 1, 3: 2, 4: 2}
_MIRRORED = (2, 4, 5, 7)


@dataclass(frozen=True, eq=False)
class Frame:
    """One image that has been read. It can be given wherever an image can.

    Attributes
    ----------
    image
        (height, width) uint8.
    name
        What messages call it, such as "clip.avi, frame 12".
    unit
        The eye that it shows, if its source says so.
    path
        Its file, if it is the only image there.
    """

    image: Grey
    name: str
    unit: Unit | None = None
    path: Path | None = None


ImageSource = str | os.PathLike[str] | bytes | IO[bytes] | Image.Image | Array | Frame
"""A file's path, its content or the open file; a PIL image; or a grey, RGB or RGBA array."""

_CONTENT = (bytes, bytearray, memoryview)
_SOURCES = (str, os.PathLike, np.ndarray, Frame, Image.Image, *_CONTENT)


def is_image_source(given: object) -> bool:
    """Whether this is one source and not a collection, though bytes and files can be iterated."""
    return isinstance(given, _SOURCES) or callable(getattr(given, "read", None))


def read_image(source: ImageSource, role: str = "image", unit: Unit | None = None) -> Grey:
    """Read an image as 8-bit grey, turned as its EXIF data or its record says.

    Parameters
    ----------
    source
        A PNG, JPEG, BMP, TIFF, PGM, JPEG 2000 or WebP file or a standard iris record, given as
        its path, its bytes or a binary file object. Or else a PIL image, or a grey, RGB or RGBA
        array. Floats may run from 0 to 1, and integers may have up to 16 bits.
    role
        What error messages call a source that has no name, such as "probe".
    unit
        The eye that is wanted, "left" or "right". It chooses among a record's labelled images.

    Returns
    -------
    array
        (height, width) uint8.

    Raises
    ------
    InputError
        If the source is no image, is damaged, has more than 64 million pixels, holds several
        images, or shows the other eye.
    """
    return read_frame(source, role, unit).image


def read_frame(source: ImageSource, role: str = "image", unit: Unit | None = None) -> Frame:
    """Read one image as `read_image` does, and keep its name, its eye and its path."""
    with closing(read_frames(source, role, unit)) as frames:
        first, second = next(frames), next(frames, None)
    if second is None:
        return first
    by_side = {first.unit, second.unit} == {"left", "right"}
    advice = "Say which eye is meant." if by_side else "Save it as a file of its own."
    raise InputError(
        f"{_name(source, role)}: it holds several images, and one is needed here. {advice}"
    )


def read_frames(
    source: ImageSource, role: str = "image", unit: Unit | None = None
) -> Generator[Frame, None, None]:
    """Read all the images of a source, each only when it is asked for.

    Parameters
    ----------
    source, role
        As for `read_image`. A file may also be a video, or have several pages or images.
    unit
        The eye that is wanted. Images that are labelled as the other eye are left out.

    Yields
    ------
    Frame
        At least one.

    Raises
    ------
    InputError
        If the source can't be read, is past a limit, or shows only the other eye.
    """
    name = _name(source, role)
    if isinstance(source, Frame):
        if unit and source.unit not in (None, unit):
            raise InputError(f"{name}: it shows the {source.unit} eye, not the {unit}.")
        yield source
    elif isinstance(source, np.ndarray):
        yield Frame(grey_of(source, name), name)
    elif isinstance(source, Image.Image):
        with explained(name):
            yield Frame(picture_grey(source, name), name)
    else:
        path = Path(source) if isinstance(source, str | os.PathLike) else None
        with explained(name), _opened(path or source, name) as file:
            for frame in _file_frames(file, name, unit, path):
                yield Frame(frame.image, name, frame.unit, path) if frame.name == name else frame


def _file_frames(
    file: IO[bytes], name: str, unit: Unit | None, path: Path | None
) -> Iterator[Frame]:
    if _RECORD.match(head := _head(file)):
        from irisfuse.core.imaging.records import record_frames

        return record_frames(file, name, unit)
    if _VIDEO.match(head):
        from irisfuse.core.imaging.video import video_frames

        return video_frames(file, name, path)
    return decoded(file, name)


def is_record(file: IO[bytes]) -> bool:
    """Whether a file starts as one of the standard iris records does."""
    return bool(_RECORD.match(_head(file)))


def decoded(file: IO[bytes], name: str) -> Iterator[Frame]:
    """Decode each page of an image file."""
    if _TIFF.match(head := _head(file)):
        from irisfuse.core.imaging.tiff import tiff_frames

        yield from tiff_frames(file, name)
        return
    with Image.open(file, formats=_FORMATS) as picture:
        # The further pictures in a camera's JPEG are previews and depth maps.
        count = getattr(picture, "n_frames", 1) if picture.format != "MPO" else 1
        check_size(name, *picture.size, count)
        if count == 1 and picture.mode in ("RGB", "RGBA", "LA") and _is_deep(picture, head):
            from irisfuse.core.imaging.depth import deep_pixels

            file.seek(0)
            pixels = grey_of(deep_pixels(file.read()), name)
            yield Frame(_upright(pixels, picture), name)
            return
        for index in range(count):
            picture.seek(index)
            own = name if count == 1 else f"{name}, frame {index + 1}"
            yield Frame(picture_grey(picture, own), own)


def picture_grey(picture: Image.Image, name: str) -> Grey:
    """The current page of a PIL image, upright and grey."""
    check_size(name, *picture.size)
    picture.load()
    deep = picture.mode[0] in "IF"
    pixels = np.asarray(picture if deep or picture.mode == "L" else picture.convert("L"))
    # Pillow inverts a WhiteIsZero TIFF only if it has at most 8 bits.
    inverted = deep and getattr(picture, "tag_v2", {}).get(262) == 0
    return _upright(grey_of(pixels, name, inverted), picture)


def grey_of(pixels: Array, name: str, inverted: bool = False) -> Grey:
    """A grey, RGB or RGBA array as 8-bit grey. `inverted` says that its 0 is white."""
    if pixels.ndim == 3 and pixels.shape[2] in (1, 2):
        pixels = pixels[..., 0]
    colour = pixels.ndim == 3 and pixels.shape[2] in (3, 4)
    if not (pixels.ndim == 2 or colour) or not pixels.size or pixels.dtype.kind not in "buif":
        raise InputError(f"{name}: a {pixels.dtype} array of shape {pixels.shape} is not an image.")
    check_size(name, pixels.shape[1], pixels.shape[0])
    pixels = pixels[..., :3] if colour else pixels
    if pixels.dtype != np.uint8:
        from irisfuse.core.imaging.depth import eight_bits

        pixels = eight_bits(pixels, name, inverted)
    pixels = np.ascontiguousarray(pixels)
    return np.asarray(Image.fromarray(pixels).convert("L")) if colour else pixels


def check_size(name: str, width: int, height: int, frames: int = 1) -> None:
    """Refuse a source that is past a limit, before it is decoded."""
    if width * height > MAX_PIXELS:
        raise _too_large(name)
    if frames > MAX_FRAMES:
        raise InputError(f"{name}: more than {MAX_FRAMES:,} frames. Cut it shorter.")
    if width * height * frames > MAX_PIXELS_IN_ALL:
        raise InputError(
            f"{name}: its frames have more than {MAX_PIXELS_IN_ALL:,} pixels. Cut it shorter."
        )


@contextmanager
def explained(name: str) -> Iterator[None]:
    """Turn a decoder's failure into an `InputError`. A damaged file can raise any type."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise _too_large(name) from error
    except UnidentifiedImageError as error:
        raise InputError(f"{name}: not an image ({_KNOWN} are read).") from error
    except Exception as error:
        cause = getattr(error, "strerror", None) or f"the image is truncated or damaged: {error}"
        raise InputError(f"{name}: {cause}.") from error


def _too_large(name: str) -> InputError:
    return InputError(f"{name}: more than {MAX_PIXELS:,} pixels. Crop it to the eye.")


def _name(source: object, role: str) -> str:
    """What messages call a source: its path or else its role. What is no source is refused."""
    if source is None:
        raise InputError(
            f"the {role} source: None is not an image. cv2.imread returns it for a file that it "
            "can't read: check the path, or give the path itself."
        )
    if not is_image_source(source):
        raise InputError(
            f"the {role} source: the type {type(source).__name__} is not an image. Give a path, "
            "bytes, a binary file, a PIL image or a numpy array."
        )
    if isinstance(source, str | os.PathLike):
        return os.fsdecode(source)
    if isinstance(source, np.ndarray):
        return f"the {role} array"
    if isinstance(source, _CONTENT):
        return f"the {role} bytes"
    own = getattr(source, "filename", None) or getattr(source, "name", None)
    kind = "picture" if isinstance(source, Image.Image) else "file"
    return own if isinstance(own, str) else f"the {role} {kind}"


@contextmanager
def _opened(source: object, name: str) -> Iterator[IO[bytes]]:
    """A file that can seek. Given a path, Pillow would map a TIFF, and scramble a turned one."""
    if isinstance(source, Path):
        with source.open("rb") as file:
            _check_length(name, os.fstat(file.fileno()).st_size)
            yield file if file.seekable() else _copied(file, name)
    elif isinstance(source, _CONTENT):
        _check_length(name, len(source))
        yield io.BytesIO(source)
    else:
        yield _copied(source, name)  # type: ignore[arg-type]


def _copied(stream: IO[bytes], name: str) -> IO[bytes]:
    """All of a stream's content, from its start if it can seek."""
    if isinstance(stream, io.TextIOBase):
        raise InputError(f"{name}: the file is open as text. Open it with the mode 'rb'.")
    if getattr(stream, "closed", False):
        raise InputError(f"{name}: the file is closed.")
    with suppress(AttributeError, OSError):
        stream.seek(0)
    copy = io.BytesIO()
    while copy.write(stream.read(2**20)):
        _check_length(name, copy.tell())
    return copy


def _check_length(name: str, length: int) -> None:
    if length > MAX_FILE_BYTES:
        raise InputError(f"{name}: larger than {MAX_FILE_BYTES // 2**20} MB.")


def _head(file: IO[bytes]) -> bytes:
    file.seek(0)
    head = file.read(1024)
    file.seek(0)
    return head


def _is_deep(picture: Image.Image, head: bytes) -> bool:
    """Whether a colour file has more than 8 bits a channel, of which Pillow keeps the top 8."""
    if picture.format == "JPEG2000":
        precision = re.search(rb"(?s)\xff\x4f\xff\x51.{38}(.)", head)
        return bool(precision and precision[1][0] & 127 > 7)
    if picture.format == "PPM":
        return head.startswith(b"P6") and picture.tile[0].args == ("RGB", 65535)  # type: ignore[attr-defined]
    return picture.format == "PNG" and head[24] == 16


def _upright(pixels: Grey, picture: Image.Image) -> Grey:
    """Turn the pixels as the picture's EXIF data says. Its other tags may be anything."""
    try:
        orientation = picture.getexif().get(_ORIENTATION, 1)
    except Exception:
        return pixels
    if orientation not in range(2, 9):
        return pixels
    turned = np.rot90(pixels, _TURNS.get(orientation, 0))
    return np.ascontiguousarray(turned[:, ::-1] if orientation in _MIRRORED else turned)
