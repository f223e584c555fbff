"""A folder of segmented images, each filed under a digest of the image and the segmenter.

The entries are biometric data.
"""

import hashlib
import inspect
import sys
import zipfile
from collections.abc import Iterator
from dataclasses import fields
from functools import cache
from pathlib import Path
from types import ModuleType

import cv2
import numpy as np

from irisfuse.core.extension.checked import blaming
from irisfuse.core.extension.contracts import Segmenter
from irisfuse.core.extension.registry import SCRIPT, registry
from irisfuse.core.imaging.images import MAX_FILE_BYTES
from irisfuse.core.pipeline import Pipeline
from irisfuse.core.quality import foreign
from irisfuse.core.values import Unit
from irisfuse.core.writing import write_file
from irisfuse.study.comparing.raw_texture import Captured, RawTexture
from irisfuse.study.files.writing import replacing


class Cache:
    """One pipeline's entries in `folder`. Without a folder it keeps nothing.

    A segmenter from a script or notebook is never cached, since its source can't be pinned down.
    """

    def __init__(self, pipeline: Pipeline, folder: Path | None) -> None:
        self._segmenter = segmenter = pipeline.segmenter
        self._companion_digest = cache(_digest)
        self._home = None
        if folder and registry().package(segmenter.kind, segmenter.name) != SCRIPT:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            folder.chmod(0o700)
            write_file(folder / ".gitignore", b"*\n")
            self._home = folder / _maker(pipeline)
            self._home.mkdir(mode=0o700, exist_ok=True)

    def look_up(self, file: Path, unit: Unit) -> tuple[Path | None, Captured | None]:
        """Return the path of the image's entry, if it can have one, and what is cached there."""
        if not self._home or not (content := _digest(file)):
            return None, None
        segmenter = self._segmenter
        with blaming(segmenter):
            companions = [self._companion_digest(other) for other in segmenter.companions(file)]
        reads_paths = type(segmenter).segment_file is not Segmenter.segment_file
        # The unit is part of the key because a record may hold both eyes.
        key = repr((content, unit, companions, reads_paths and str(file.resolve())))
        entry = self._home / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.npz"
        return entry, _load(entry)

    @staticmethod
    def keep(entry: Path | None, found: Captured) -> None:
        """Store a result at the path that `look_up` gave."""
        if entry:
            arrays = {"failure": np.array(found)} if isinstance(found, str) else vars(found)
            with replacing(entry, private=True) as out:
                np.savez(out, allow_pickle=False, **arrays)


def _load(entry: Path) -> Captured | None:
    """Read an entry, or return None if it is missing or damaged."""
    try:
        with entry.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
            if "failure" in arrays:
                return str(arrays["failure"])
            return RawTexture(*(arrays[field.name] for field in fields(RawTexture)))
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
        return None


def _digest(file: Path) -> str:
    """A digest of a file's content, or an empty string if it can't be read."""
    try:
        if not file.is_file() or file.stat().st_size > MAX_FILE_BYTES:
            return ""
        with file.open("rb") as content:
            return hashlib.file_digest(content, "sha256").hexdigest()
    except OSError:
        return ""


def _maker(pipeline: Pipeline) -> str:
    """A digest of the settings, the weights and the source that turn an image into a texture."""
    segmenter, sheet = pipeline.segmenter, pipeline.recipe.sheet
    settings = (segmenter.name, segmenter.version, segmenter.model_dump_json(), cv2.__version__)
    digest = hashlib.sha256(repr((settings, sheet.model_dump(exclude={"brightness"}))).encode())
    digest.update(pipeline.stages.model_dump_json().encode() + foreign.weights())
    for key, array in sorted(segmenter.state.items()):
        digest.update(key.encode() + np.asarray(array).tobytes())
    classes = [cls for cls in type(segmenter).__mro__ if issubclass(cls, Segmenter)]
    for file in sorted(
        {f for cls in classes for f in _sources(sys.modules[cls.__module__], set())}
    ):
        digest.update(_digest(file).encode())
    return digest.hexdigest()[:16]


def _sources(module: ModuleType, seen: set[ModuleType]) -> Iterator[Path]:
    """The files of a module's whole package, or a lone module and the lone ones that it uses."""
    names = module.__name__.split(".")
    root = sys.modules[".".join(names[: 2 if names[0] == "irisfuse" else 1])]
    for folder in getattr(root, "__path__", ()):
        yield from (file for file in Path(folder).rglob("*") if "__pycache__" not in file.parts)
    if not hasattr(root, "__path__") and (file := getattr(root, "__file__", None)):
        yield Path(file)
        seen.add(root)
        for used in filter(None, map(inspect.getmodule, list(vars(root).values()))):
            if used not in seen and not used.__package__:
                yield from _sources(used, seen)
