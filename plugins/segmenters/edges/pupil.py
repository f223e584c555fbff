"""Finds the pupil as a dark circle anywhere in the frame, and refines it in a close-up."""

import cv2
import numpy as np

from irisfuse.core.errors import NoIrisError
from irisfuse.core.imaging.window import Window
from irisfuse.core.values import Array, Floats, Grey, turn
from irisfuse.plugins.segmenters.edges.canny import Edges, log_view
from irisfuse.plugins.segmenters.edges.oval import RETAKE, Oval

_FRAME = 192
_RADII = np.geomspace(3.5, 56, 30)
_RAYS = np.exp(1j * turn(32))
_TOLERANCES = np.array([0.15, 0.1, 0.07, 0.05, 0.05])


def find_pupil(image: Grey, stiffness: float) -> Oval:
    """Find the pupil, or raise `NoIrisError`. A higher `stiffness` keeps it closer to a circle."""
    rough = _rough_pupil(image)
    window = rough.window(32, 96)
    edges = Edges.of(log_view(image, window), window, 1.2, 0.015)
    edges = edges.facing(rough.centre, 0.6 * rough.radius, 1.45 * rough.radius, 0.85)
    votes = np.minimum(edges.strengths, 0.1) * _unlike_lid(edges)
    circle = rough.hough(edges.points, votes, 2 * window.scale)
    return circle.fitted(edges.points, votes, _TOLERANCES, circle, (0, stiffness))


def _rough_pupil(image: Grey) -> Oval:
    """Locate the pupil roughly, as the circle that is roundest and darkest against its rim."""
    height, width = image.shape
    if min(width, height) < max(24, width / 16, height / 16):
        raise NoIrisError(f"no iris fits in {width} x {height} pixels. {RETAKE}")
    window = Window((width - 1) / 2, (height - 1) / 2, max(width, height) / _FRAME, _FRAME)
    view = log_view(image, window)
    edges = Edges.of(view, Window((_FRAME - 1) / 2, (_FRAME - 1) / 2, 1, _FRAME), 1.0, 0.03)
    # A ring of lamps reflected in the pupil would pass for a bright rim.
    matt = cv2.morphologyEx(view, cv2.MORPH_OPEN, np.ones((7, 7), np.uint8))
    centres, inside, merit = _candidates(edges, matt, _RADII)
    best = int(merit.argmax())
    if merit[best] <= 0:
        raise NoIrisError(f"no pupil was found. {RETAKE}")
    # A dark iris on a bright sclera can win. Its pupil is then a darker circle within it.
    within = np.abs(centres - centres[best]) + _RADII < 0.85 * _RADII[best]
    nested = merit * (within & (inside < inside[best] - 0.15))
    if nested.max() > 0.2 * merit[best]:
        best = int(nested.argmax())
    elsewhere = edges.where(np.abs(edges.points - centres[best]) > 3 * _RADII[best])
    _, _, rivals = _candidates(elsewhere, matt, _RADII[max(best - 2, 0) : best + 3])
    if rivals.max() > 0.45 * merit[best]:
        raise NoIrisError("two pupils were found. Crop the image to one eye.")
    centre = complex(*window.to_image(centres[best].real, centres[best].imag))
    return Oval(centre, float(_RADII[best]) * window.scale)


def _candidates(edges: Edges, view: Array, radii: Floats) -> tuple[Array, Floats, Floats]:
    """Find the best circle of each radius.

    Return their centres, the brightness inside each, and a merit that is 0 if it can't be a pupil.
    """
    votes = _unlike_lid(edges)
    peaks = [_best_centre(edges, votes, radius) for radius in radii.tolist()]
    centres, roundness = map(np.array, zip(*peaks, strict=True))

    def levels(*reaches: float) -> Floats:
        """Sample the brightness at these multiples of each circle's radius, and sort it."""
        points = centres[:, None] + radii[:, None] * np.outer(reaches, _RAYS).ravel()
        x, y = points.real.astype(np.float32), points.imag.astype(np.float32)
        return np.sort(cv2.remap(view, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE))

    inside = levels(0.5, 0.8)[:, len(_RAYS)]
    contrast = levels(1.3)[:, len(_RAYS) // 3] - inside
    merit = roundness * contrast * np.exp(view.min() - inside) * radii**0.2
    return centres, inside, merit * ((contrast > 0.15) & (roundness > 0.2))


def _best_centre(edges: Edges, votes: Floats, radius: float) -> tuple[complex, float]:
    """Find the circle of this radius with the most votes. Return its centre and votes / radius."""
    cell = max(radius / 8, 1.0)  # The votes' scatter grows with the radius.
    size = int(_FRAME / cell) + 2
    centres = (edges.points - radius * edges.normals) / cell + (1 + 1j)
    x, y = centres.view(np.float32).astype(np.intp).clip(0, size - 1).reshape(-1, 2).T
    counts = np.bincount(y * size + x, votes, size**2).reshape(size, size).astype(np.float32)
    _, most, _, (column, row) = cv2.minMaxLoc(cv2.GaussianBlur(counts[1:-1, 1:-1], (3, 3), 0))
    return complex(column + 0.5, row + 0.5) * cell, most / radius


def _unlike_lid(edges: Edges) -> Floats:
    """Weight the edges' votes, so that those that brighten upwards, as a lid's do, count less."""
    return np.asarray(1 - 0.7 * np.minimum(edges.normals.imag, 0) ** 2)
