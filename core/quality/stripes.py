"""Straight stripes, from flicker or interference: they make strangers' irises agree."""

import cv2
import numpy as np

from irisfuse.core.imaging.sheet import ring_mean, sheet_grid
from irisfuse.core.quality.survey import Survey, surveyed
from irisfuse.core.values import Array, Contour, Texture

_PLANE, _PLANE_RADIUS = 128, 40
_SUSPECT, _CLEAN = 0.24, 0.17
_MOST_WAVES = 8
_WAVES = np.hypot(np.arange(_PLANE // 2)[:, None], np.fft.fftfreq(_PLANE, 1 / _PLANE)) >= 3
"""A longer wave is lighting, and a fit of it has no bounds."""


def destriped(survey: Survey, texture: Texture) -> tuple[Texture, float]:
    """The texture less the straight waves that stand out of it, and how far the next one does.

    A wave's prominence is its power over the norm of all waves' powers. Irises give about 0.15,
    whatever their sharpness, and pure stripes about 0.6.
    """
    weight, limbus = survey.weight, survey.segmentation.limbus
    support = ring_mean(weight, (13, 13)) + 1e-4

    def contrast(small: Array) -> Array:
        """What is left without the lighting and the rings."""
        local = (small - ring_mean(small * weight, (13, 13)) / support) * weight
        return np.asarray(local - ring_mean(local, (33, 1)) * weight).ravel()

    x, y = (axis.astype(np.int32) & (_PLANE - 1) for axis in _on_plane(limbus, survey.x, survey.y))
    cells = (y * _PLANE + x).ravel()
    pixels, values, removed = texture.pixels, contrast(survey.pixels), 0
    while True:
        limit = 2 * np.abs(values).sum() / weight.sum()
        tame = values.clip(-limit, limit)  # or a lid's straight edge would pass for a wave
        plane = np.bincount(cells, tame, _PLANE**2).astype(np.float32).reshape(_PLANE, _PLANE)
        spectrum = cv2.dft(plane, flags=cv2.DFT_COMPLEX_OUTPUT).view(np.complex64)
        power = (np.abs(spectrum[: _PLANE // 2, :, 0]) * _WAVES).ravel() ** 2
        prominence = float(power.max() / (np.linalg.norm(power) + 1e-9))
        if prominence < (_CLEAN if removed else _SUSPECT) or removed == _MOST_WAVES:
            return Texture(pixels, texture.mask), prominence
        down, across = _frequency(plane, *divmod(int(power.argmax()), _PLANE))
        x, y = _on_plane(limbus, *sheet_grid(survey.segmentation, *pixels.shape))
        waves = np.stack([wave(across * x + down * y) for wave in (np.cos, np.sin)])
        seen = np.stack([contrast(surveyed(wave)) for wave in waves], axis=1)
        fit = np.linalg.lstsq(seen, tame)[0]
        pixels, values = pixels - np.tensordot(fit, waves, 1), values - seen @ fit
        removed += 1


def _on_plane(limbus: Contour, x: Array, y: Array) -> tuple[Array, Array]:
    """Image points on a square plane with the iris in its middle."""
    scale, (left, top) = _PLANE_RADIUS / limbus.radius, limbus.centre
    return x * scale + (_PLANE / 2 - left * scale), y * scale + (_PLANE / 2 - top * scale)


def _frequency(plane: Array, row: int, column: int) -> tuple[float, float]:
    """The peak near that bin of the plane's spectrum, in radians a pixel: down and across."""
    signed = (column + _PLANE // 2) % _PLANE - _PLANE // 2
    down, across = (
        (at + np.linspace(-0.7, 0.7, 29)) * (2 * np.pi / _PLANE) for at in (row, signed)
    )
    left, right = (np.exp(-1j * np.outer(axis, np.arange(_PLANE))) for axis in (down, across))
    best_down, best_across = divmod(int(np.abs(left @ plane @ right.T).argmax()), len(across))
    return float(down[best_down]), float(across[best_across])
