"""Random square textures, to be laid over rendered eyes as lenses, reflections and flaws.

No family copies a real product or fault. They are many and mixed, so that a network has to learn
what an iris is not, and can't get by on a list of patterns.
"""

import string

import cv2
import numpy as np
from irises import varied_pattern

from irisfuse.core.values import Array

SIDE = 192
"""Of a motif, in pixels. The iris under it has a radius of about a quarter of that."""

_DRAWN = 2 * SIDE
_Y, _X = np.indices((_DRAWN, _DRAWN), np.float32) - (_DRAWN - 1) / 2
_RADIUS, _ANGLE = cv2.cartToPolar(_X, _Y)

Random = np.random.Generator


def motif(seed: int) -> tuple[Array, Array]:
    """A (SIDE, SIDE) uint8 texture, and whether it is built around its centre, as a lens may be."""
    rng = np.random.default_rng([3, seed])
    family = rng.choice(len(_FAMILIES), p=_CHANCES)
    drawn = _unit(_FAMILIES[family](rng))
    if rng.random() < 0.15:
        drawn = drawn * _unit(_FAMILIES[rng.integers(4)](rng))
    elif rng.random() < 0.1:
        drawn = drawn + rng.uniform(0.3, 1) * _unit(_FAMILIES[rng.integers(4)](rng))
    drawn = cv2.GaussianBlur(drawn, (0, 0), 0.3 + 3.5 * rng.random() ** 3)
    small = cv2.resize(drawn, (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    return np.rint(255 * _unit(small)).astype(np.uint8), np.array(_FAMILIES[family] is _radial)


def _unit(field: Array) -> Array:
    field = field.astype(np.float32)
    return np.asarray((field - field.min()) / (np.ptp(field) + 1e-6))


def _between(rng: Random, low: float, high: float) -> float:
    """A size that is as likely to be small as large."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _smooth(rng: Random, across: float, down: float | None = None) -> Array:
    field = rng.standard_normal((_DRAWN, _DRAWN), dtype=np.float32)
    field = cv2.GaussianBlur(field, (0, 0), across, sigmaY=down or across)
    return np.asarray(field / field.std())


def _inked(rng: Random, field: Array) -> Array:
    """Leaves a smooth field as it is, or makes it into blots or veins."""
    style = rng.integers(5)
    if style < 2:
        return field
    cut = np.abs(field) - rng.uniform(0.2, 0.8) if style == 2 else field - rng.normal(0, 0.6)
    return np.asarray(np.tanh(_between(rng, 1, 8) * cut))


def _noise(rng: Random) -> Array:
    size = _between(rng, 0.7, 9)
    field = _smooth(rng, size, size * (1 if rng.random() < 0.7 else _between(rng, 0.3, 5)))
    if rng.random() < 0.2:  # ridges, as of a fingerprint
        field = _smooth(rng, size) * 0.3 + np.sin(_smooth(rng, 20) * 20 / size + _X / size)
    return _inked(rng, field)


def _periodic(rng: Random) -> Array:
    period, bend = _between(rng, 6, 60), rng.choice([0, 0, rng.uniform(0, 6)])
    x, y = _X + bend * _smooth(rng, 16), _Y
    if rng.random() < 0.15:  # rings around some point
        x = np.hypot(x - rng.normal(0, 90), y - rng.normal(0, 90))
    count = int(rng.choice([1, 2, 2, 3]))
    periods = (
        period * np.where(rng.random() < 0.7, 1, rng.uniform(0.6, 1.6, count)) * np.ones(count)
    )
    waves = [
        np.cos((x * np.cos(angle) + y * np.sin(angle)) * (2 * np.pi / own))
        for angle, own in zip(np.arange(count) * np.pi / count, periods, strict=True)
    ]
    field = (np.max, np.mean, np.prod)[rng.integers(3)](waves, axis=0)
    if rng.random() < 0.3:  # a halftone print of something coarser
        field = field + rng.uniform(0.2, 0.8) * _smooth(rng, _between(rng, 3, 12))
    return np.asarray(np.tanh(_between(rng, 0.5, 12) * (field - rng.uniform(-0.5, 0.9))))


def _scattered(rng: Random) -> Array:
    """Lines, curves, dots, rings, boxes or letters."""
    layer, shape = np.zeros((_DRAWN, _DRAWN), np.uint8), rng.integers(7)
    size, width = _between(rng, 1.5, 18), int(_between(rng, 1, 5))
    count = _between(rng, 8, 150) if shape < 2 else _between(rng, 0.03, 0.8) * (110 / size) ** 2
    evenly = rng.random() < 0.6
    for _ in range(int(count) + 4):
        ink = (255 if evenly else int(rng.integers(60, 256)),)
        at, own = rng.integers(_DRAWN, size=2), max(round(size * rng.uniform(0.6, 1.4)), 1)
        if shape == 0:
            cv2.line(layer, at, (at + rng.normal(0, 14 * size, 2)).astype(int), ink, width, 16)
        elif shape == 1:
            axes, start = rng.integers(10, 200, 2), rng.uniform(0, 360)
            cv2.ellipse(layer, at, axes, start, 0, rng.uniform(30, 200), ink, width, 16)
        elif shape in (2, 3, 4):
            cv2.circle(layer, at, own, ink, width if shape == 4 else -1, 16)
        elif shape == 5:
            cv2.rectangle(layer, at, at + rng.integers(1, 3 * own + 1, 2), ink, -1)
        else:
            letters = "".join(rng.choice([*string.ascii_letters, *string.digits], 4))
            cv2.putText(layer, letters, at - 20, 0, 0.3 + size / 10, ink, width, 16)
    return layer


def _cells(rng: Random) -> Array:
    """Rows, columns, blocks or irregular tiles, each with a level of its own."""
    if rng.random() < 0.3:
        seeds = (rng.random((_DRAWN, _DRAWN)) > _between(rng, 6, 35) ** -2).astype(np.uint8)
        distance, tile = cv2.distanceTransformWithLabels(seeds, cv2.DIST_L2, 3)
        return distance if rng.random() < 0.5 else rng.random(tile.max() + 1)[tile]
    count = int(_DRAWN / _between(rng, 1.5, 22))
    shape = [(1, count), (count, 1), (count, count), (count, count // 3)][rng.integers(4)]
    levels = rng.standard_normal(shape)
    if rng.random() < 0.3:
        levels = levels + rng.standard_normal(shape[::-1])[:1, :1] * rng.normal(size=(count, 1))
    return _inked(rng, cv2.resize(levels, (_DRAWN, _DRAWN), interpolation=cv2.INTER_NEAREST))


def _radial(rng: Random) -> Array:
    """Spokes, petals, spirals, streaks, or a print of some other iris."""
    style = rng.integers(5)
    angle = _ANGLE + rng.choice([0, 0, rng.normal(0, 0.01)]) * _RADIUS
    if style < 2:
        field = np.cos(angle * int(_between(rng, 8, 70)) + rng.choice([0, 1.5]) * _smooth(rng, 9))
        if style == 1:
            field = field * np.cos(_RADIUS * (2 * np.pi / _between(rng, 8, 60)))
        return _inked(rng, field)
    if style == 2:
        polar, row = varied_pattern(int(rng.integers(2**31))), (_RADIUS - 55) * (36 / 50)
    else:
        polar, row = _smooth(rng, _between(rng, 0.7, 4), _between(rng, 3, 60)), _RADIUS
    column = (angle % (2 * np.pi) * (polar.shape[1] / (2 * np.pi))).astype(np.float32)
    field = cv2.remap(polar, column, row, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
    if rng.random() < 0.3:
        field = field + rng.uniform(0.5, 2) * _unit(_periodic(rng))
    return _inked(rng, field)


_FAMILIES = (_noise, _periodic, _scattered, _cells, _radial)
_CHANCES = (0.28, 0.17, 0.25, 0.1, 0.2)
