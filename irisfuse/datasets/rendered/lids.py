"""The lids and the skin around them."""

from dataclasses import dataclass

import numpy as np

from irisfuse.core.values import Array
from irisfuse.datasets.rendered.canvas import Canvas, mix, ramp, ridge


@dataclass(frozen=True)
class Lids:
    """The edges of both lids: two arcs that meet at the eye's corners, in eye coordinates."""

    middle: float
    half_width: float
    corner: float
    top: float
    bottom: float
    skew: float

    @classmethod
    def of(cls, canvas: Canvas) -> "Lids":
        """Shape the lids as the canvas's scene describes them."""
        scene, vary = canvas.scene, canvas.vary
        top, bottom = -scene.upper_lid, scene.lower_lid
        return cls(
            middle=vary(0, -0.45, 0.45) - scene.gaze[0] / 35,
            half_width=vary(2.2, 1.7, 2.8),
            corner=top + (bottom - top) * vary(0.62, 0.45, 0.92),
            top=top,
            bottom=bottom,
            skew=vary(0, -0.3, 0.3),
        )

    def upper(self, u: Array) -> Array:
        """The vertical position of the upper lid's edge at each horizontal position `u`."""
        return self._arc(u, self.top, self.skew)

    def lower(self, u: Array) -> Array:
        """The vertical position of the lower lid's edge at each horizontal position `u`."""
        return self._arc(u, self.bottom, -self.skew)

    def _arc(self, u: Array, apex: float, skew: float) -> Array:
        along = np.clip((u - self.middle) / self.half_width, -1.6, 1.6)
        arc: Array = self.corner + (apex - self.corner) * (1 - along * along) * (1 + skew * along)
        return arc


def draw_lids(canvas: Canvas, lids: Lids, eyeball: Array, shade: float) -> tuple[Array, Array]:
    """Draw the lids over the eyeball. Return the reflectance, and a mask of the open eye."""
    vary = canvas.vary
    wobble = vary(0.004, 0, 0.015) * canvas.mottle(0.3)
    below_upper = canvas.v - lids.upper(canvas.u) + wobble
    above_lower = lids.lower(canvas.u) - canvas.v + wobble
    span = ramp(lids.half_width - np.abs(canvas.u - lids.middle), vary(0.4, 0.2, 0.7))

    eyeball = eyeball * (1 - vary(0.15, 0, 0.55) * ridge(below_upper, vary(0.2, 0.06, 0.5)))
    eyeball *= 1 - vary(0.05, -0.1, 0.3) * ridge(above_lower, vary(0.04, 0.02, 0.12))

    for side in (-1, 1):
        if canvas.sometimes(0.4):  # the eyeball curves away from the lamp, or the nose shades it
            across = side * canvas.u + vary(0.1, -0.1, 0.4) * (canvas.v - vary(0, -0.7, 0.7)) ** 2
            shadow = ramp(across - vary(1.3, 0.6, 1.8), vary(0.3, 0.1, 0.6))
            eyeball *= 1 - vary(0.3, 0.1, 0.65) * shadow

    tone = vary(0.72, 0.75 * shade + 0.08, min(1.9 * shade + 0.3, 1.25))
    skin = (
        1
        + vary(0.04, 0.02, 0.11) * canvas.mottle(1.3)
        + vary(0.01, 0, 0.04) * canvas.mottle(0.2)
        + vary(0.015, 0, 0.05) * canvas.mottle(0.035)
    )
    relief = np.zeros_like(skin)
    for edge, furthest in ((below_upper, 0.5), (below_upper, 1.0), (above_lower, 0.8)):
        fold = edge * (1 + vary(0, -0.15, 0.15) * canvas.u) + vary(0.4, 0.1, furthest)
        relief += vary(0.1, -0.12, 0.4) * ridge(fold, vary(0.06, 0.015, 0.16))
    relief += vary(0.4, -0.1, 0.95) * ridge(below_upper + 0.04, vary(0.07, 0.03, 0.2))
    margin = vary(0.1, 0.05, 0.2)
    relief -= vary(0.1, -0.12, 0.3) * ridge(above_lower + margin / 2, margin / 2)
    relief += vary(0.05, 0, 0.25) * ridge(above_lower + 1.3 * margin, 0.05)
    skin *= tone * np.maximum(1 - relief * span, 0.05)

    opening = np.minimum(below_upper, above_lower)
    edge_width = max(vary(0.02, 0.008, 0.05), 0.7 * canvas.pixel)
    return mix(skin, eyeball, ramp(opening, edge_width)), opening > 0
