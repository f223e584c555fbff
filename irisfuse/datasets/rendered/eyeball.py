"""Draws the eyeball: the sclera, the iris and the pupil."""

from dataclasses import dataclass

import cv2
import numpy as np

from irisfuse.core.values import CONTOUR_POINTS, Array, Contour, turn
from irisfuse.datasets.rendered.canvas import Canvas, mix, ramp, ridge
from irisfuse.datasets.rendered.pattern import COLUMNS, ROWS


@dataclass(frozen=True)
class Eyeball:
    """An eyeball without lids or lighting: its reflectance, boundaries and the iris's shade."""

    reflectance: Array
    pupil: Contour
    limbus: Contour
    shade: float


def draw_eyeball(canvas: Canvas, iris_pattern: Array) -> Eyeball:
    """Draw an eyeball that fills the frame, with a (ROWS, COLUMNS) pattern on its iris."""
    vary, scene = canvas.vary, canvas.scene
    # An iris that looks aside is foreshortened along the gaze, and its pupil is seen displaced.
    gaze = np.sin(np.radians(scene.gaze))
    to_frame = np.diag([1, vary(0.99, 0.93, 1.03)]) - np.outer(gaze, gaze) / (
        1 + np.sqrt(1 - gaze @ gaze)
    )
    (a, b), (c, d) = np.linalg.inv(to_frame).tolist()
    u, v = a * canvas.u + b * canvas.v, c * canvas.u + d * canvas.v
    centre = np.array([vary(0, -0.09, 0.09), vary(0, -0.08, 0.06)]) + 0.06 * gaze
    centre *= min(1, (0.9 - scene.dilation) / 0.3)

    angles = turn(COLUMNS)
    pupil_radii = scene.dilation * (
        1
        + sum(
            vary(0, 0, depth) * canvas.rng.random() * np.cos(order * angles + vary(0, 0, 63))
            for order, depth in ((2, 0.08), (3, 0.025), (4, 0.012), (7, 0.008))
        )
        * np.ones(COLUMNS)
    )
    rays = np.stack([np.cos(angles), np.sin(angles)], axis=1)
    along = rays @ centre
    limbus_radii = np.sqrt(along**2 + 1 - centre @ centre) - along

    distance, angle = cv2.cartToPolar(u - float(centre[0]), v - float(centre[1]))
    column = angle * (COLUMNS / (2 * np.pi))
    nearest = (column + 0.5).astype(np.int32) % COLUMNS
    past_pupil = distance - pupil_radii.astype(np.float32)[nearest]
    outward = np.clip(past_pupil / (limbus_radii - pupil_radii).astype(np.float32)[nearest], 0, 1)
    past_limbus = cv2.magnitude(u, v) - 1

    # The stroma doesn't stretch evenly as the pupil widens.
    row = (outward + 0.5 * (scene.dilation - 0.38) * outward * (1 - outward)) * (ROWS - 1)
    pattern = cv2.remap(iris_pattern, column, row, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
    shade = vary(0.42, 0.16, 0.72)
    iris = shade * (
        1
        + vary(0.11, 0.015, 0.15) * pattern
        + vary(0, -0.3, 0.3) * (outward - 0.5)
        + vary(0.02, 0, 0.06) * canvas.mottle(0.7)
        - vary(0.05, -0.1, 0.28) * ridge(past_limbus + 0.05, vary(0.1, 0.06, 0.22))
        - vary(0.1, -0.15, 0.35) * ridge(past_pupil, vary(0.03, 0.015, 0.1))
    )
    sclera = min(shade * np.exp(vary(0.45, 0.02, 0.6)) + vary(0.05, 0, 0.16) ** 2 * 8, 1.1)
    white = float(sclera) * (
        1
        + vary(0.01, 0, 0.035) * canvas.mottle(0.25)
        + vary(0.005, 0, 0.025) * canvas.mottle(0.07)
        + vary(0, -0.09, 0.09) * np.clip(u, -2, 2)
        - vary(0.1, -0.05, 0.4) * np.clip(past_limbus, 0, 1.3) ** 2
    )
    # What darkens the iris in visible light leaves the sclera white, and the limbus sharp.
    iris, white = iris * (1 - scene.pigment), white + 0.5 * scene.pigment * (1 - white)
    limbus_width = vary(0.06, 0.025, 0.16) * (1 - 0.6 * scene.pigment)
    reflectance = mix(iris, white, ramp(past_limbus, limbus_width))
    if canvas.sometimes(0.1):  # the rim of a contact lens
        reflectance *= 1 - vary(0, -0.08, 0.15) * ridge(past_limbus - vary(0.2, 0.1, 0.3), 0.02)
    dark = shade * (0.08 + 0.62 * vary(0.2, 0, 1) ** 2.5)
    mirrored = shade * vary(0.01, 0, 0.05) * canvas.mottle(vary(0.2, 0.05, 0.4))
    edge = max(vary(0.01, 0.005, 0.02), 0.7 * canvas.pixel)
    dark = min(dark, 0.9 * shade * (1 - scene.pigment))
    reflectance = mix(dark + mirrored * (1 - scene.pigment), reflectance, ramp(past_pupil, edge))

    def contour(points: Array, middle: Array) -> Contour:
        origin = canvas.to_pixels(to_frame @ middle)
        x, y = (canvas.to_pixels(points @ to_frame.T) - origin).T
        radii = np.interp(turn(CONTOUR_POINTS), np.arctan2(y, x), np.hypot(x, y), period=2 * np.pi)
        return Contour.from_radii(origin[0], origin[1], radii)

    pupil = contour(centre + rays * pupil_radii[:, None], centre)
    return Eyeball(reflectance, pupil, contour(rays, np.zeros(2)), shade)
