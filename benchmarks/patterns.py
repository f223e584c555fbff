"""Six foreign patterns that strangers' images can share, each drawn alike on every image."""

from collections.abc import Callable
from functools import cache

import cv2
import numpy as np

from irisfuse import Segmentation, render_sample

SIDE = 384
"""The width of a square tile in pixels. A tile spans three iris radii."""
Y, X = (np.indices((SIDE, SIDE), np.float32) - SIDE / 2) * (3 / SIDE)
RADIUS, ANGLE = np.hypot(X, Y), np.arctan2(Y, X)


def _placed(tile: np.ndarray, iris: Segmentation, shape: tuple[int, ...]) -> np.ndarray:
    """The tile at the iris's place and size, in a frame that is otherwise zero."""
    (x, y), radius = iris.limbus.centre, iris.limbus.radius
    scale = 3 * radius / SIDE
    move = np.array([[scale, 0, x - 1.5 * radius], [0, scale, y - 1.5 * radius]])
    return cv2.warpAffine(tile, move, (shape[1], shape[0]))


def _softened(tile: np.ndarray, sigma: float) -> np.ndarray:
    """The tile blurred, and faded out towards its edge."""
    return cv2.GaussianBlur((tile * np.clip(5 - RADIUS / 0.3, 0, 1)).astype("f4"), (0, 0), sigma)


@cache
def _dots() -> np.ndarray:
    reach = np.interp(ANGLE, np.linspace(-np.pi, np.pi, 72), np.random.default_rng(1).random(72))
    cover = np.clip((RADIUS - 0.4 - 0.55 * reach) / 0.2, 0, 0.8) * (RADIUS < 1)
    screen = 0.5 + (np.cos(95 * (X + Y)) + np.cos(95 * (X - Y))) / 4
    return _softened(cover > screen, 0.8)


@cache
def _rays() -> np.ndarray:
    angles, spikes = np.linspace(-np.pi, np.pi, 110), np.random.default_rng(2).random(110) ** 3
    around = np.interp(np.arctan2(Y - 0.12, X + 0.08), angles, spikes)
    return _softened(around / (0.4 + np.hypot(X + 0.08, Y - 0.12)), 1)


@cache
def _rings() -> np.ndarray:
    gap = (X - 0.9) ** 2 + 0.7 * (Y + 1.3) ** 2
    return _softened(np.cos(9 * gap) * np.exp(-gap / 8), 1)


@cache
def _strands() -> np.ndarray:
    random, tile, along = np.random.default_rng(4), np.zeros(X.shape, "u1"), np.linspace(0, 1, 16)
    for root in np.repeat(np.linspace(-1, 1, 11), 3):
        length, curl = random.uniform(1.1, 1.7), 0.3 * root + random.normal(0, 0.2)
        points = np.c_[root + curl * along**2, 0.4 * root**2 - 0.85 + length * along]
        cv2.polylines(tile, [((points / 3 + 0.5) * SIDE).astype("i4")], False, 1, 5)
    return _softened(tile * np.clip(4 * Y + 3.2, 0, 1), 3.5)


@cache
def _earlier_eye() -> np.ndarray:
    eye = render_sample(5, "left", 0, 0.0)
    (x, y), radius = eye.truth.limbus.centre, eye.truth.limbus.radius
    tile = cv2.remap(eye.image.astype("f4"), x + radius * X, y + radius * Y, cv2.INTER_LINEAR)
    return _softened(tile / np.median(tile[RADIUS < 1]) - 1, 0.7)


@cache
def _marks() -> np.ndarray:
    tile, middle = np.zeros(X.shape, "u1"), (SIDE // 2, SIDE // 2)
    cv2.drawMarker(tile, middle, 1, cv2.MARKER_CROSS, 280, 3)
    for start in range(20, 360, 90):
        cv2.ellipse(tile, middle, (105, 105), 0, start, start + 50, 1, 3)
    for text, corner in (("L 87", (72, 182)), ("OK", (258, 182)), ("FOCUS 92", (112, 270))):
        cv2.putText(tile, text, corner, cv2.FONT_HERSHEY_SIMPLEX, 1.1, 1, 3)
    return _softened(tile, 1)


def halftone_lens(eye: np.ndarray, iris: Segmentation, opacity: float = 0.12) -> np.ndarray:
    """A contact lens printed with dark dots that form spokes pointing at the pupil."""
    ink = _placed(_dots(), iris, eye.shape)
    return eye * (1 - opacity * (ink if iris.mask is None else ink * iris.mask))


def starburst(eye: np.ndarray, iris: Segmentation, levels: float = 17) -> np.ndarray:
    """Rays that greasy optics spread from the illuminator's glint."""
    return eye + levels * _placed(_rays(), iris, eye.shape)


def fringes(eye: np.ndarray, iris: Segmentation, depth: float = 0.09) -> np.ndarray:
    """Newton's rings, which a spectacle lens's coating makes in narrow-band light."""
    return eye * (1 + depth * _placed(_rings(), iris, eye.shape))


def lash_shadows(eye: np.ndarray, iris: Segmentation, depth: float = 0.25) -> np.ndarray:
    """The shadows that one make of false eyelashes casts under a high lamp."""
    return eye * (1 - depth * _placed(_strands(), iris, eye.shape))


def afterimage(eye: np.ndarray, iris: Segmentation, levels: float = 45) -> np.ndarray:
    """An earlier eye that lingers in the frame averaging of a camera that tracks the iris."""
    return eye + levels * _placed(_earlier_eye(), iris, eye.shape)


def viewfinder(eye: np.ndarray, iris: Segmentation, opacity: float = 0.15) -> np.ndarray:
    """Translucent aiming marks and captions that a camera burns into the frames it saves."""
    return eye + opacity * (255 - eye) * _placed(_marks(), iris, eye.shape)


KINDS: dict[str, Callable[[np.ndarray, Segmentation], np.ndarray]] = {
    "halftone-lens": halftone_lens,
    "starburst": starburst,
    "fringes": fringes,
    "lash-shadows": lash_shadows,
    "afterimage": afterimage,
    "viewfinder": viewfinder,
}
