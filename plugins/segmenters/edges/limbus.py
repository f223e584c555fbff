"""Finds the limbus around a known pupil, mostly from its sides, which the lids don't cover."""

import numpy as np

from irisfuse.core.values import Floats, Grey
from irisfuse.plugins.segmenters.edges.canny import Edges, log_view
from irisfuse.plugins.segmenters.edges.oval import Oval

_DILATIONS = (0.17, 0.75)
_TOLERANCES = np.array([0.06, 0.04, 0.03, 0.03])
_FAINTEST = 0.002
_OWN_STRETCH = 0.06


def find_limbus(image: Grey, pupil: Oval, stiffness: float) -> Oval:
    """Find the outer boundary of the iris, or raise `NoIrisError`.

    The higher `stiffness` is, the more closely the boundary keeps to the pupil's shape.
    """
    window = pupil.window(14, 160)
    edges = Edges.of(log_view(image, window, median=5), window, 1.2, _FAINTEST)
    far, near = (pupil.radius / dilation for dilation in _DILATIONS)
    edges = edges.facing(pupil.centre, near, far, 0.92)
    circle = pupil.hough(edges.points, _sideways(edges), window.scale)
    window = circle.window(48, 128)
    edges = Edges.of(log_view(image, window, median=5), window, 1.7, _FAINTEST)
    edges = edges.facing(circle.centre, 0.7 * circle.radius, 1.3 * circle.radius, 0.93)
    # A gaze to the side flattens both boundaries alike, but a slight stretch is the pupil's own.
    shared = abs(pupil.stretch) ** 2 / (abs(pupil.stretch) ** 2 + _OWN_STRETCH**2)
    prior = pupil._replace(stretch=shared * pupil.stretch)
    return circle.fitted(edges.points, _sideways(edges), _TOLERANCES, prior, (0.1, stiffness))


def _sideways(edges: Edges) -> Floats:
    """Weights for the edges' votes, which favour the upright edges at the iris's sides."""
    return np.asarray(np.minimum(edges.strengths, 0.02) * edges.normals.real**2)
