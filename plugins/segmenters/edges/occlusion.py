"""Masks lids, lashes and reflections, which are brighter or darker than the iris's sides."""

from functools import cache

import cv2
import numpy as np

from irisfuse.core.values import Array, Bools, Floats, Grey
from irisfuse.plugins.segmenters.edges.canny import log_view
from irisfuse.plugins.segmenters.edges.oval import Oval

_RADIUS, _SIZE = 56, 128
_AXIS = ((np.arange(_SIZE) - (_SIZE - 1) / 2) / _RADIUS).astype(np.float32)
_GRID = _AXIS + 1j * _AXIS[:, None]
_SIDES = (-0.2 * np.abs(_AXIS) < _GRID.imag) & (_GRID.imag < 0.7 * np.abs(_AXIS))
_ROWS = np.arange(_SIZE)[:, None]
# Each lid is one of these parabolas, as the rows by which each column lies below its middle.
_LIDS = np.array(
    [
        np.rint(_RADIUS * (tilt * _AXIS + bend * _AXIS**2))
        for tilt in np.linspace(-0.3, 0.3, 7)
        for bend in (0.05, 0.15, 0.25, 0.35, 0.5)
    ],
    np.intp,
)
_MIDDLES = np.arange(-8, _SIZE // 2 + 4)
_STRIDE, _MARGIN = 4, 2


def visible_iris(image: Grey, pupil: Oval, limbus: Oval) -> Bools:
    """Return a mask of the image's shape that is False where the iris is hidden."""
    window = limbus.window(_RADIUS, _SIZE)
    view = log_view(image, window)
    points = limbus.centre + limbus.radius * _GRID
    past_pupil, past_limbus = pupil.beyond(points), limbus.beyond(points)
    outward = past_pupil / np.maximum(past_pupil - past_limbus, 1e-3)
    ring = (outward > 0.08) & (outward < 0.92)
    excess = _excess(view, np.clip(outward, 0, 1), ring & _SIDES)
    smooth = cv2.GaussianBlur(excess, (0, 0), 1.0)
    # Above 0 where a pixel is more likely lid than iris.
    foreign = ring * (np.minimum(np.abs(smooth), 5) - 2.8)
    steps = ring * np.clip(cv2.Sobel(smooth, -1, 0, 1, scale=1 / 8), -1, 1)
    lids = _lid(foreign, steps) | _lid(foreign[::-1], steps[::-1])[::-1]
    glints = cv2.dilate(((excess > 5) & (outward > 0)).view(np.uint8), np.ones((3, 3), np.uint8))
    lashes = (excess < -4) & (outward > 0.08)
    hidden = lids | lashes | (glints > 0)
    return window.positive(np.where(hidden, np.float32(-1), np.float32(1)), image.shape)


def _excess(view: Floats, outward: Floats, sides: Bools) -> Array:
    """Measure how much brighter each pixel is than the iris is expected to be there.

    The expectation is a smooth fit to the pixels in `sides`. The unit is their robust standard
    deviation from that fit.
    """
    terms = np.stack([np.ones_like(view), outward, outward**2, _GRID.real]).astype(np.float32)
    basis, levels = terms[:, sides], view[sides]
    if len(levels) < 16:
        return np.zeros_like(view)
    weights = np.ones_like(levels)
    for _ in range(3):
        weighted = basis * weights
        fit = np.linalg.solve(weighted @ basis.T + 1e-2 * np.eye(4), weighted @ levels)
        misses = np.abs(levels - fit @ basis)
        deviation = 1.48 * np.median(misses) + 0.01
        weights = 1 / (1 + (misses / (2 * deviation)) ** 2) ** 2
    return np.asarray((view - np.tensordot(fit, terms, 1)) / deviation, np.float32)


def _lid(foreign: Array, steps: Array) -> Bools:
    """Return a mask of one lid: all that lies above a parabola.

    The chosen parabola best follows an edge in `steps`, and cuts off the most `foreign` pixels.
    """
    cut_off = foreign[:, ::_STRIDE].cumsum(axis=0)
    both = (cut_off + 1j * steps[:, ::_STRIDE]).take(_lid_pixels()).sum(axis=0)
    middle, shape = np.unravel_index((both.real + 10 * np.abs(both.imag)).argmax(), both.shape)
    return np.asarray(_MIDDLES[middle] + _LIDS[shape] + _MARGIN > _ROWS)


@cache
def _lid_pixels() -> Array:
    """Index the pixels on every candidate lid, at every few columns of the flattened view.

    The result's shape is (columns, heights of the lid's middle, shapes of the lid).
    """
    rows = np.clip(_MIDDLES[:, None] + _LIDS.T[::_STRIDE, None], 0, _SIZE - 1)
    return np.ascontiguousarray(rows * len(rows) + np.arange(len(rows))[:, None, None])
