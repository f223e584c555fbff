"""A data set: images, each with its subject and unit."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from irisfuse.core.values import Unit

UNIT_NAMES: dict[str, Unit] = {
    **dict.fromkeys(("l", "left", "os"), "left"),
    **dict.fromkeys(("r", "right", "od"), "right"),
}
"""How folders, file names and manifests spell a unit, in lower case."""


@dataclass(frozen=True)
class Photo:
    """One image of one eye."""

    path: str
    """As the data set gives it: relative to the folder, or as the manifest spells it."""
    file: Path
    subject: str
    unit: Unit
    sample: str | None = None
    """Equal for a left and a right image that were taken together."""
    session: str | None = None


@dataclass(frozen=True)
class Dataset:
    """A collection of labelled eye images. `open_dataset` makes one.

    Attributes
    ----------
    name
        What reports and messages call it.
    photos
        Each image's file, subject and unit, in a fixed order.
    skipped
        The path of each image file that was left out, with the reason.
    """

    name: str
    photos: tuple[Photo, ...]
    skipped: tuple[tuple[str, str], ...] = ()

    @property
    def subjects(self) -> list[str]:
        """The distinct subjects, in natural order."""
        return sorted({photo.subject for photo in self.photos}, key=natural_key)

    def where(self, keep: Callable[[Photo], bool]) -> "Dataset":
        """Select some of the photos.

        Parameters
        ----------
        keep
            A function that is true for each `Photo` to keep.

        Returns
        -------
        Dataset
            A data set of those photos, in the same order.
        """
        return Dataset(self.name, tuple(filter(keep, self.photos)), self.skipped)


def natural_key(text: str) -> tuple[list[str], str]:
    """A sort key under which numbers in the text go by their value, so that 2 precedes 10."""
    pieces = re.split(r"([0-9]+)", text)
    return [piece.zfill(24) if i % 2 else piece for i, piece in enumerate(pieces)], text
