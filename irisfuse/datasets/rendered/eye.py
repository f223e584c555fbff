"""Combines the eyeball, lids, hair and reflections, and simulates the camera."""

from dataclasses import dataclass

import cv2
import numpy as np

from irisfuse.core.values import Array, Grey, Segmentation
from irisfuse.datasets.rendered.canvas import Canvas, mix, ridge
from irisfuse.datasets.rendered.eyeball import draw_eyeball
from irisfuse.datasets.rendered.hair import draw_hair
from irisfuse.datasets.rendered.lids import Lids, draw_lids
from irisfuse.datasets.rendered.pattern import iris_pattern
from irisfuse.datasets.rendered.reflections import draw_glasses, draw_glints
from irisfuse.datasets.rendered.scene import Scene


@dataclass(frozen=True, eq=False)
class RenderedEye:
    """An image and its exact labels. The mask is True wherever the eyeball is in plain view."""

    image: Grey
    truth: Segmentation


def render_eye(identity: int, scene: Scene | None = None) -> RenderedEye:
    """Draw a near-infrared image of an invented eye.

    Parameters
    ----------
    identity
        The eye's number. One number gives the same iris in every scene.
    scene
        The conditions of the capture. The default is a cooperative subject at a good camera.

    Returns
    -------
    RenderedEye
        The `image`, and its exact boundaries and mask as `truth`.
    """
    return photograph(iris_pattern(identity), scene or Scene())


def photograph(pattern: Array, scene: Scene) -> RenderedEye:
    """Draw an eye with the given iris pattern, an array like those from `iris_pattern`."""
    canvas = Canvas(scene)
    eyeball = draw_eyeball(canvas, pattern)
    lids = Lids.of(canvas)
    image, is_open = draw_lids(canvas, lids, eyeball.reflectance, eyeball.shade)
    image *= _illumination(canvas)
    glints, hair = draw_glints(canvas, lids, is_open), draw_hair(canvas, lids)
    image = mix(image + glints, canvas.vary(0.04, 0, 0.1), hair)
    clear = is_open & (hair < 0.25) & (glints < 0.15)
    if canvas.scene.glasses:
        image, hidden = draw_glasses(canvas, image)
        clear &= ~hidden
    return RenderedEye(_expose(canvas, image), Segmentation(eyeball.pupil, eyeball.limbus, clear))


def _illumination(canvas: Canvas) -> Array:
    vary = canvas.vary
    beam = ridge(np.hypot(canvas.u - vary(0, -1.5, 1.5), canvas.v - vary(0, -1, 1.5)), 3.5)
    falloff = 1 - vary(0.2, -0.1, 0.9) * (1 - beam)
    return np.asarray(falloff * (1 + vary(0.02, 0, 0.07) * canvas.mottle(2)))


def _expose(canvas: Canvas, light: Array) -> Grey:
    scene = canvas.scene
    light = canvas.soften(light, scene.blur * canvas.pixel) * canvas.vary(1, 0.6, 1.35)
    if canvas.sometimes(0.1):  # the eye moved during the exposure
        length = 2 * int(canvas.vary(0, 0, 0.05) * scene.radius) + 1
        light = cv2.blur(light, (length, 1) if canvas.rng.random() < 0.5 else (1, length))
    levels = 255 * np.clip(light, 1e-4, 1) ** canvas.vary(1, 0.65, 1.3)
    levels += scene.noise * canvas.rng.standard_normal(canvas.shape, dtype=np.float32)
    return np.clip(levels + 0.5, 0, 255).astype(np.uint8)
