"""Daugman's rubber sheet: the ring between pupil and limbus, unwrapped to a rectangle."""

from dataclasses import replace
from functools import cache
from typing import Literal

import cv2
import numpy as np
from pydantic import Field

from irisfuse.core.imaging.blocks import block_mean
from irisfuse.core.settings import Settings
from irisfuse.core.values import Array, Grey, Segmentation, Texture

NEUTRAL = 128.0
"""The level that brightness correction brings the texture to."""


class RubberSheet(Settings):
    """The size of the texture and how its brightness is evened out."""

    rows: int = Field(64, ge=16, le=512)
    columns: int = Field(512, ge=64, le=4096)
    brightness: Literal["masked", "blocks", "none"] = Field(
        "masked",
        description="masked: divide by the local mean of the visible iris, and blank the rest; "
        "blocks: subtract interpolated 16 x 16 block means, as Rathgeb, Uhl and Wild do",
    )

    def unwrap(self, image: Grey, segmentation: Segmentation) -> Texture:
        """The texture in the image's own grey levels."""
        x, y = sheet_grid(segmentation, self.rows, self.columns)
        visible = segmentation.mask
        visible = np.ones(image.shape, bool) if visible is None else visible
        mask = cv2.remap(visible.view(np.uint8), x, y, cv2.INTER_NEAREST).view(bool)
        # Sampling a large iris at these few points would alias its fine grain.
        radius = segmentation.limbus.radius
        while radius > 0.4 * self.columns:
            image, x, y, radius = np.asarray(cv2.pyrDown(image)), x / 2, y / 2, radius / 2
        pixels = cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        return Texture(pixels.astype(np.float32), mask)

    def corrected(self, texture: Texture) -> Texture:
        """`texture` with its brightness evened out."""
        pixels, mask = texture.pixels, texture.mask
        if self.brightness == "blocks":
            light = cv2.resize(block_mean(pixels, 16), (self.columns, self.rows))
            return replace(texture, pixels=pixels - light + NEUTRAL)
        if self.brightness == "masked":
            weight = mask.astype(np.float32)
            window = (self.columns // 40 * 2 + 1, self.rows // 5 * 2 + 1)
            light = ring_mean(pixels * weight, window) / (ring_mean(weight, window) + 1e-4)
            return replace(texture, pixels=NEUTRAL * (1 + weight * (pixels - light) / (light + 8)))
        return texture


def sheet_grid(segmentation: Segmentation, rows: int, columns: int) -> tuple[Array, Array]:
    """Where in the image each pixel of a texture of that size lies: float32 x and y."""
    edges = np.empty((2, 2, columns), np.float32)
    edges[:, 0] = segmentation.pupil.resampled(columns).T
    edges[:, 1] = segmentation.limbus.resampled(columns).T
    x, y = _blend(rows) @ edges
    return x, y


@cache
def _blend(rows: int) -> Array:
    """(rows, 2): how much of the pupil's edge and of the limbus goes into each row."""
    outward = (np.arange(rows, dtype=np.float32) + 0.5) / rows
    return np.stack([1 - outward, outward], axis=1)


def ring_mean(values: Array, window: tuple[int, int]) -> Array:
    """The mean over a (width, height) window that wraps around the iris."""
    margin = window[0] // 2 + 1
    wrapped = cv2.copyMakeBorder(values, 0, 0, margin, margin, cv2.BORDER_WRAP)
    return cv2.blur(wrapped, window)[:, margin:-margin]
