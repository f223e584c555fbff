"""Rendered eyes as the encoder meets them: segmented, unwrapped, and several of each iris."""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import samples
import torch
from irises import varied_pattern
from torch import Tensor
from torch.nn import functional

import irisfuse
from irisfuse.core.imaging.sheet import NEUTRAL
from irisfuse.core.values import Array
from irisfuse.datasets.rendered import Scene
from irisfuse.datasets.rendered.eye import photograph
from irisfuse.plugins.encoders.learned import COLUMNS, ROWS, network_input

CAPTURES = 3
"""Of each iris."""


def captures(seed: int) -> samples.Sample:
    """(CAPTURES, 2, ROWS, COLUMNS): one iris before one camera, each time turned upright."""
    rng, pattern = np.random.default_rng([5, seed]), varied_pattern(seed)
    radius = float(np.exp(rng.uniform(np.log(42), np.log(105))))
    pattern, found = pattern * rng.uniform(0.4, 1), []
    while len(found) < CAPTURES:
        scene = Scene.random(rng, rng.uniform(0.55, 1), (int(3.1 * radius), int(2.7 * radius)))
        scene = replace(
            scene,
            radius=radius * rng.uniform(0.9, 1.1),
            offset=(0, 0),
            rotation=rng.normal(0, 5),
            blur=scene.blur * radius / 110,
            noise=scene.noise * rng.uniform(0.2, 0.8),
            lashes=max(scene.lashes, rng.uniform(0, 1)),
        )
        if (texture := _unwrapped(rng, pattern, scene)) is not None:
            found.append(texture)
        elif rng.random() < 0.3:  # some irises are too faint for any camera
            pattern = pattern * 1.2
    return (np.array(found, np.float16),)


def _unwrapped(rng: np.random.Generator, pattern: Array, scene: Scene) -> Array | None:
    eye = photograph(_dilated(rng, pattern), scene)
    try:
        found = _pipeline().capture(samples.transmitted(rng, eye.image))
    except irisfuse.UnusableImageError:
        return None
    if abs(found.segmentation.pupil.radius - eye.truth.pupil.radius) > 0.1 * scene.radius:
        return None
    upright = -round(scene.rotation / 360 * found.texture.pixels.shape[1])
    return network_input(found.texture.turned(upright))[0]


def _dilated(rng: np.random.Generator, pattern: Array) -> Array:
    """A real iris doesn't stretch as a rubber sheet does: its parts shift a little, unevenly."""
    rows, columns = np.indices(pattern.shape, np.float32)
    for axis, reach in ((rows, 0.9), (columns, 0.7)):
        coarse = rng.normal(0, reach * rng.random(), (4, 16)).astype(np.float32)
        axis += cv2.resize(coarse, pattern.shape[::-1], interpolation=cv2.INTER_CUBIC)
    rows = rows.clip(0, len(pattern) - 1)
    return cv2.remap(pattern, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)


@cache
def _pipeline() -> irisfuse.Pipeline:
    return irisfuse.Pipeline.of(irisfuse.Recipe(encoders=["masek"]))


def disturbed(pairs: Tensor) -> Tensor:
    """Makes a (2, batch, 2, ROWS, COLUMNS) batch of pairs into new irises, slightly misaligned."""
    count = pairs.shape[1]
    pairs = torch.where(torch.rand(count, 1, 1, 1) < 0.5, pairs.flip(-1), pairs)
    pixels, mask = pairs.split(1, dim=2)
    # More pattern, the same in both, so that no iris can be learned by heart.
    more = _field(count, 12, 64) + _field(count, 16, 128) * torch.rand(count, 1, 1, 1)
    size = pixels.abs().mean((0, 3, 4))[..., None, None]
    pixels = pixels + more * mask * size * torch.rand(count, 1, 1, 1) * 0.6
    images = torch.cat([pixels, mask], dim=2).flatten(0, 1)

    def reach(most: float) -> Tensor:
        return most * torch.rand(2 * count, 1, 1, 1)

    across = reach(1.4) - 0.7 + reach(0.7) * _field(2 * count, 2, 6)
    down = reach(1.3) * _field(2 * count, 3, 5)
    x = (torch.arange(COLUMNS) + 0.5 + across) * (2 / COLUMNS) - 1
    y = (torch.arange(ROWS)[:, None] + 0.5 + down) * (2 / ROWS) - 1
    grid = torch.cat([x, y], dim=1).permute(0, 2, 3, 1)
    pixels, mask = functional.grid_sample(images, grid, "bicubic", "border", False).split(1, dim=1)
    mask = mask.clamp(0, 1)
    noise = _field(2 * count, ROWS, COLUMNS // 2) * reach(1) ** 2 * (2 / NEUTRAL)
    return torch.cat([(pixels + noise * mask) * (reach(1) - 0.5).exp(), mask], dim=1)


def _field(count: int, rows: int, columns: int) -> Tensor:
    coarse = torch.randn(count, 1, rows, columns)
    return functional.interpolate(coarse, (ROWS, COLUMNS), mode="bilinear")
