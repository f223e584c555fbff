"""Data sets laid out in folders, where each image's path tells its subject and eye."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from irisfuse.core.errors import InputError
from irisfuse.core.imaging.images import SUFFIXES
from irisfuse.datasets.dataset import Dataset, Photo, check_sides, natural_key, photos_in
from irisfuse.datasets.layouts import Labels, likely_patterns, recognised
from irisfuse.datasets.patterns import Pattern

EXPECTED = (
    "SUBJECT/left/IMAGE and SUBJECT/right/IMAGE (or L and R, OS and OD), SUBJECT/NAME_L.EXT and "
    "SUBJECT/NAME_R.EXT, a public set's file names, or a CSV with the columns path, subject and "
    "unit"
)


def read_folder(root: Path, pattern: str | None = None) -> Dataset:
    """Every image below `root` whose path fits the pattern or, without one, a known layout."""
    given = None if pattern is None else Pattern(pattern)
    paths = sorted(_images(root), key=natural_key)
    if not paths:
        raise InputError(f"{root}: there are no images in it. Expected {EXPECTED}.")
    if given:
        labels = {path: label for path in paths if (label := given.read(path))}
        unfit = f"its path does not fit the pattern {pattern!r}"
    else:
        labels = recognised(paths, str(root))
        unfit = "its folder and name don't tell the subject and the eye"
    if not labels:
        wanted = f"the pattern {pattern!r}." if given else f"a known layout. Expected {EXPECTED}."
        likely = " or ".join(f"--pattern '{text}'" for text in likely_patterns(paths[0]))
        raise InputError(
            f"{root}: none of the {len(paths):,} images, such as {paths[0]}, fits {wanted} Try "
            f"{likely}, and add {{unit:1|2}} if a 1 stands for the left eye and a 2 for the right."
        )
    labels = _told_apart(labels)
    photos = [
        photo
        for path in paths
        if (at := labels.get(path))
        for photo in photos_in(path, root / path, at.subject, at.unit, at.sample, at.session)
    ]
    check_sides(photos, root)
    skipped = tuple((path, unfit) for path in paths if path not in labels)
    return Dataset(root.resolve().name, tuple(photos), skipped, _reading(photos, labels))


def _images(root: Path) -> Iterator[str]:
    seen = set()
    for folder, folders, names in os.walk(root, followlinks=True):
        real = Path(folder).resolve()
        if real in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        prefix = Path(folder).relative_to(root)
        for name in names:
            if not name.startswith(".") and Path(name).suffix.lower() in SUFFIXES:
                yield (prefix / name).as_posix()


def _told_apart(labels: Labels) -> Labels:
    """If an id occurs in two sets, put every subject's set before their id."""
    people = {(label.set, label.subject) for label in labels.values() if label.set}
    if len(people) == len({subject for _, subject in people}):
        return labels
    return {
        path: replace(label, subject=f"{label.set}-{label.subject}") if label.set else label
        for path, label in labels.items()
    }


def _reading(photos: Sequence[Photo], labels: Labels) -> str:
    """Say how the folder was understood, with an example of each pattern that was used."""
    sides = Counter(photo.unit if photo.side_known else "of unknown side" for photo in photos)
    counts = ", ".join(f"{count:,} {side}" for side, count in sorted(sides.items()))
    subjects = len({photo.subject for photo in photos})
    sentences = [f"Found {len(photos):,} images ({counts}) of {subjects:,} subjects."]
    examples: dict[str, Photo] = {}
    for photo in photos:
        examples.setdefault(labels[photo.path].pattern, photo)
    for pattern, photo in examples.items():
        eye = f"the {photo.unit} eye" if photo.side_known else "the one eye"
        session = f" in session {photo.session!r}" if photo.session else ""
        sentences.append(
            f"By the pattern '{pattern}', {photo.path} is {eye} of {photo.subject!r}{session}."
        )
    return " ".join(sentences)
