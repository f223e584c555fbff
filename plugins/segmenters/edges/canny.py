"""Canny edge detection. It works on log brightness, so that lighting matters little."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from irisfuse.core.imaging.window import Window
from irisfuse.core.values import Array, Bools, Floats, Grey

_FIXED_POINT = 2**13  # Canny takes 16-bit gradients


def log_view(image: Grey, window: Window, median: int = 0) -> Floats:
    """Return a window's log brightness, with a median filter of size `median` to remove lashes."""
    view = window.view(image)[0, 0]
    if median:
        view = cv2.medianBlur(view.astype(np.uint8), median).astype(np.float32)
    # The offset keeps the noise of black regions from making edges.
    return np.asarray(cv2.log(view + np.float32(0.15 * view.mean() + 1)), np.float32)


def gradients(view: Floats, sigma: float) -> tuple[Array, Array]:
    """Return the gradients along x and along y, after Gaussian smoothing."""
    smooth = cv2.GaussianBlur(view, (0, 0), sigma)
    return cv2.Sobel(smooth, -1, 1, 0, scale=1 / 8), cv2.Sobel(smooth, -1, 0, 1, scale=1 / 8)


@dataclass(frozen=True, eq=False)
class Edges:
    """Edge points in image pixels, as complex numbers x + iy."""

    points: Array
    normals: Array
    """The direction across each edge, from dark towards bright, with a length of 1."""
    strengths: Floats

    @classmethod
    def of(cls, view: Floats, window: Window, sigma: float, least: float) -> Self:
        """Find the edges whose gradient is at least `least`, and twice that at some point."""
        dx, dy = gradients(view, sigma)
        fixed = [(change * _FIXED_POINT).astype(np.int16) for change in (dx, dy)]
        low = least * _FIXED_POINT
        at = np.flatnonzero(cv2.Canny(fixed[0], fixed[1], low, 2 * low, L2gradient=True) > 0)
        gradient = dx.ravel()[at] + 1j * dy.ravel()[at]
        rows, columns = np.divmod(at, window.size)
        points = complex(*window.to_image(0, 0)) + (columns + 1j * rows) * window.scale
        strengths = np.abs(gradient)
        return cls(points.astype(np.complex64), gradient / strengths, strengths)

    def where(self, keep: Bools) -> Self:
        """Select the edge points for which `keep` is true."""
        return type(self)(self.points[keep], self.normals[keep], self.strengths[keep])

    def facing(self, centre: complex, near: float, far: float, cosine: float) -> Self:
        """Select the edges that could belong to the rim of a dark disc around `centre`.

        They lie between `near` and `far` from it, and get brighter outwards: the cosine between
        their normal and the outward direction is above `cosine`.
        """
        offsets = self.points - centre
        distances = np.abs(offsets)
        outward = (offsets * self.normals.conj()).real > cosine * distances
        return self.where(outward & (near < distances) & (distances < far))
