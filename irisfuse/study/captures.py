"""A data set's images, segmented once and kept as small textures."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np

from irisfuse.core.errors import InputError, UnusableImageError
from irisfuse.core.parallel import Progress, ordered_map, silent
from irisfuse.core.pipeline import Pipeline
from irisfuse.core.sheet import RubberSheet
from irisfuse.core.values import Array, Texture
from irisfuse.datasets import Photo


@dataclass(frozen=True, eq=False)
class RawTexture:
    """A texture before brightness correction, which fits in a quarter of the memory."""

    pixels: Array
    packed_mask: Array

    @classmethod
    def of(cls, texture: Texture) -> Self:
        """Packs `texture` without loss."""
        grey = texture.pixels.astype(np.uint8)
        pixels = grey if np.array_equal(grey, texture.pixels) else texture.pixels
        return cls(pixels, np.packbits(texture.mask, axis=1))

    def corrected(self, sheet: RubberSheet) -> Texture:
        """The texture that a pipeline with this sheet captures."""
        mask = np.unpackbits(self.packed_mask, axis=1, count=sheet.columns).view(bool)
        return sheet.corrected(Texture(self.pixels.astype(np.float32), mask))


Captured = RawTexture | str
"""An image's texture, or why it has none."""


@dataclass(frozen=True, eq=False)
class Captures:
    """What became of each photo."""

    textures: Mapping[Photo, RawTexture]
    failures: Mapping[Photo, str]

    @classmethod
    def of(
        cls,
        capture: Callable[[Path], Captured],
        photos: Sequence[Photo],
        workers: int | None = None,
        progress: Progress = silent,
    ) -> Self:
        """Runs `capture` on every photo. One that fails is noted, and the rest go on."""
        textures, failures = {}, {}
        outcomes = ordered_map(capture, [photo.file for photo in photos], workers)
        for done, (photo, outcome) in enumerate(zip(photos, outcomes, strict=True), 1):
            if isinstance(outcome, str):
                failures[photo] = outcome
            else:
                textures[photo] = outcome
            progress("Segmenting", done, len(photos))
        return cls(textures, failures)


def capturing(pipeline: Pipeline) -> Callable[[Path], Captured]:
    """The function from an image file to its raw texture."""
    sheet = pipeline.recipe.sheet.model_copy(update={"brightness": "none"})
    return partial(_capture, replace(pipeline, recipe=pipeline.recipe.changed(sheet=sheet)))


def _capture(pipeline: Pipeline, file: Path) -> Captured:
    try:
        return RawTexture.of(pipeline.capture(file).texture)
    except (InputError, UnusableImageError) as error:
        return str(error).removeprefix(f"{file}: ")
