"""Finds the rough position and size of each iris in a frame."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from irisfuse.core.imaging.window import Window
from irisfuse.core.values import Array, Grey

_FRAMES = (96, 192, 384)
_SURE_RADIUS = 9  # in the network's view; a smaller iris gets a closer look
_FINEST_SCALE = 1.8  # at this scale, the smallest usable iris is larger than that
_MOST = 3


class Sighting(NamedTuple):
    """The rough position and size of one iris, in the image's pixels."""

    x: float
    y: float
    radius: float


def sightings(image: Grey, network: Callable[[Array], Array]) -> list[Sighting]:
    """List the irises that the network finds in the image, the likeliest first."""
    height, width = image.shape
    found: list[Sighting] = []
    for size in _FRAMES:
        window = Window((width - 1) / 2, (height - 1) / 2, max(width, height) / size, size)
        found = _blobs(network(window.view(image)), window) or found
        # Beyond the frame the network sees smeared edges, which can pass for an iris.
        found = [one for one in found if 0 <= one.x < width and 0 <= one.y < height]
        sure = found and found[0].radius >= _SURE_RADIUS * window.scale
        if sure or window.scale < _FINEST_SCALE:
            break
    return found


def _blobs(output: Array, window: Window) -> list[Sighting]:
    """Make a sighting of each blob in the network's map. Its cells vote on centre and radius."""
    logit, dx, dy, log_radius = output
    count, blobs = cv2.connectedComponents((logit > 0).view(np.uint8))
    strength = np.bincount(blobs.ravel(), logit.ravel(), count)[1:]
    found = []
    for blob in np.argsort(-strength)[:_MOST] + 1:
        rows, columns = np.nonzero(blobs == blob)
        votes = [columns + dx[rows, columns], rows + dy[rows, columns], log_radius[rows, columns]]
        weights = logit[rows, columns]
        x, y, size = (votes @ weights / weights.sum()).tolist()
        centre = window.to_image(4 * x + 1.5, 4 * y + 1.5)
        found.append(Sighting(*centre, 16 * float(np.exp(size)) * window.scale))
    return found
