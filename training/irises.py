"""Iris patterns for training, more varied than those of the package's renderer."""

import cv2
import numpy as np

from irisfuse.core.values import Array
from irisfuse.datasets.rendered.canvas import ramp, ridge
from irisfuse.datasets.rendered.pattern import COLUMNS, ROWS, iris_pattern

_OUTWARD = np.linspace(0, 1, ROWS, dtype=np.float32)[:, None]
_FINE = 2  # spots are drawn at this many times the pattern's size


def varied_pattern(identity: int) -> Array:
    """A (ROWS, COLUMNS) pattern: a brown iris with a blank rim, a fibrous blue one, or between."""
    rng = np.random.default_rng([identity, 0x7A21])
    if rng.random() < 0.2:
        return iris_pattern(identity)
    uniform = rng.uniform
    collarette = _OUTWARD - uniform(0.15, 0.5) - uniform(0.02, 0.07) * _grain(rng, 14, 0.1)
    inner = 1 - ramp(collarette - uniform(0, 0.3), uniform(0.1, 0.4))
    rim = np.exp(uniform(np.log(0.12), 0))
    stroma = (
        uniform(0.1, 0.6) * _grain(rng, uniform(6, 16), uniform(1.5, 4))
        + uniform(0.3, 1) * _grain(rng, uniform(20, 60), uniform(2, 9))
        + uniform(0.2, 1.1) * _wavy(rng, _grain(rng, uniform(60, 130), uniform(1, 6)))
    )
    if rng.random() < 0.4:  # a web of bright fibres
        stroma -= uniform(0.5, 2) * np.abs(_grain(rng, uniform(20, 50), uniform(2, 6)))
    pattern = (stroma - stroma.mean()) * (rim + (1 - rim) * inner)

    crypts = _spots(rng, int(uniform(0, 10) ** 2), uniform(0.15, 0.5), uniform(0.05, 0.25), 2.2)
    edges = cv2.GaussianBlur(crypts, (0, 0), 2)
    pattern += uniform(0.8, 4) * (uniform(0, 1.1) * edges - crypts)
    if rng.random() < 0.3:  # freckles, anywhere
        pattern -= uniform(0.5, 3) * _spots(rng, int(rng.integers(1, 9)), 0.6, 0.25, 1, blur=1.5)
    if rng.random() < 0.15:  # pale nodules near the rim
        count = int(rng.integers(5, 60))
        pattern += uniform(0.5, 3) * _spots(rng, count, 0.7, uniform(0.05, 0.2), 1.5, blur=1.5)
    furrows = ramp(_grain(rng, uniform(3, 9), uniform(10, 20)) - 1.2, 0.6)
    pattern += uniform(-1.5, 0.7) * rim**0.5 * furrows * ramp(_OUTWARD - 0.6, 0.15)
    pattern += uniform(-1, 1.5) * ramp(collarette, 0.06) + uniform(0, 1) * ridge(collarette, 0.06)
    return np.asarray((pattern - pattern.mean()) * uniform(0.7, 1.3) / pattern.std(), np.float32)


def _grain(rng: np.random.Generator, around: float, across: float) -> Array:
    """Noise of unit variance that closes on itself, with about these numbers of cycles."""
    spectrum = np.fft.rfft2(rng.standard_normal((ROWS, COLUMNS), dtype=np.float32))
    spectrum *= ridge(np.arange(COLUMNS // 2 + 1), around)
    spectrum *= ridge(np.fft.fftfreq(ROWS, 1 / ROWS), across)[:, None]
    field = np.fft.irfft2(spectrum, (ROWS, COLUMNS)).astype(np.float32)
    return np.asarray(field / field.std())


def _wavy(rng: np.random.Generator, fibres: Array) -> Array:
    """Bends radial fibres from side to side."""
    rows, columns = np.indices(fibres.shape, np.float32)
    columns += rng.uniform(0, 1.5) * _grain(rng, 15, 4)
    return cv2.remap(fibres, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)


def _spots(
    rng: np.random.Generator,
    count: int,
    middle: float,
    spread: float,
    longest: float,
    blur: float = 0.6,
) -> Array:
    """Ovals that lie about `middle` of the way out, stretched outwards by up to `longest`."""
    layer, size = np.zeros((_FINE * ROWS, _FINE * COLUMNS), np.float32), rng.uniform(1.5, 5)
    for _ in range(count):
        centre = rng.uniform(0, _FINE * COLUMNS), rng.normal(middle, spread) * _FINE * ROWS
        width = _FINE * size * np.exp(rng.normal(0, 0.4))
        oval = centre, (width, width * rng.uniform(1, longest)), rng.normal(0, 12)
        cv2.ellipse(layer, oval, (rng.uniform(0.4, 1),), -1)
    layer = cv2.resize(layer, (COLUMNS, ROWS), interpolation=cv2.INTER_AREA)
    return cv2.GaussianBlur(layer, (0, 0), blur)
