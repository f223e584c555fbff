"""Draws the reflections of the lamps in the cornea, the tear film and spectacles."""

import numpy as np

from irisfuse.core.values import Array, turn
from irisfuse.datasets.rendered.canvas import Canvas, mix
from irisfuse.datasets.rendered.lids import Lids

_RING_GLINTS = 6


def draw_glints(canvas: Canvas, lids: Lids, is_open: Array) -> Array:
    """Draw the lamps' reflections in the eye, as the light that they add to each pixel."""
    rng, vary, count = canvas.rng, canvas.vary, canvas.scene.glints
    middle = np.array([vary(0, -0.3, 0.3), vary(0.05, -0.25, 0.35)])
    middle -= 0.6 * np.sin(np.radians(canvas.scene.gaze))
    if count >= _RING_GLINTS:
        middle, spread, size = middle / 2, vary(0.17, 0.12, 0.25), vary(0.028, 0.02, 0.042)
    else:
        spread, size = vary(0.13, 0.06, 0.35), 0.02 + 0.1 * vary(0.35, 0, 1) ** 2
    spots = middle + spread * _oval(max(count, 1), 1, 1, vary(0, -0.6, 0.6))[:count]
    shape = _oval(12, size, size * vary(1, 0.6, 1.3), vary(0, -2, 2))
    glints = canvas.patches(spots[:, None] + shape, vary(0.006, 0.003, 0.015)) * is_open
    light: Array = vary(1.3, 0.8, 2.5) * glints + vary(0.3, 0, 1) * canvas.soften(glints, 0.05)

    u = rng.normal(vary(0, -1, 1), vary(0.3, 0.1, 0.8), int(vary(1, 0, 4) ** 2))
    beads = np.stack([u, lids.lower(u) + rng.normal(0, 0.02, len(u))], 1)
    shapes = _oval(8, 0.035, 0.012) * rng.uniform(0.3, 1.3, (len(u), 1, 1))
    light += vary(0.5, 0.2, 1) * canvas.patches(beads[:, None] + shapes, 0.008)
    return light


def draw_glasses(canvas: Canvas, image: Array) -> tuple[Array, Array]:
    """Draw spectacles over an image. Return it, and a mask of what their rim and glare hide."""
    rng, uniform = canvas.rng, canvas.rng.uniform
    rim = _oval(49, uniform(2.3, 4), uniform(1.3, 2.5), uniform(-0.15, 0.15), uniform(0.5, 1))
    rim = np.concatenate([rim, rim[:1]]) + np.array([uniform(-1, 1), uniform(-0.6, 0.8)])
    frame = canvas.strokes(rim[None], uniform(0.05, 0.4), uniform(0.01, 0.04))
    image = mix(image, uniform(0.02, 0.8), frame)

    def blots(count: int, smallest: float, largest: float, softness: float) -> Array:
        size = np.exp(uniform(np.log(smallest), np.log(largest)))
        shape = _oval(16, size, size * uniform(0.5, 1), uniform(-1, 1), uniform(0.3, 1))
        return canvas.patches(rng.normal(0, (1.2, 0.8), (count, 1, 2)) + shape, softness)

    haze = uniform(0, 0.3) * blots(int(rng.integers(3)), 0.4, 1.5, uniform(0.02, 0.1))
    glare = blots(int(rng.integers(4)), 0.06, 0.5, uniform(0.01, 0.04))
    halo = uniform(0, 0.8) * canvas.soften(glare, 0.1)
    if rng.random() < 0.5:  # a lamp just outside the view floods a dusty lens
        distance = np.hypot(canvas.u - uniform(-2.2, 2.2), 0.6 * canvas.v - uniform(-0.8, 0.8))
        dust = np.maximum(canvas.mottle(0.04) - 1.5, 0)
        halo += uniform(0.2, 1.2) * np.exp(-distance / uniform(0.2, 0.8)) * (1 + uniform() * dust)
    hidden = (frame > 0.3) | (glare > 0.1) | (halo > 0.6)
    return image + uniform(0, 0.08) + haze + 1.5 * glare + halo, hidden


def _oval(count: int, a: float, b: float, tilt: float = 0.0, roundness: float = 1.0) -> Array:
    """(count, 2) points of an ellipse, or of a box with soft corners if `roundness` is below 1."""
    unit = np.stack([np.cos(turn(count)), np.sin(turn(count))], 1)
    points = np.sign(unit) * np.abs(unit) ** roundness * (a, b)
    turned: Array = points @ np.array([[np.cos(tilt), np.sin(tilt)], [-np.sin(tilt), np.cos(tilt)]])
    return turned
