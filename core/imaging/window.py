"""Square views of an image, at the size that a network takes."""

from dataclasses import dataclass

import cv2
import numpy as np

from irisfuse.core.values import Array, Bools, Grey

_INVERSE = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP


@dataclass(frozen=True)
class Window:
    """`size` pixels a side around the image point (x, y), each `scale` image pixels wide."""

    x: float
    y: float
    scale: float
    size: int

    def to_image(self, x: float, y: float) -> tuple[float, float]:
        """A point of the window, in the image."""
        middle = (self.size - 1) / 2
        return self.x + (x - middle) * self.scale, self.y + (y - middle) * self.scale

    def view(self, image: Grey) -> Array:
        """(1, 1, size, size) float32 grey levels. The image's edge is smeared outwards."""
        # Sampled at twice the size and then halved, as the training images are.
        step, (left, top) = self.scale / 2, self.to_image(-0.25, -0.25)
        shrunk: Array = image
        while step > 1.5 and min(shrunk.shape) > 1:
            even = shrunk[: shrunk.shape[0] // 2 * 2, : shrunk.shape[1] // 2 * 2]
            shrunk = cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
            step, left, top = step / 2, (left - 0.5) / 2, (top - 0.5) / 2
        mapping = np.array([[step, 0, left], [0, step, top]])
        double = cv2.warpAffine(
            shrunk, mapping, (2 * self.size,) * 2, flags=_INVERSE, borderMode=cv2.BORDER_REPLICATE
        )
        view = cv2.resize(double, (self.size, self.size), interpolation=cv2.INTER_AREA)
        return view.astype(np.float32)[None, None]

    def positive(self, values: Array, shape: tuple[int, ...]) -> Bools:
        """Where the window's `values` are above 0, as a mask of the whole image."""
        corners = np.array([self.to_image(0, 0), self.to_image(self.size - 1, self.size - 1)])
        (left, top), (right, bottom) = np.clip(corners.astype(int), 0, shape[::-1]).tolist()
        mask = np.zeros(shape, bool)
        if right > left and bottom > top:
            x, y = corners[0]
            mapping = np.array([[1, 0, left - x], [0, 1, top - y]]) / self.scale
            part = cv2.warpAffine(values, mapping, (right - left, bottom - top), flags=_INVERSE)
            mask[top:bottom, left:right] = part > 0
        return mask
