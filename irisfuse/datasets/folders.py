"""Data sets laid out in folders: CASIA, MMU, IIT Delhi, or subject/left|right/*."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from irisfuse.core.errors import InputError
from irisfuse.core.imaging.images import SUFFIXES
from irisfuse.core.values import Unit
from irisfuse.datasets.dataset import UNIT_NAMES, Dataset, Photo, natural_key

EXPECTED = (
    "SUBJECT/left/IMAGE and SUBJECT/right/IMAGE (or L and R, OS and OD), SUBJECT/NAME_L.EXT and "
    "SUBJECT/NAME_R.EXT, CASIA's file names, or a CSV with the columns path, subject and unit"
)
_CASIA_NAME = re.compile(r"S\d(\d{3})([LR])\d\d", re.IGNORECASE)
_UNIT_SUFFIX = re.compile(rf"(?:^|[ _-])({'|'.join(UNIT_NAMES)})$", re.IGNORECASE)


def read_folder(root: Path) -> Dataset:
    """Every image below `root` whose place or name tells its subject and unit."""
    photos, skipped = [], []
    homes: dict[str, set[PurePosixPath]] = defaultdict(set)
    for path in sorted(_images(root), key=natural_key):
        label = _label(PurePosixPath(path))
        if label is None:
            skipped.append((path, "its folder and name don't tell the subject and the eye"))
            continue
        home, subject, unit = label
        homes[subject].add(home)
        photos.append(Photo(path, root / path, subject, unit))
    if not photos:
        found = f"none of the {len(skipped):,} images is laid out as" if skipped else "no images in"
        raise InputError(f"{root}: {found} a known layout. Expected {EXPECTED}.")
    for subject, places in homes.items():
        if len(places) > 1:
            first, second, *_ = sorted(places)
            raise InputError(
                f"{root}: subject {subject!r} is in both {first} and {second}, and may be two "
                "people. Name one of these folders, or list the images in a CSV."
            )
    return Dataset(root.resolve().name, tuple(photos), tuple(skipped))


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


def _label(path: PurePosixPath) -> tuple[PurePosixPath, str, Unit] | None:
    """Read from a path the folder above the subject's, the subject and the unit, if it tells."""
    if (unit := UNIT_NAMES.get(path.parent.name.lower())) and len(path.parts) > 2:
        return path.parent.parent.parent, path.parent.parent.name, unit
    if casia := _CASIA_NAME.fullmatch(path.stem):
        return path.parent, casia[1], UNIT_NAMES[casia[2].lower()]
    if (suffix := _UNIT_SUFFIX.search(path.stem)) and len(path.parts) > 1:
        return path.parent.parent, path.parent.name, UNIT_NAMES[suffix[1].lower()]
    return None
