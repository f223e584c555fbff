"""Patterns that lie over the iris and are no part of it: from a lens, a reflection or the camera.

Strangers who share one agree through it. A small network, trained on rendered eyes only by
training/train_foreign.py, says for each cell how much of its detail is foreign, and from where.
"""

from functools import cache
from importlib.resources import files

import cv2
import numpy as np

from irisfuse.core.errors import SharedPatternError
from irisfuse.core.imaging.sheet import sheet_grid
from irisfuse.core.imaging.window import Window
from irisfuse.core.quality.pupil_edge import PupilEdge
from irisfuse.core.runtime.networks import Network
from irisfuse.core.values import Array, Foreign, Grey, Segmentation, Texture

VIEW, VIEW_RADIUS = 128, 48
"""The side of the network's input, and the iris's radius in it. Its output is 4 times smaller."""

LENS_ADVICE = "The iris seems to lie under a patterned contact lens. If so, take the lens out."
SUSPECT_LENS = 0.4
"""From this share on, an iris seems to lie under a lens."""

_ROWS, _COLUMNS = 8, 64
_HIDDEN = 0.6
_MOST_OVERLAID = 0.42
# A natural iris with pale spots at its rim looks much like a lens. So a lens is not masked, and
# is refused only if it leaves next to nothing. Otherwise the inner iris must agree all the more.
_MOST_LENS = 0.78


def without_foreign(image: Grey, segmentation: Segmentation, texture: Texture) -> Texture:
    """The texture with reflections and camera flaws masked, and with its foreign shares noted.

    Raises `SharedPatternError` if most of its detail is foreign.
    """
    shares = _shares(image, segmentation)
    visible = cv2.resize(
        texture.mask.astype(np.float32), (_COLUMNS, _ROWS), None, 0, 0, cv2.INTER_AREA
    )
    means = visible.ravel() @ shares.reshape(-1, 3) / (visible.sum() + 1e-6)
    lens, reflection, camera = means.tolist()
    found = Foreign(
        lens, reflection, camera, PupilEdge.of(image, segmentation, texture.mask).streaks
    )
    if found.lens > _MOST_LENS:
        raise SharedPatternError(
            "a patterned contact lens seems to cover the iris, and would match others who wear "
            "it. Take the patterned lens out and retake it."
        )
    if found.reflection + found.camera > _MOST_OVERLAID:
        raise SharedPatternError(
            "a reflection covers the iris, and would match others who stand there. Shade the "
            "camera from windows and lamps, and retake it."
            if found.reflection > found.camera
            else "a pattern lies over the whole image, such as grain, a mesh or scratches. If this "
            "camera adds the same pattern to every image, strangers would match. Clean or replace "
            "it, give it more light, and retake it."
        )
    mask, overlaid = texture.mask, shares[..., 1] + shares[..., 2]
    if overlaid.max() > _HIDDEN:
        mask = mask & (cv2.resize(overlaid, mask.shape[::-1]) <= _HIDDEN)
    return Texture(texture.pixels, mask, found)


def weights() -> bytes:
    """The network's ONNX file."""
    return files(__package__).joinpath("foreign.onnx").read_bytes()


def _shares(image: Grey, segmentation: Segmentation) -> Array:
    """(rows, columns, 3): in each cell of the texture, the share of detail from each source."""
    limbus = segmentation.limbus
    window = Window(*limbus.centre, limbus.radius / VIEW_RADIUS, VIEW)
    logits = _network()(window.view(image))[0].transpose(1, 2, 0).copy()
    x, y = (
        (axis - centre) / (4 * window.scale) + (len(logits) - 1) / 2
        for axis, centre in zip(
            sheet_grid(segmentation, _ROWS, _COLUMNS), limbus.centre, strict=True
        )
    )
    sampled = cv2.remap(logits, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    odds = np.exp(sampled.clip(-30, 30))
    share, sources = odds[..., :1] / (1 + odds[..., :1]), odds[..., 1:]
    return np.asarray(share * sources / sources.sum(axis=2, keepdims=True))


@cache
def _network() -> Network:
    return Network(weights())
