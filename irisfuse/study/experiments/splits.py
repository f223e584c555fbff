"""Subjects divided into those that train and those that test."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from irisfuse.core.errors import InputError
from irisfuse.core.values import Bools
from irisfuse.datasets import Dataset

_TRAINS = {
    **dict.fromkeys(("train", "training", "dev", "development", "val", "validation"), True),
    **dict.fromkeys(("test", "testing", "eval", "evaluation"), False),
}


def random_splits(subjects: int, count: int, share: float, seed: int) -> list[Bools]:
    """Mark the training subjects of each split. Asking for more splits keeps the earlier ones."""
    rng = np.random.default_rng([seed, 0])
    training = round(share * subjects)
    return [_checked(rng.permutation(subjects) < training) for _ in range(count)]


def leading_split(subjects: int, first: int) -> Bools:
    """Mark the `first` subjects for training, but never more than half of all."""
    return _checked(np.arange(subjects) < min(first, subjects // 2))


def across(training: Dataset, test: Dataset) -> Dataset:
    """Join two data sets into one that is split between them. They are taken to share nobody."""
    if any(photo.split for photo in (*training.photos, *test.photos)):
        raise InputError("Give either a data set to train on or a split column, and not both.")
    if shared := {p.file.resolve() for p in training.photos} & {
        p.file.resolve() for p in test.photos
    }:
        raise InputError(f"{min(shared)}: it is in both the training set and the test set.")
    photos = [
        replace(p, path=f"training: {p.path}", subject=f"training: {p.subject}", split="train")
        for p in training.photos
    ]
    photos += [replace(photo, split="test") for photo in test.photos]
    skipped = (*((f"training: {path}", why) for path, why in training.skipped), *test.skipped)
    name = f"{test.name}, trained on {training.name}"
    return Dataset(name, tuple(photos), skipped, f"{test.reading} {training.reading}".strip())


def given_split(data: Dataset, subjects: Sequence[str]) -> Bools | None:
    """Mark those of `subjects` that the data set itself sets aside for training, if it does."""
    if not any(photo.split for photo in data.photos):
        return None
    trains: dict[str, bool] = {}
    for photo in data.photos:
        if (own := _TRAINS.get((photo.split or "").lower())) is None:
            raise InputError(
                f"{data.name}: the split of {photo.path} is {photo.split or ''!r}, not train or "
                "test. Correct it, or remove the split column to split at random."
            )
        if trains.setdefault(photo.subject, own) != own:
            raise InputError(
                f"{data.name}: the subject {photo.subject!r} has images for both training and "
                "testing, which would make the figures too good. Put each subject in one split, "
                "or remove the split column to split at random."
            )
    return _checked(np.array([trains[subject] for subject in subjects], bool))


def _checked(trains: Bools) -> Bools:
    if (left := int(np.count_nonzero(~trains))) < 2:
        raise InputError(
            f"A test needs two subjects, and training leaves {left} of {len(trains)}. "
            "Use more subjects, or a smaller share for training."
        )
    return trains
