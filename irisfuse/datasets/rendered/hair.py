"""Lashes, brows and stray hair."""

import numpy as np

from irisfuse.core.values import Array
from irisfuse.datasets.rendered.canvas import Canvas
from irisfuse.datasets.rendered.lids import Lids

_ALONG = np.linspace(0, 1, 7)[:, None]


def draw_hair(canvas: Canvas, lids: Lids) -> Array:
    """Draw lashes, brows and stray hair, as an opacity from 0 to 1 for each pixel."""
    rng, vary, amount = canvas.rng, canvas.vary, canvas.scene.lashes

    def row(count: float) -> tuple[Array, Array]:
        along = rng.uniform(-0.92, 0.92, int(count))
        return along, lids.middle + along * lids.half_width

    def scatter(like: Array, sigma: float) -> Array:
        return rng.normal(0, sigma, len(like))

    # Upper lashes leave the lid towards the camera, then droop over the eye or curl up.
    along, u = row(amount * vary(170, 70, 280))
    length = (0.3 + 0.5 * amount) * vary(0.9, 0.5, 1.4) * rng.uniform(0.35, 1.15, len(u))
    droop, curl = vary(-0.3, -0.8, 1.9), vary(0.5, 0, 1)
    fan = along * vary(0.8, 0.2, 1.5) + vary(0, -0.6, 0.6) + scatter(u, vary(0.15, 0.05, 0.3))
    roots = np.stack([u, lids.upper(u) - rng.uniform(0, vary(0.08, 0.03, 0.16), len(u))], 1)
    tips = np.stack([fan, min(droop, 1) + scatter(u, 0.2)], 1) * length[:, None]
    clump = vary(0.15, 0.08, 0.3)
    reach = u + tips[:, 0]
    tips[:, 0] += vary(0.3, 0, 0.9) * (np.round(reach / clump) * clump - reach)
    bend = np.stack([-0.25 * fan, np.full_like(u, 0.6 * curl)], 1) * length[:, None]
    lashes = [_curves(roots, tips, bend)]

    along, u = row(amount * vary(40, 0, 90))
    length = vary(0.2, 0.1, 0.45) * rng.uniform(0.4, 1.1, len(u))
    roots = np.stack([u, lids.lower(u) + vary(0.12, 0.04, 0.22) + scatter(u, 0.025)], 1)
    tips = np.stack([along + scatter(u, 0.35), 0.8 + scatter(u, 0.3)], 1) * length[:, None]
    lashes.append(_curves(roots, tips, -0.3 * np.abs(tips)))

    curves, width = np.concatenate(lashes), vary(0.012, 0.007, 0.02)
    softness = vary(0.006, 0.002, 0.018)
    clear = 1 - vary(0.6, 0.3, 0.85) * canvas.strokes(curves, width, softness)
    clear *= 1 - vary(0.6, 0.3, 0.9) * canvas.strokes(curves[::2, :5], 1.8 * width, softness)

    along, u = row(vary(150, 0, 600))
    height = lids.top - vary(1.7, 0.9, 2.4) + 0.6 * along**2 + scatter(u, vary(0.15, 0.1, 0.3))
    tips = np.stack([vary(0.5, -0.7, 0.7) + scatter(u, 0.12), scatter(u, 0.12) - 0.15], 1)
    others = [_curves(np.stack([1.3 * u, height], 1), tips, -0.2 * np.abs(tips))]
    if canvas.sometimes(0.15):
        u = rng.uniform(-3, 3) + rng.normal(0, 0.7, int(1 + 40 * rng.random() ** 4))
        tips = np.stack([vary(0, -2, 2) + scatter(u, 0.4), 3.5 + scatter(u, 1)], 1)
        roots = np.stack([u, np.full_like(u, -4)], 1)
        others.append(_curves(roots, tips, rng.normal(0, 0.4, tips.shape)))
    clear *= 1 - vary(0.6, 0.3, 0.9) * canvas.strokes(np.concatenate(others), 0.018, 0.01)
    return 1 - clear


def _curves(roots: Array, tips: Array, bend: Array) -> Array:
    """Make a curve for each hair, as (count, points, 2) coordinates.

    Each is a parabola from its root to root + tip, pushed aside by `bend`.
    """
    curves: Array = (
        roots[:, None] + _ALONG * tips[:, None] + 2 * _ALONG * (1 - _ALONG) * bend[:, None]
    )
    return curves
