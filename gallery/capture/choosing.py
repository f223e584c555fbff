"""Choosing the best frames of a burst by their quality alone, and saying which were left out."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import TypeVar

from irisfuse.core.errors import UnusableImageError
from irisfuse.core.pipeline import Capture, Pipeline
from irisfuse.core.values import Unit
from irisfuse.gallery.capture.sources import MAX_IMAGES, Eye

T = TypeVar("T")

BEST_FRAMES = 3
"""How many frames of each eye in a stream are enrolled, or searched with."""

NAMED_IN_STREAM = 10
"""How many of a stream's unusable frames the notes name, for each eye."""

Merit = tuple[bool, float]
"""Whether a frame is good enough to enrol, and then how much sharp iris it shows."""


def merit_of(values: Mapping[str, float], fault: str | None) -> Merit:
    """A frame's merit, from its quality measures and the complaint about them."""
    return fault is None, values["visible"] * values["sharpness"]


def best_of(frames: Iterable[tuple[Merit, T]]) -> list[tuple[Merit, T]]:
    """The few with the most merit, best first. Of equals, the earlier stay."""
    return sorted(frames, key=lambda frame: frame[0], reverse=True)[:BEST_FRAMES]


def captured(pipeline: Pipeline, eye: Eye) -> Capture | UnusableImageError:
    """The eye's capture, or the reason why there is none. An unreadable image is an error."""
    unit, image = eye
    if isinstance(image, UnusableImageError):
        return image
    try:
        return pipeline.capture(image, f"{unit} eye's", unit)
    except UnusableImageError as error:
        return error


class LeftOut:
    """The images that could not be used. Of a long stream's, only the first are named."""

    def __init__(self, named: int = 2 * MAX_IMAGES) -> None:
        self.errors: list[tuple[Unit, UnusableImageError]] = []
        self._named = named
        self._counts: Counter[Unit] = Counter()

    def add(self, unit: Unit, error: UnusableImageError) -> None:
        """Count one more, without the traceback that would hold its image in memory."""
        self._counts[unit] += 1
        if self._counts[unit] <= self._named:
            self.errors.append((unit, error.with_traceback(None)))

    @property
    def notes(self) -> list[str]:
        """A line for each image that is named, and one for each eye's others."""
        return [f"A {unit} image was left out. {error}" for unit, error in self.errors] + [
            f"Further {unit} images that were left out: {count - self._named:,}."
            for unit, count in self._counts.items()
            if count > self._named
        ]
