"""The real data sets under $IRISFUSE_DATA, and which of their images may be tuned on."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from irisfuse.datasets import Dataset, Photo, open_dataset

INTERVAL, LAMP, MMU, THOUSAND = (
    "CASIA-Iris-Interval",
    "CASIA-Iris-Lamp",
    "MMU1",
    "CASIA-Iris-Thousand",
)
TUNING: dict[str, Callable[[Photo], bool]] = {
    INTERVAL: lambda photo: photo.unit == "left",
    LAMP: lambda photo: int(photo.subject) <= 30,
    MMU: lambda photo: int(photo.subject) <= 15,
    THOUSAND: lambda photo: True,
}


def real_images(name: str) -> Path | None:
    """The named data set's folder, if it is there."""
    root = os.environ.get("IRISFUSE_DATA")
    if root and Path(root, name).is_dir():
        return Path(root, name)
    print(f"Skipped: {name} is not under $IRISFUSE_DATA.")
    return None


def real_sets(tuning: bool = False) -> Iterator[Dataset]:
    """Those that are there: whole, or only what may be tuned on."""
    for name, tuned in TUNING.items():
        if folder := real_images(name):
            yield open_dataset(folder).where(tuned) if tuning else open_dataset(folder)


def each_eye_a_subject(data: Dataset) -> Dataset:
    """So that a left eye meets right eyes too, as an impostor."""
    eyes = (Photo(p.path, p.file, f"{p.subject} {p.unit}", "left") for p in data.photos)
    return Dataset(data.name, tuple(eyes))
