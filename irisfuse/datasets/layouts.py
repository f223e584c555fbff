"""The layouts that are recognised without a pattern, and the choice between their readings."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import PurePosixPath

from irisfuse.core.errors import InputError
from irisfuse.datasets.dataset import UNIT_NAMES
from irisfuse.datasets.patterns import Label, Pattern

Labels = dict[str, Label]

BY_FOLDER = (
    "{subject}/{unit}/*",
    "{subject}/*_{unit}",
    "{subject}/*-{unit}",
    "{subject}/* {unit}",
    "{subject}/{unit}",
)
"""The subject is a folder's name."""

PUBLIC_SETS = {
    "CASIA": ("S{set:#}{subject:###}{unit:L|R}##", "S{set:#}{subject:###}S##"),
    "CASIA V1": ("{subject:###}/{session:#}/{subject}_{session}_#",),
    "MMU2": ("{subject:##|###}{unit:01|02}0#",),
    "PolyU": ("{subject:#+}_{unit}_{session:NIR|VIS}_#+",),
    "UTIRIS": (
        "{session} Images/*/Img_{subject:#+}_{unit}_#+",
        "Img_{subject:#+}_{unit}_#+",
    ),
    "UPOL": ("{subject:###}{unit:L|R}_#",),
    "UBIRIS": ("Img_{subject:#+}_{session:#}_#+", "C{subject:#+}_S{session:#}_I#+"),
}
"""The subject is in the file's name, and is one person in whichever folder it lies."""

BY_NAME = (
    "{subject}_#_{unit}",
    "{subject}_##_{unit}",
    "{subject}_###_{unit}",
    "{subject}_{unit}_#+",
)
"""The subject is in the file's name, and might be another person in another folder."""

_DOUBTFUL = ("{subject}_{unit}", "{subject}_*_{unit}", "{unit}/{subject}_#+")
"""Too loose to be believed, but enough to doubt that a lone folder is one subject."""

_compiled = cache(Pattern)


def recognised(paths: Sequence[str], where: str) -> Labels:
    """Label the paths that fit a known layout, or raise `InputError` if they fit two that differ.

    Folders are believed before names, since users sort copies of images into folders of their own.
    """
    placed, named = _read(paths, BY_FOLDER), _named(paths)
    folders: dict[str, list[str]] = defaultdict(list)
    for path, label in placed.items():
        folders[label.subject].append(path)
    mixed = [own for own in folders.values() if _names_several(own, named)]
    if len(folders) == len(mixed) == 1 and not _mostly_one(mixed[0], named):
        placed = {}  # a folder such as images/, which is nobody
    elif 2 * len(mixed) > len(folders):
        raise _ambiguous(where, mixed[0], placed, named)
    elif len(folders) == 1 and not next(iter(folders)).isdigit():
        doubts = _read(list(placed), _DOUBTFUL)
        if _names_several(list(placed), doubts):
            raise _ambiguous(where, list(placed), placed, doubts)
    labels = named | {path: _joined(label, named.get(path)) for path, label in placed.items()}
    _check_homes(labels, where)
    return labels


def likely_patterns(path: str) -> list[str]:
    """Patterns to suggest for a path that fits no layout: by its folder, and by its name."""
    file = PurePosixPath(path)
    pieces = re.split("([_ -])", file.stem)
    words = ["{unit}" if word.lower() in UNIT_NAMES else "*" for word in pieces[::2]]
    side = "{unit}/" if file.parent.name.lower() in UNIT_NAMES and "{unit}" not in words else ""

    def spelt(names: list[str]) -> str:
        pieces[::2] = names
        return side + re.sub(r"\*(?:[_ -]\*)+", "*", "".join(pieces))

    numbered = [at for at, word in enumerate(pieces[::2]) if re.search("[0-9]", word)]
    at = numbered[0] if len(numbered) > 1 else 0
    by_name = [*words[:at], "{subject}", *words[at + 1 :]]
    candidates = ["{subject}/" + spelt(words), *[spelt(by_name)] * (len(words) > 1)]
    fitting = [text for text in candidates if text.count("*") < 4 and Pattern(text).read(path)]
    return fitting or ["{subject}_{sample}_{unit}"]


def _read(paths: Sequence[str], patterns: Sequence[str]) -> Labels:
    """Label each path by the first pattern that it fits."""
    labels = {}
    for path in paths:
        if label := next(filter(None, (_compiled(text).read(path) for text in patterns)), None):
            labels[path] = label
    return labels


def _named(paths: Sequence[str]) -> Labels:
    """The reading of file names that fits most images. CASIA's are believed however few."""
    sample = paths[:: len(paths) // 200 + 1]
    layouts = (*PUBLIC_SETS.values(), BY_NAME)
    usual = (layout for layout in layouts if 2 * len(_read(sample, layout)) > len(sample))
    return _read(paths, next(usual, PUBLIC_SETS["CASIA"]))


def _is_public(label: Label) -> bool:
    return label.pattern not in BY_FOLDER + BY_NAME


def _names_several(paths: Sequence[str], named: Mapping[str, Label]) -> bool:
    """Whether most of these files have a subject in their names, and not all the same one."""
    subjects = [named[path].subject for path in paths if path in named]
    return 2 * len(subjects) > len(paths) and len(set(subjects)) > 1


def _mostly_one(paths: Sequence[str], named: Mapping[str, Label]) -> bool:
    """Whether the names might be those of one subject's images, with a few that have strayed."""
    counts = Counter(named[path].subject for path in paths if path in named)
    return 3 * max(counts.values()) > 2 * counts.total()


def _joined(placed: Label, named: Label | None) -> Label:
    """Where a public set's name agrees with its folder, the name also tells the set or session."""
    if named and named.subject == placed.subject and _is_public(named):
        return replace(named, unit=placed.unit)
    return placed


def _ambiguous(where: str, paths: Sequence[str], first: Labels, second: Labels) -> InputError:
    path = next(path for path in paths if path in second)
    one, other = first[path], second[path]
    return InputError(
        f"{where}: the subject of {path} may be {one.subject!r} or {other.subject!r}. Give "
        f"--pattern '{one.pattern}' for the first, or --pattern '{other.pattern}' for the second."
    )


def _check_homes(labels: Labels, where: str) -> None:
    """Refuse an id in two folders, or for a public set a file name: it may be another's image."""
    firsts: dict[object, tuple[tuple[str, ...], Label]] = {}
    for path, label in labels.items():
        if _is_public(label):
            key: object = (PurePosixPath(path).stem, label.unit, label.session)
            home = PurePosixPath(path).parent.parts
        else:
            key = label.subject
            home = tuple(folder for folder in label.above if folder.lower() not in UNIT_NAMES)
        first_home, first = firsts.setdefault(key, (home, label))
        if home != first_home:
            pairs = zip(reversed(label.above), reversed(first.above), strict=False)
            shared = next((at for at, (one, other) in enumerate(pairs) if one != other), 0)
            tail = "*/" * shared + label.pattern
            raise InputError(
                f"{where}: subject {label.subject!r} is in both {PurePosixPath(*first_home)} and "
                f"{PurePosixPath(*home)}, and may be two people. Name one of these folders, or "
                + (
                    "list the images in a CSV."
                    if _is_public(label)
                    else f"give --pattern '{{set}}/{tail}' for two people, or --pattern "
                    f"'{{session}}/{tail}' for one."
                )
            )
