"""Finding the images that were enrolled among the operator's files, by their pixels."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from irisfuse.core.errors import InputError
from irisfuse.core.imaging.images import SUFFIXES, VIDEO_SUFFIXES, Frame, read_frames
from irisfuse.core.runtime.parallel import Progress, ordered_map
from irisfuse.datasets import open_dataset
from irisfuse.gallery.enrolment.new_sample import digest_of


def files_by_digest(source: Path, workers: int | None, progress: Progress) -> dict[bytes, Path]:
    """For each image in a folder of any layout, or in a manifest, the file that holds it."""
    if source.is_dir():
        folders = os.walk(source, followlinks=True)
        found = (Path(folder, name) for folder, _, names in folders for name in names)
        suffixes = SUFFIXES | VIDEO_SUFFIXES
        files = [file for file in found if file.suffix.lower() in suffixes and file.is_file()]
    else:
        files = [photo.file for photo in open_dataset(source).photos]
    if not files:
        raise InputError(f"{source}: there are no images here. Check the path.")
    index: dict[bytes, Path] = {}
    for done, own in enumerate(ordered_map(_indexed, files, workers), 1):
        index |= own
        progress("Reading images", done, len(files))
    return index


def image_in(file: Path | None, digest: bytes) -> Frame | None:
    """The image with that digest, if the file still holds it. A record may hold several."""
    frames = _frames(file) if file else ()
    return next((frame for frame in frames if digest_of(frame.image) == digest), None)


def _indexed(file: Path) -> dict[bytes, Path]:
    return {digest_of(frame.image): file for frame in _frames(file)}


def _frames(file: Path) -> Iterator[Frame]:
    """Each frame, and each eye in a frame of both. A file that can't be read gives none."""
    from irisfuse.core.imaging.both_eyes import usual_halves  # `verify` need not load it

    with suppress(InputError):
        for frame in read_frames(file):
            yield frame
            yield from usual_halves(frame)
