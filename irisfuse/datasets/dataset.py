"""A data set: images, each with its subject and unit."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from irisfuse.core.errors import InputError
from irisfuse.core.imaging.images import RECORD_SUFFIXES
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
    side_known: bool = True
    """If not, the subject is taken to have one eye, which is compared as a left one."""
    split: str | None = None
    """What a manifest's `split` column says, such as "train" or "test"."""
    columns: tuple[tuple[str, str], ...] = ()
    """The name and the cell of each of a manifest's further columns, such as the sensor."""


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
    reading
        For a folder, a few sentences that say how its paths were understood. For a manifest, which
        of its columns only a study can use.
    """

    name: str
    photos: tuple[Photo, ...]
    skipped: tuple[tuple[str, str], ...] = ()
    reading: str = ""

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

    def with_known_sides(self) -> "Dataset":
        """Leave out the photos whose side is unknown, and list them as skipped.

        Returns
        -------
        Dataset
            The other photos, in the same order.

        Raises
        ------
        InputError
            If no photo's side is known.
        """
        known = tuple(photo for photo in self.photos if photo.side_known)
        unknown = [(p.path, "its side is unknown") for p in self.photos if not p.side_known]
        if unknown and not known:
            raise InputError(
                f"{self.name}: it does not say which eye its images show. Give a pattern with "
                "{unit}, or list the images and their sides in a CSV."
            )
        return replace(self, photos=known, skipped=(*self.skipped, *unknown))


def photos_in(
    path: str, file: Path, subject: str, unit: Unit | None, sample: str | None, session: str | None
) -> list[Photo]:
    """The photos that one file stands for, given what its data set says of it.

    Where that leaves the side open, a record gives a photo for each eye that it names.
    """
    if unit is None and file.suffix.lower() in RECORD_SUFFIXES and file.is_file():
        from irisfuse.core.imaging.records import labelled_units

        if units := labelled_units(file):
            return [Photo(path, file, subject, own, sample, session) for own in units]
    return [Photo(path, file, subject, unit or "left", sample, session, unit is not None)]


def check_sides(photos: Sequence[Photo], source: Path) -> None:
    """Refuse a subject with both known and unknown sides, whose genuine pairs can't be told."""
    sided = {photo.subject for photo in photos if photo.side_known}
    for photo in photos:
        if not photo.side_known and photo.subject in sided:
            raise InputError(
                f"{source}: the side of {photo.path} is unknown, but that of other images of "
                f"{photo.subject!r} is known. Give the side of all of them or of none."
            )


def natural_key(text: str) -> tuple[list[str], str]:
    """A sort key under which numbers in the text go by their value, so that 2 precedes 10."""
    pieces = re.split(r"([0-9]+)", text)
    return [piece.zfill(24) if i % 2 else piece for i, piece in enumerate(pieces)], text
