"""Measures that tell an iris's pattern from noise and drawings."""

import cv2
import numpy as np

from irisfuse.core.sheet import ring_mean, sheet_grid
from irisfuse.core.values import Array, Bools, Contour, Grey, Segmentation, Texture

_SATURATED = 253
_ROWS, _COLUMNS = 32, 256
_CELL = 4


def featureless(pixels: Array) -> Bools:
    """Flat and saturated patches of a texture, with a margin: their edges are everybody's."""
    rows, columns = pixels.shape
    grey = pixels.astype(np.uint8)

    def box(height: int, width: int) -> Array:
        """Sized for a 64 x 512 texture."""
        return np.ones((rows * height // 128 * 2 + 1, columns * width // 1024 * 2 + 1), np.uint8)

    flat = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, box(11, 21)) == 0
    patches = grey >= _SATURATED
    if flat.any():
        patches |= cv2.dilate(flat.view(np.uint8), box(15, 27)).view(bool)
    return np.asarray(cv2.dilate(patches.view(np.uint8), box(3, 7)).view(bool))


class Survey:
    """An iris sampled at one fixed size, so that the measures don't depend on the recipe."""

    def __init__(self, image: Grey, segmentation: Segmentation, texture: Texture) -> None:
        self._image = image
        self._pupil, self._limbus = segmentation.pupil, segmentation.limbus
        self._x, self._y = sheet_grid(segmentation, _ROWS, _COLUMNS)
        self._pixels, self._weight = (
            cv2.resize(plane, (_COLUMNS, _ROWS), interpolation=cv2.INTER_AREA)
            for plane in (texture.pixels, texture.mask.astype(np.float32))
        )

    def detail(self) -> float:
        """The robust deviation of cells from their neighbours along the circle, in grey levels.

        Rings and gradients of light, which a drawing has too, add nothing to it.
        """
        cells, seen = (
            ring_mean(plane, (_CELL, _CELL))[2::2, ::2] for plane in (self._pixels, self._weight)
        )
        bends = cells[:, :-4] - 2 * cells[:, 2:-2] + cells[:, 4:]
        usable = bends[seen[:, :-4] + seen[:, 2:-2] + seen[:, 4:] > 2.7]
        return float(np.median(np.abs(usable)) / (0.6745 * np.sqrt(6))) if len(usable) else 0.0

    def noise(self) -> float:
        """The `detail` that the image's pixel noise would give by itself."""
        (height, width), seen = self._image.shape, self._weight > 0.7
        x = np.clip(self._x[seen][::3], 0, width - 2).astype(int)
        y = np.clip(self._y[seen][::3], 0, height - 2).astype(int)
        a, b, c, d = self._image.take(
            y * width + x + np.array([[0], [1], [width], [width + 1]]), mode="clip"
        ).astype(int)
        sigma = np.abs(a - b - c + d).mean() * np.sqrt(np.pi / 8)
        # A cell averages the image pixels that it spans, but has only 8 x 8 samples to do it with.
        around = np.pi * (self._pupil.radius + self._limbus.radius) * _CELL / _COLUMNS
        across = (self._limbus.radius - self._pupil.radius) * _CELL / _ROWS
        return float(max(sigma, 0.1) / np.sqrt((min(around, 8) + 0.7) * (min(across, 8) + 0.7)))

    def surroundings(self) -> float:
        """The deviation of cells in a ring outside the iris, which lids and sclera make large."""
        ring = (Contour.circle(*self._limbus.centre, k * self._limbus.radius) for k in (1.2, 1.7))
        pixels = self._sampled(Segmentation(*ring), _ROWS // 2, _COLUMNS)
        return float(cv2.meanStdDev(ring_mean(pixels, (_CELL, _CELL)))[1][0, 0])

    def pupil_shade(self) -> float:
        """The grey level of the pupil's darker parts over the iris's."""
        inside = (Contour.circle(*self._pupil.centre, k * self._pupil.radius) for k in (0.3, 0.9))
        pupil = self._sampled(Segmentation(*inside), 4, 64).ravel()
        darker = np.partition(pupil, len(pupil) // 4)[len(pupil) // 4]
        return float(darker / (np.median(self._pixels[self._weight > 0.7][::5]) + 1e-3))

    def _sampled(self, ring: Segmentation, rows: int, columns: int) -> Array:
        x, y = sheet_grid(ring, rows, columns)
        pixels = cv2.remap(self._image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        return pixels.astype(np.float32)
