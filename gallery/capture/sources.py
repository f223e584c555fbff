"""The arguments `left`, `right`, `both` and `record`, read as frames that each show one eye."""

from collections.abc import Collection, Generator, Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from itertools import chain, islice, zip_longest
from typing import Literal

import numpy as np

from irisfuse.core.errors import InputError, UnusableImageError
from irisfuse.core.imaging.images import (
    MAX_FRAMES,
    Frame,
    ImageSource,
    is_image_source,
    read_frames,
)
from irisfuse.core.pipeline import Pipeline
from irisfuse.core.values import UNITS, Unit

Images = ImageSource | Iterable[ImageSource] | None
"""An image or a video, a list of them, any other iterable of frames, or nothing."""

Eye = tuple[Unit, ImageSource | UnusableImageError]
"""One eye's image, or the reason why it could not be cut from a frame of both."""

_Label = Unit | Literal["both", "record"]
_ROLES: dict[_Label, str] = {
    "left": "left eye's",
    "right": "right eye's",
    "both": "two eyes'",
    "record": "record",
}
_NO_IMAGE = "No image was given. Give a left eye, a right eye, a frame of both or a record."
MAX_IMAGES = 100
_HELD_PIXELS = 2**27
"""Further stills are read a second time when their turn comes, and not held until then."""


class Sources(ExitStack):
    """All that one call was given. Nothing is read before `stills`, and exit closes the files.

    Single images and lists of them are *stills*. A file of several frames or any other iterable is
    a *stream*, and with one stream among them all the sources are read as streams.
    """

    def __init__(self, left: Images, right: Images, both: Images, record: Images) -> None:
        super().__init__()
        self._given: dict[_Label, Iterable[ImageSource]] = {}
        for label, given in zip(_ROLES, (left, right, both, record), strict=True):
            if given is None:
                continue
            several = isinstance(given, Iterable) and not is_image_source(given)
            sources: Iterable[ImageSource] = given if several else [given]  # type: ignore[assignment, list-item]
            if isinstance(sources, Collection):
                _check_count(label, len(sources))
                if not sources:
                    continue
            self._given[label] = sources
        if not self._given:
            raise InputError(_NO_IMAGE)
        self._lanes: dict[_Label, Iterable[ImageSource]] = {}
        self._held = 0
        self._stills: list[Eye] | None = None

    def stills(self, pipeline: Pipeline) -> list[Eye] | None:
        """Every eye's image, or None if there is a stream, which `moments` then gives."""
        if not self._lanes:
            self._lanes = {label: self._lane(label) for label in self._given}
            if all(isinstance(lane, list) for lane in self._lanes.values()):
                self._stills = [
                    eye
                    for label, lane in self._lanes.items()
                    for image in lane
                    for eye in _eyes(label, image, pipeline)
                ]
                for unit in UNITS:
                    _check_count(unit, sum(own == unit for own, _ in self._stills))
        return self._stills

    def moments(self, pipeline: Pipeline) -> Iterator[list[Eye]]:
        """The eyes in the next frame of each argument, read only when they are asked for."""
        count = 0
        for count, images in enumerate(zip_longest(*self._lanes.values()), 1):
            if count > MAX_FRAMES:
                raise InputError(f"More than {MAX_FRAMES:,} frames. End the stream sooner.")
            yield [
                eye
                for label, image in zip(self._lanes, images, strict=True)
                if image is not None
                for eye in _eyes(label, image, pipeline)
            ]
        if not count:
            raise InputError(_NO_IMAGE)

    def _lane(self, label: _Label) -> Iterable[ImageSource]:
        """One argument's frames: a list if they are stills, or else an iterator."""
        sources = self._given[label]
        frames = self.enter_context(closing(_frames(label, sources)))
        if not isinstance(sources, Collection):
            return frames
        # A record's images are stills, however many it holds. Any other file gives one.
        most = 2 * MAX_IMAGES if label == "record" else len(sources)
        stills: list[ImageSource] = []
        for frame in islice(frames, most + 1):
            self._held += frame.image.size
            spare = self._held > _HELD_PIXELS and most > 1 and label != "record"
            stills.append(frame.path if spare and frame.path and frame.path.is_file() else frame)
        return stills if len(stills) <= most else chain(stills, frames)


def _check_count(label: _Label, count: int) -> None:
    if count > MAX_IMAGES:
        what = {"both": "frames of both eyes", "record": "records"}
        raise InputError(
            f"More than {MAX_IMAGES} {what.get(label, f'images of the {label} eye')}. Give fewer, "
            "or give them as a video or an iterator."
        )


def _frames(label: _Label, sources: Iterable[ImageSource]) -> Generator[Frame, None, None]:
    """Each source's frames. Those that have no name of their own are numbered."""
    role, unit = _ROLES[label], next((unit for unit in UNITS if unit == label), None)
    listed = isinstance(sources, Collection)
    alone = isinstance(sources, Collection) and len(sources) == 1
    for number, source in enumerate(sources, 1):
        # A camera may write its next frame into the same array.
        own = source.copy() if isinstance(source, np.ndarray) and not listed else source
        with closing(read_frames(own, role, unit)) as frames:
            for frame in frames:
                nameless = not alone and frame.name.startswith(f"the {role} ")
                yield replace(frame, name=f"{frame.name}, number {number}") if nameless else frame


def _eyes(label: _Label, image: ImageSource, pipeline: Pipeline) -> list[Eye]:
    if label == "both":
        from irisfuse.core.imaging.both_eyes import split_eyes  # most calls need not load it

        try:
            return list(split_eyes(image, pipeline).items())
        except UnusableImageError as error:
            return [(unit, error) for unit in UNITS]
    if label != "record":
        return [(label, image)]
    assert isinstance(image, Frame)
    if image.unit is None:
        raise InputError(
            f"{image.name}: it does not say which eye it shows. Give it as the left or the right."
        )
    return [(image.unit, image)]
