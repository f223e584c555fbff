"""Finds the file or row for an image: the one whose name matches most of the end of its path."""

import os
import unicodedata
from collections.abc import Collection, Sequence
from functools import lru_cache
from pathlib import Path, PurePath

from irisfuse.core.errors import InputError
from irisfuse.core.imaging.images import SUFFIXES

Key = tuple[str, ...]


def key_of(path: PurePath) -> Key:
    """Split a path into a key for look-up, ignoring case, `..` and an image's extension."""
    stem = path.stem if path.suffix.lower() in SUFFIXES else path.name
    return tuple(_folded(part) for part in (*path.parent.parts, stem) if part != "..")


def tails(image: Path) -> list[Key]:
    """List the keys that may name an image, from its whole path down to its bare name."""
    key = key_of(_whole(image))
    return [key[start:] for start in range(len(key))]


def file_for(image: Path, folder: Path, names: Sequence[str], suffixes: Collection[str]) -> Path:
    """Find the image's file in `folder`, or in subfolders with the names of the image's own."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder.")
    whole = _whole(image)
    parents, stems = whole.parent.parts[1:], [name.replace("{}", image.stem) for name in names]
    for start in range(len(parents) + 1):
        place = folder.joinpath(*parents[start:])
        try:
            listing = _listing(place, place.stat().st_mtime_ns)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError as error:
            raise InputError(f"{place}: {error.strerror}.") from error
        for stem in stems:
            files = [place / name for name in listing.get(_folded(stem), ())]
            files = [f for f in files if f.suffix.lower() in suffixes and _whole(f) != whole]
            if len(files) > 1:
                raise InputError(f"{image}: both {files[0]} and {files[1]} fit it. Remove one.")
            if files:
                return files[0]
    raise InputError(f"{image}: {folder} has no file for it, named {' or '.join(stems)}.")


@lru_cache(maxsize=256)
def _listing(folder: Path, modified: int) -> dict[str, list[str]]:
    """A folder's file names by stem. `modified` keys the cache, so that a change is seen."""
    names: dict[str, list[str]] = {}
    for file in sorted(folder.iterdir()):
        names.setdefault(_folded(file.stem), []).append(file.name)
    return names


def _whole(path: Path) -> Path:
    """The absolute path. Links are not followed, since the user knows them by their own names."""
    return Path(os.path.normpath(path.absolute()))


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
