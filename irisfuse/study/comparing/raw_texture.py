"""A texture in the form in which studies keep it."""

from dataclasses import astuple, dataclass, fields
from typing import Self

import numpy as np

from irisfuse.core.imaging.sheet import RubberSheet
from irisfuse.core.quality.screening import Quality
from irisfuse.core.values import Array, Foreign, Texture

MEASURES = tuple(field.name for field in fields(Quality))


@dataclass(frozen=True, eq=False)
class RawTexture:
    """A texture before brightness correction, which fits in a quarter of the memory."""

    pixels: Array
    packed_mask: Array
    foreign: Array
    measures: Array
    """The image's `MEASURES`, if they were given."""

    @classmethod
    def of(cls, texture: Texture, quality: Quality | None = None) -> Self:
        """Packs `texture` without loss."""
        grey = texture.pixels.astype(np.uint8)
        pixels = grey if np.array_equal(grey, texture.pixels) else texture.pixels
        measures = np.array(astuple(quality) if quality else (), float)
        return cls(pixels, np.packbits(texture.mask, axis=1), np.array(texture.foreign), measures)

    def corrected(self, sheet: RubberSheet) -> Texture:
        """The texture that a pipeline with this sheet captures."""
        mask = np.unpackbits(self.packed_mask, axis=1, count=sheet.columns).view(bool)
        foreign = Foreign(*self.foreign.tolist())
        return sheet.corrected(Texture(self.pixels.astype(np.float32), mask, foreign))


Captured = RawTexture | str
"""An image's texture, or why it has none."""
