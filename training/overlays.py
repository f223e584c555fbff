"""Rendered close-ups with foreign patterns laid over them, and how much detail is foreign."""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import samples
import torch
from irises import varied_pattern
from torch import Tensor
from torch.nn import functional

from irisfuse.core.imaging.window import Window
from irisfuse.core.quality.foreign import VIEW, VIEW_RADIUS
from irisfuse.core.values import Array, Contour
from irisfuse.datasets.rendered import Scene
from irisfuse.datasets.rendered.eye import photograph

LENS, REFLECTION, CAMERA, BESIDE, NOTHING = range(5)
"""The first three are in the order of `SOURCES`. A pattern beside the iris does it no harm."""
_CHANCES = torch.tensor([0.2, 0.14, 0.26, 0.15, 0.25])
_SKIN, _PUPIL, _IRIS, _SCLERA = range(4)


def close_up(seed: int) -> samples.Sample:
    """A clean eye as the network sees it, and what each of its pixels shows."""
    rng = np.random.default_rng([4, seed])
    radius = float(np.exp(rng.uniform(np.log(38), np.log(115))))
    scene = Scene.random(rng, rng.uniform(0.3, 1) ** 0.5, (int(2.9 * radius),) * 2)
    scene = replace(
        scene,
        radius=radius,
        offset=(0, 0),
        blur=scene.blur * min(radius / 110, 1) * rng.uniform(0.5, 1),
        noise=scene.noise * rng.uniform(0.2, 1),
    )
    eye = photograph(varied_pattern(seed), scene)
    image = samples.transmitted(rng, eye.image)
    image = samples.cut_edges(rng, image, eye.truth.limbus.centre, radius * 0.95, chance=0.2)
    parts = np.full(image.shape, _SCLERA, np.uint8)
    parts[_inside(eye.truth.limbus, image)], parts[_inside(eye.truth.pupil, image)] = _IRIS, _PUPIL
    parts[~np.asarray(eye.truth.mask)] = _SKIN
    centre = eye.truth.limbus.centre + rng.normal(0, 0.02 * radius, 2)
    scale = eye.truth.limbus.radius * np.exp(rng.normal(0, 0.035)) / VIEW_RADIUS
    window = Window(*centre, scale, VIEW)
    shares = [window.view((parts == part) * np.uint8(255))[0, 0] for part in range(4)]
    return window.view(image)[0, 0].astype(np.uint8), np.argmax(shares, axis=0).astype(np.uint8)


def _inside(contour: Contour, like: Array) -> Array:
    points = np.rint(16 * contour.points).astype(np.int32)
    return cv2.fillPoly(np.zeros_like(like), [points], (1,), shift=4).view(bool)


def overlaid(
    eyes: Tensor, parts: Tensor, motifs: Tensor, radial: Tensor
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Lays one motif over each eye of a batch.

    Returns the images; at a quarter of their size, the share of the detail along the circle that
    comes from the motif, and the share of each cell that is iris; and each motif's source.
    """
    count, parts = len(eyes), parts[:, None]

    def each(low: float, high: float) -> Tensor:
        return low + (high - low) * torch.rand(count, 1, 1, 1)

    def chance(share: float) -> Tensor:
        return each(0, 1) < share

    def patch(cells: int) -> Tensor:
        spread = _gaussian(0.5 * VIEW / cells, cells).T * (VIEW / cells)
        return spread @ torch.randn(count, 1, cells, cells) @ spread.T * 1.5

    axis = (torch.arange(VIEW) - (VIEW - 1) / 2) / VIEW_RADIUS
    x, y = axis, axis[:, None]
    source = torch.multinomial(_CHANCES.to(eyes.device), count, replacement=True).view(-1, 1, 1, 1)
    source = torch.where(radial.view_as(source) & (source < BESIDE) & chance(0.85), LENS, source)
    iris = (parts == _IRIS).float()
    eye = (eyes[:, None] / 255 + 1e-3) ** each(-0.3, 0.3).exp() * each(-0.9, 0.35).exp()
    eye = (eye * (1 + each(0, 0.08) * patch(5))).clamp(max=1)
    eye = eye + each(-1, 0.5) * chance(0.5) * (eye - _blurred(eye, 1.0))
    level = _mean(eye, iris)

    # Where the motif lies.
    away = torch.hypot(x - each(-0.04, 0.04), y - each(-0.04, 0.04))
    away = away + chance(0.3) * each(0, 0.06) * patch(14)
    ring = torch.sigmoid((away - each(0.42, 0.85)) / (0.004 + 0.06 * each(0, 1) ** 2))
    ring = ring * torch.sigmoid((each(0.93, 1.12) - away) / 0.01) * (parts >= _IRIS)
    box = torch.maximum(
        (x - each(-0.5, 0.5)).abs() - each(0.3, 1.3), (y - each(-0.5, 0.6)).abs() - each(0.2, 1.1)
    )
    region = torch.sigmoid(torch.where(chance(0.6), -box, 0.4 * patch(4) + 0.1) / each(0.005, 0.08))
    cornea = torch.where(chance(0.5), (away < 1) * (parts != _SKIN), True)
    beside = torch.where(chance(0.4), parts == _PUPIL, (parts != _PUPIL) * (away > 1.12))
    support = (
        (source == LENS) * ring
        + (source == REFLECTION) * torch.where(chance(0.8), region, away < 1) * cornea
        + (source == CAMERA) * torch.where(chance(0.85), 1, region)
        + (source == BESIDE) * beside * torch.where(chance(0.5), parts <= _PUPIL, True)
    )

    # How it mixes with the eye: as ink that covers it, as added light, or as a change of gain.
    ink = _placed(motifs, centred=radial.view_as(source) & (source == LENS))
    ink = torch.where(chance(0.4) & (source != REFLECTION), -ink, ink)
    ink = ink - torch.where(chance(0.5) & (source != REFLECTION), _mean(ink, support), 0)
    strength = each(-5.5, -2.2).exp() / (
        _mean(_detail(ink, torch.ones(1, 1, VIEW, VIEW)), support[..., ::2, ::2]).sqrt() + 1e-3
    )
    ink = ink * torch.minimum(strength, 1.5 / (ink.abs().amax((2, 3), keepdim=True) + 1e-3))
    cover = support * (source == LENS) * each(-0.2, 1.1).clamp(0, 1)
    plain = eye + cover * (level * (1 + chance(0.5) * each(-0.4, 0.4)) - eye)
    gain = torch.where(chance(0.4) & (source != REFLECTION), plain, level)
    softness, grain = chance(0.4) * each(0, 1), 0.008 * each(0, 1) ** 2 * torch.randn_like(eye)
    plain, marked = (
        (image + softness * (_blurred(image, 0.8) - image) + grain).clamp(0, 1)
        for image in (plain, plain + support * gain * ink)
    )

    # The pupil's edge and the lids' are no part of the iris's own detail.
    inner = (_blurred(iris, 0.9) > 0.9).float()
    own, foreign = _blurred(_detail(torch.stack([plain, marked - plain]), inner), 1.5, VIEW // 4)
    share = foreign / (own + foreign + 1e-9)
    return (255 * marked).round(), share, functional.avg_pool2d(inner, 4), source.flatten()


def _placed(motifs: Tensor, centred: Tensor) -> Tensor:
    """The motifs from 0 to 1 at the eyes' size: scaled, moved, and upright or turned."""
    count, free = len(motifs), ~centred.flatten()
    angle = torch.rand(count) * (2 * torch.pi) * (torch.rand(count) < 0.6)
    scale = VIEW / motifs.shape[-1] * (1 + (torch.rand(count) - 0.5) * (0.1 + 0.6 * free))
    dx, dy = (torch.rand(2, count) - 0.5) * (0.02 + 0.3 * free)
    cos, sin = scale * angle.cos(), scale * angle.sin()
    matrix = torch.stack([cos, -sin, dx, sin, cos, dy], dim=1).view(count, 2, 3)
    grid = functional.affine_grid(matrix, [count, 1, VIEW, VIEW], align_corners=False)
    return functional.grid_sample(motifs[:, None] / 255, grid, "bilinear", "reflection", False)


def _detail(images: Tensor, within: Tensor) -> Tensor:
    """At half size, the power of the changes along circles at the wavelengths of iris codes."""
    half, shown = VIEW // 2, images * within
    fine, coarse = (
        _blurred(shown, sigma, half) / (_blurred(within, sigma, half) + 1e-6) for sigma in (0.8, 3)
    )
    down, across = torch.gradient(fine - coarse, dim=(-2, -1))
    x = torch.arange(half) - (half - 1) / 2
    y = x[:, None]
    return within[..., ::2, ::2] * (x * down - y * across) ** 2 / (x * x + y * y)


def _blurred(images: Tensor, sigma: float, size: int = VIEW) -> Tensor:
    kernel = _gaussian(sigma, size, images.shape[-1])
    return (images @ kernel.T).mT.matmul(kernel.T).mT


@cache
def _gaussian(sigma: float, size: int, given: int = VIEW) -> Tensor:
    """The (size, given) matrix that blurs a line of pixels and samples it at `size` points."""
    points = (torch.arange(size) + 0.5) * (given / size) - 0.5
    kernel = torch.exp(-0.5 * ((torch.arange(given) - points[:, None]) / sigma) ** 2)
    return kernel / kernel.sum(1, keepdim=True) * (kernel > 1e-5)


def _mean(values: Tensor, weights: Tensor) -> Tensor:
    total = weights.sum((2, 3), keepdim=True)
    return (values * weights).sum((2, 3), keepdim=True) / (total + 1e-3)
