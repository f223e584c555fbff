"""Turns a network's map of logits into a smooth contour with sub-pixel precision."""

import cv2
import numpy as np

from irisfuse.core.errors import NoIrisError
from irisfuse.core.imaging.window import Window
from irisfuse.core.values import CONTOUR_POINTS, Array, Contour, turn

_RAYS = 64
_STEP = 0.5
_ORDERS = np.array([0, 1, 1, 2, 2, 3, 3])


def _harmonics(count: int) -> Array:
    """Return a Fourier basis of shape (count, 7): a constant, and three cosines and sines."""
    phases = np.array([0, 0, 1, 0, 1, 0, 1]) * np.pi / 2
    return np.asarray(np.cos(turn(count)[:, None] * _ORDERS - phases))


_AT_RAYS, _AT_POINTS = _harmonics(_RAYS), _harmonics(CONTOUR_POINTS)
_REACH = (np.arange(64) + 0.5) * _STEP
_X, _Y = ((_AT_RAYS[:, axis, None] * _REACH).astype(np.float32) for axis in (1, 2))


def outline(logits: Array, window: Window, stiffness: tuple[float, float], what: str) -> Contour:
    """The edge of the disc in `logits`, a map at half of the window's size.

    Each ray from the disc's centroid gives a radius and, from how gradually the probability
    falls, a weight. `stiffness` holds back the second harmonic (an ellipse) and the third.
    """
    disc = cv2.moments((logits > 0).view(np.uint8), binaryImage=True)
    if disc["m00"] < 4:
        raise NoIrisError(f"no {what} was found. Retake it with the eye open and in view.")
    x, y = disc["m10"] / disc["m00"], disc["m01"] / disc["m00"]
    along = cv2.remap(logits, _X + x, _Y + y, cv2.INTER_LINEAR, borderValue=(-20.0,))
    inside = 0.5 + 0.5 * np.tanh(along / 2)
    radii = inside.sum(axis=1) * _STEP
    weights = 1 / ((inside * (1 - inside)).sum(axis=1) + 0.1) ** 4
    weighted = _AT_RAYS.T * (weights / weights.sum())
    ridge = np.diag(np.array([0, 1e-4, *stiffness])[_ORDERS])
    fit = np.linalg.solve(weighted @ _AT_RAYS + ridge, weighted @ radii)
    # The first harmonic is a displacement; without it the points keep their angles.
    x, y = window.to_image(2 * (x + fit[1]) + 0.5, 2 * (y + fit[2]) + 0.5)
    fit[1:3] = 0
    return Contour.from_radii(x, y, _AT_POINTS @ fit * (2 * window.scale))


def vagueness(logits: Array) -> float:
    """Measure how blurred the disc's edge is, as the map's uncertainty over the disc's width."""
    inside = 0.5 + 0.5 * np.tanh(logits / 2)
    return float((inside * (1 - inside)).sum() / np.sqrt(inside.sum()))
