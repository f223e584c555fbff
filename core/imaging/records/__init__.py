"""Readers of the standard records that ID systems exchange iris images in."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO

from irisfuse.core.errors import InputError
from irisfuse.core.imaging.images import Frame, is_record
from irisfuse.core.imaging.records import ansi_nist, iso_19794, iso_39794
from irisfuse.core.imaging.records.stored import MAX_BYTES, RecordError, StoredImage
from irisfuse.core.values import Unit


def stored_images(file: IO[bytes], name: str) -> list[StoredImage]:
    """List the iris images of a record, without decoding them. There is at least one."""
    content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise InputError(f"{name}: a record may have at most {MAX_BYTES // 2**20} MB.")
    reader = iso_19794 if content[:1] == b"I" else ansi_nist if content[:1] == b"1" else iso_39794
    try:
        images = list(reader.images(content))
    except RecordError as error:
        raise InputError(f"{name}: this {reader.STANDARD} record can't be read: {error}.") from None
    if not images:
        raise InputError(f"{name}: this {reader.STANDARD} record holds no iris image.")
    return images


def record_frames(file: IO[bytes], name: str, unit: Unit | None) -> Iterator[Frame]:
    """Decode a record's images, but for those that are labelled as the other eye than `unit`."""
    images = stored_images(file, name)
    wanted = {at: one for at, one in enumerate(images, 1) if not unit or one.unit in (None, unit)}
    if not wanted:
        raise InputError(
            f"{name}: the record is labelled as the {images[0].unit} eye, but was given as the "
            f"{unit}. Left and right are the subject's own."
        )
    for number, image in wanted.items():
        yield image.frame(f"{name}, image {number}" if len(images) > 1 else name)


def labelled_units(path: Path) -> list[Unit]:
    """The eyes that a record names. Any other file, or a damaged record, names none."""
    with suppress(InputError, OSError), path.open("rb") as file:
        if is_record(file):
            return sorted({image.unit for image in stored_images(file, str(path)) if image.unit})
    return []
