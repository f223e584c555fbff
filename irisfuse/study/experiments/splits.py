"""Subjects divided into those that train and those that test."""

import numpy as np

from irisfuse.core.errors import InputError
from irisfuse.core.values import Bools


def random_splits(subjects: int, count: int, share: float, seed: int) -> list[Bools]:
    """Mark the training subjects of each split. Asking for more splits keeps the earlier ones."""
    rng = np.random.default_rng([seed, 0])
    training = round(share * subjects)
    return [_checked(rng.permutation(subjects) < training) for _ in range(count)]


def leading_split(subjects: int, first: int) -> Bools:
    """Mark the `first` subjects for training, but never more than half of all."""
    return _checked(np.arange(subjects) < min(first, subjects // 2))


def _checked(trains: Bools) -> Bools:
    if (left := int(np.count_nonzero(~trains))) < 2:
        raise InputError(
            f"A test needs two subjects, and training leaves {left} of {len(trains)}. "
            "Use more subjects, or a smaller share for training."
        )
    return trains
