"""The image being drawn, with its coordinates, its random numbers and basic drawing operations."""

from collections.abc import Sequence

import cv2
import numpy as np

from irisfuse.core.values import Array
from irisfuse.datasets.rendered.scene import Scene

_SUBPIXEL_BITS = 4


def ramp(distance: Array, width: float) -> Array:
    """A smooth step from 0 to 1, halfway at `distance` 0 and nearly done at `width` either side."""
    return 0.5 + 0.5 * np.tanh(distance * (1.5 / width))


def ridge(distance: Array, width: float) -> Array:
    """A Gaussian bump of height 1 at `distance` 0."""
    # The clip keeps the result clear of denormal numbers, which are slow to compute with.
    return np.exp(-np.minimum(np.square(distance * (1 / width)), 20))


def mix(below: Array, above: Array | float, opacity: Array) -> Array:
    """Blend the layer `above` over the layer `below`, with an opacity from 0 to 1."""
    return below + (above - below) * opacity


class Canvas:
    """The coordinates, random numbers and drawing operations for one scene.

    Drawing uses eye coordinates, which are measured in iris radii from the iris's centre.
    `u` runs along the lids and `v` runs downwards.
    """

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self.rng = np.random.default_rng(scene.seed)
        width, height = scene.size
        self.shape = (height, width)
        self.pixel = 1 / scene.radius
        self.origin = (np.array(scene.size) - 1) / 2 + np.array(scene.offset) * scene.radius
        cos, sin = np.cos(np.radians(scene.rotation)), np.sin(np.radians(scene.rotation))
        self._axes = np.array([[cos, sin], [-sin, cos]])
        x = ((np.arange(width) - self.origin[0]) * self.pixel).astype(np.float32)
        y = ((np.arange(height) - self.origin[1]) * self.pixel).astype(np.float32)[:, None]
        self.u: Array = x * float(cos) + y * float(sin)
        self.v: Array = y * float(cos) - x * float(sin)

    def vary(self, typical: float, low: float, high: float) -> float:
        """Draw a value: `typical` if the scene's variety is 0, and from `low` to `high` at 1."""
        return typical + self.scene.variety * (self.rng.uniform(low, high) - typical)

    def sometimes(self, chance: float) -> bool:
        """Draw True with a probability of `chance` times the scene's variety."""
        return self.rng.random() < chance * self.scene.variety

    def to_pixels(self, points: Array) -> Array:
        """Convert (..., 2) points from eye coordinates to pixels of the image."""
        pixels: Array = points @ self._axes * self.scene.radius + self.origin
        return pixels

    def mottle(self, grain: float) -> Array:
        """Make smooth noise of about unit variance, whose blobs are `grain` iris radii wide."""
        cells = [int(side / max(grain * self.scene.radius, 1.5)) + 2 for side in self.shape]
        coarse = self.rng.standard_normal(cells, dtype=np.float32)
        return cv2.resize(coarse, self.scene.size, interpolation=cv2.INTER_CUBIC)

    def strokes(self, curves: Array, width: float, softness: float = 0.0) -> Array:
        """Draw (count, points, 2) curves in eye coordinates, as an opacity for each pixel."""
        layer = np.zeros(self.shape, np.uint8)
        across = width * self.scene.radius
        # OpenCV's next width after one pixel is three: between them, spread a thin line.
        thickness = 1 if across < 4 else round(across) - 1
        cv2.polylines(
            layer, self._fixed(curves), False, 255, thickness, cv2.LINE_AA, _SUBPIXEL_BITS
        )
        ink = np.float32((across / 1.3 if thickness == 1 else 1) / 255)
        spread = width / 3.5 if thickness == 1 else 0
        return np.minimum(self.soften(layer * ink, float(np.hypot(softness, spread))), 1)

    def patches(self, outlines: Array, softness: float = 0.0) -> Array:
        """Fill (count, points, 2) convex outlines in eye coordinates. Return the opacity."""
        layer = np.zeros(self.shape, np.uint8)
        for outline in self._fixed(outlines):
            cv2.fillConvexPoly(layer, outline, 255, cv2.LINE_AA, _SUBPIXEL_BITS)
        return self.soften(layer * np.float32(1 / 255), softness)

    def soften(self, layer: Array, softness: float) -> Array:
        """Blur a layer with a Gaussian whose sigma is `softness` iris radii."""
        sigma = softness * self.scene.radius
        if sigma < 0.3:
            return layer
        return cv2.GaussianBlur(layer, (2 * int(2.5 * sigma) + 3,) * 2, sigma)

    def _fixed(self, curves: Array) -> Sequence[Array]:
        return list(np.rint(self.to_pixels(curves) * 2**_SUBPIXEL_BITS).astype(np.int32))
