"""Measures that tell an iris's pattern from noise and drawings."""

import math
from functools import cache, cached_property

import cv2
import numpy as np

from irisfuse.core.imaging.blocks import block_mean
from irisfuse.core.imaging.sheet import sheet_grid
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


def surveyed(plane: Array) -> Array:
    """A plane of a texture at the survey's size."""
    return cv2.resize(plane, (_COLUMNS, _ROWS), interpolation=cv2.INTER_AREA)


class Survey:
    """An iris sampled at one fixed size, so that the measures don't depend on the recipe."""

    def __init__(self, image: Grey, segmentation: Segmentation, texture: Texture) -> None:
        self.image = image
        self.segmentation = segmentation
        self.x, self.y = sheet_grid(segmentation, _ROWS, _COLUMNS)
        self.pixels = surveyed(texture.pixels)
        self.weight = surveyed(texture.mask.astype(np.float32))
        self._some = np.flatnonzero(self.weight > 0.7)[::5]

    def detail(self, clear: Bools) -> float:
        """The robust deviation of cells from their neighbours along the circle, in grey levels.

        Rings and gradients of light, which a drawing has too, add nothing to it. All that is
        `clear` counts, flat or not, but for the rims: an ill-placed boundary looks like a pattern.
        """
        cells, seen = (_cells(p)[1:-2] for p in (self.pixels, surveyed(clear.astype(np.float32))))
        bends = cells[:, :-2] - 2 * cells[:, 1:-1] + cells[:, 2:]
        usable = bends[seen[:, :-2] + seen[:, 1:-1] + seen[:, 2:] > 2.7]
        return _quantile(np.abs(usable), 0.5) / (0.6745 * math.sqrt(6)) if len(usable) else 0.0

    def noise(self) -> float:
        """The `detail` that the image's pixel noise would give by itself."""
        width = self.image.shape[1]
        at = self.y.take(self._some).astype(int) * width + self.x.take(self._some).astype(int)
        square = self.image.take(at + np.array([[0], [1], [width], [width + 1]]), mode="clip")
        a, b, c, d = square.astype(np.int16)
        sigma = float(np.abs(a - b - c + d).sum()) / len(at) * math.sqrt(math.pi / 8)
        # A cell averages the image pixels that it spans, but has only 8 x 8 samples to do it with.
        pupil, limbus = self.segmentation.pupil.radius, self.segmentation.limbus.radius
        around = math.pi * (pupil + limbus) * _CELL / _COLUMNS
        across = (limbus - pupil) * _CELL / _ROWS
        return max(sigma, 0.1) / math.sqrt((min(around, 8) + 0.7) * (min(across, 8) + 0.7))

    def surroundings(self) -> tuple[float, float]:
        """The mean of cells outside the iris, and their deviation from a slope of light."""
        cells = _cells(self._ring(self.segmentation.limbus, 1.2, 1.7, 16, _COLUMNS))
        waves = np.fft.rfft(cells, norm="forward")[:, 2:]
        return float(cells.mean()), math.sqrt(2 * np.square(np.abs(waves)).sum() / len(cells))

    def pupil_shade(self) -> float:
        """The grey level of the pupil's darker parts over the iris's."""
        pupil = self._ring(self.segmentation.pupil, 0.3, 0.9, 4, 64).ravel()
        return _quantile(pupil, 0.25) / (self.level + 1e-3)

    @cached_property
    def level(self) -> float:
        """The iris's median grey level."""
        return _quantile(self.pixels.take(self._some), 0.5)

    def _ring(self, around: Contour, inner: float, outer: float, rows: int, columns: int) -> Array:
        x, y = (
            axis * around.radius + centre
            for axis, centre in zip(
                _unit_ring(inner, outer, rows, columns), around.centre, strict=True
            )
        )
        pixels = cv2.remap(self.image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        return pixels.astype(np.float32)


@cache
def _unit_ring(inner: float, outer: float, rows: int, columns: int) -> tuple[Array, Array]:
    ring = Segmentation(Contour.circle(0, 0, inner), Contour.circle(0, 0, outer))
    return sheet_grid(ring, rows, columns)


def _cells(plane: Array) -> Array:
    return block_mean(plane, _CELL)


def _quantile(values: Array, share: float) -> float:
    rank = int(share * len(values))
    return float(np.partition(values, rank)[rank])
