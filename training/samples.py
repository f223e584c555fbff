"""Rendered training samples for the `neural` segmenter, and what other networks' samples share."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from irises import varied_pattern
from joblib import Parallel, delayed

from irisfuse.core.values import Array, Contour, turn
from irisfuse.datasets.rendered import Scene
from irisfuse.datasets.rendered.eye import photograph

FRAME = 96
"""Side of the locator's input, in pixels."""
CROP = 128
"""Side of the outliner's input, in pixels."""
CROP_RADIUS = 48
"""The iris radius that the outliner's input is scaled to."""

Sample = tuple[Array, ...]


def frame_sample(seed: int) -> Sample:
    """A whole frame and its iris's (x, y, radius); the radius is 0 if there is none."""
    rng = np.random.default_rng([1, seed])
    side = 2 * FRAME
    radius = float(np.exp(rng.uniform(np.log(11), np.log(90))))
    room = max(side / 2 / radius - 0.8, 0.25)
    offset = rng.uniform(-room, room, 2) * rng.uniform(0.4, 1)
    scene = hard_scene(rng, rng.uniform(0.6, 1) ** 0.5, side)
    scene = replace(scene, radius=radius, offset=tuple(offset), blur=scene.blur * radius / 100)
    kind = rng.choice(["eye", "shut", "elsewhere", "noise"], p=[0.88, 0.03, 0.05, 0.04])
    if kind == "shut":
        scene = replace(scene, upper_lid=0.01 - scene.lower_lid)
    elif kind == "elsewhere":
        away = (side / 2 / radius + 1.2) * rng.choice([-1, 1])
        scene = replace(scene, offset=(offset[0], away) if seed % 2 else (away, offset[1]))
    eye = photograph(varied_pattern(seed), scene)
    image, (x, y) = eye.image, eye.truth.limbus.centre
    if kind == "noise":
        coarse = rng.integers(0, 256, rng.integers(2, side // rng.choice([1, 4, 16]), 2), np.uint8)
        image = cv2.resize(coarse, (side, side), interpolation=int(rng.integers(3)))
    image = cut_edges(rng, image, (x, y), radius * rng.uniform(0.9, 3.5), chance=0.8)
    image, _ = _cover(rng, image, (x, y), radius)
    found = ((x - 0.5) / 2, (y - 0.5) / 2, eye.truth.limbus.radius / 2 * (kind == "eye"))
    return _halved(image), np.array(found, np.float32)


def crop_sample(seed: int) -> Sample:
    """A close-up, its pupil and iris discs at half size, and where the eyeball is in plain view."""
    rng = np.random.default_rng([2, seed])
    radius = 2 * CROP_RADIUS * float(np.exp(rng.normal(0, 0.085)))
    scene = hard_scene(rng, rng.uniform(0.5, 1) ** 0.4, 2 * CROP)
    scene = replace(scene, radius=radius, offset=tuple(rng.normal(0, 0.07, 2)))
    eye = photograph(varied_pattern(seed), scene)
    pupil, limbus, clear = eye.truth.pupil, eye.truth.limbus, np.asarray(eye.truth.mask)
    image = transmitted(rng, _coarsened(rng, eye.image))
    image = cut_edges(rng, image, limbus.centre, radius * rng.uniform(0.7, 1.3), chance=0.2)
    image, covered = _cover(rng, image, limbus.centre, radius)
    clear = clear & ~covered
    discs = np.stack([_soft_disc(pupil, 2.0), _soft_disc(limbus, 3.0)])
    return _halved(image), discs, _halved(clear * np.uint8(255))


def hard_scene(rng: np.random.Generator, difficulty: float, side: int) -> Scene:
    """A random scene, now and then with a dark iris, a sideways look or a nearly shut eye."""
    scene, uniform = Scene.random(rng, difficulty, (side, side)), rng.uniform
    if rng.random() < 0.18:
        scene = replace(scene, pigment=uniform(0.35, 0.92))
    if rng.random() < 0.1:
        scene = replace(scene, gaze=(uniform(-42, 42), uniform(-20, 20)))
    if rng.random() < 0.18:
        lids = {"upper_lid": uniform(-0.1, 0.45), "lower_lid": uniform(0.6, 1.1)}
        scene = replace(scene, **lids, lashes=uniform(0.4, 1), rotation=rng.normal(0, 7))
    return scene


def rendered(make: Callable[[int], Sample], count: int, cache: Path) -> list[Array]:
    """The samples of seeds 0 to `count`, stacked field by field and kept in `cache`."""
    file = cache / f"{make.__name__}-{count}.npz"
    if not file.exists():
        samples = Parallel(n_jobs=-1, batch_size=200)(delayed(make)(seed) for seed in range(count))
        cache.mkdir(parents=True, exist_ok=True)
        np.savez(file, *(np.stack(field) for field in zip(*samples, strict=True)))
    return list(np.load(file).values())


def transmitted(rng: np.random.Generator, image: Array) -> Array:
    """Sometimes gives the image the marks of interlaced video, or of JPEG."""
    if rng.random() < 0.12:
        image = image.copy()
        image[::2] = np.roll(image[::2], rng.integers(-2, 3), axis=1)
    if rng.random() < 0.4:
        packed = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, int(rng.uniform(45, 95))])
        image = np.asarray(cv2.imdecode(packed[1], cv2.IMREAD_GRAYSCALE))
    return image


def _coarsened(rng: np.random.Generator, image: Array) -> Array:
    """Sometimes the image as a camera of far fewer pixels would show it."""
    if rng.random() > 0.15:
        return image
    small = cv2.resize(
        image, (int(len(image) / rng.uniform(2, 5)),) * 2, None, 0, 0, cv2.INTER_AREA
    )
    return cv2.resize(small, image.shape)


def _halved(image: Array) -> Array:
    return cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def _soft_disc(contour: Contour, width: float) -> Array:
    """The logistic function of the distance inside `contour`, so that logits interpolate well."""
    grid = np.arange(CROP // 2) * 4 + 1.5
    x, y = grid - contour.centre[0], grid[:, None] - contour.centre[1]
    radii = np.hypot(*(contour.points - contour.centre).T)
    edge = np.interp(np.arctan2(y, x), turn(len(radii)), radii, period=2 * np.pi)
    disc: Array = np.rint(127.5 * (1 + np.tanh((edge - np.hypot(x, y)) / (2 * width))))
    return disc.astype(np.uint8)


def _cover(
    rng: np.random.Generator, image: Array, centre: tuple[float, float], radius: float
) -> tuple[Array, Array]:
    """Sometimes hides up to half of the iris behind something flat. Returns where, too."""
    if rng.random() > 0.07:
        return image, np.zeros(image.shape, bool)
    angle = rng.integers(4) * np.pi / 2 if rng.random() < 0.6 else rng.uniform(0, 2 * np.pi)
    y, x = np.indices(image.shape)
    beyond = (x - centre[0]) * np.cos(angle) + (y - centre[1]) * np.sin(angle)
    covered = beyond > radius * rng.uniform(-0.15, 0.8)
    flat = rng.uniform(0, 255) + rng.choice([0, 2]) * rng.standard_normal(image.shape)
    return np.where(covered, np.clip(flat, 0, 255).astype(np.uint8), image), covered


def cut_edges(
    rng: np.random.Generator, image: Array, keep: tuple[float, float], reach: float, chance: float
) -> Array:
    """Sometimes ends the photograph early: its edge is then smeared outwards, or framed."""
    if rng.random() > chance:
        return image
    side, (x, y) = len(image), keep
    room = np.array([y, side - y, x, side - x]) - reach * rng.uniform(1, (1.2, 1.2, 1.7, 1.7))
    top, bottom, left, right = np.clip(room * (rng.random(4) < 0.7), 0, side * 0.45).astype(int)
    border = cv2.BORDER_REPLICATE if rng.random() < 0.7 else cv2.BORDER_CONSTANT
    inner = image[top : side - bottom, left : side - right]
    value = float(rng.choice([0, 0, 128, 255]))
    return cv2.copyMakeBorder(inner, top, bottom, left, right, border, value=(value,))
