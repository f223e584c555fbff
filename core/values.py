"""What the stages hand to each other."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Literal, Self, get_args

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.floating[Any]]
Bools = NDArray[np.bool_]
Grey = NDArray[np.uint8]
"""An 8-bit grey image, (height, width)."""

Unit = Literal["left", "right"]
UNITS: tuple[Unit, ...] = get_args(Unit)

CONTOUR_POINTS = 128


def turn(count: int) -> Floats:
    """`count` equal steps of a full turn, in radians: from +x towards +y, clockwise on screen."""
    return np.arange(count) * (2 * np.pi / count)


@cache
def _directions(count: int) -> Floats:
    return np.stack([np.cos(turn(count)), np.sin(turn(count))], axis=1)


@cache
def _neighbours(known: int, count: int) -> tuple[Array, Array, Floats]:
    """For each of `count` angles: the two of `known` that it lies between, and how far along."""
    at = np.arange(count) * (known / count)
    before = at.astype(int)
    return before, (before + 1) % known, (at - before)[:, None]


@dataclass(frozen=True, eq=False)
class Contour:
    """A closed boundary: (n, 2) points (x, y) in image pixels, at the angles `turn(n)`."""

    points: Floats

    @classmethod
    def from_radii(cls, x: float, y: float, radii: Floats) -> Self:
        """The boundary at the given distances from (x, y), one for each angle."""
        return cls(_directions(len(radii)) * radii[:, None] + (x, y))

    @classmethod
    def circle(cls, x: float, y: float, radius: float) -> Self:
        """The circle around (x, y)."""
        return cls.from_radii(x, y, np.full(CONTOUR_POINTS, float(radius)))

    @classmethod
    def ellipse(cls, x: float, y: float, a: float, b: float, tilt: float = 0.0) -> Self:
        """The ellipse with semi-axis `a` at `tilt` radians and `b` across it."""
        angles = turn(CONTOUR_POINTS) - tilt
        return cls.from_radii(x, y, a * b / np.hypot(b * np.cos(angles), a * np.sin(angles)))

    @cached_property
    def centre(self) -> tuple[float, float]:
        """The mean of the points, (x, y)."""
        x, y = self.points.T
        return float(x.sum()) / len(x), float(y.sum()) / len(y)

    @cached_property
    def radius(self) -> float:
        """The mean distance from the centre, in pixels."""
        return float(np.hypot(*(self.points - self.centre).T).sum()) / len(self.points)

    def resampled(self, count: int) -> Floats:
        """(count, 2) points at the angles `turn(count)`."""
        before, after, along = _neighbours(len(self.points), count)
        start = self.points.take(before, axis=0)
        return start + (self.points.take(after, axis=0) - start) * along


@dataclass(frozen=True, eq=False)
class Segmentation:
    """Where the iris is. `mask` has the image's shape and is False where the iris is hidden."""

    pupil: Contour
    limbus: Contour
    mask: Bools | None = None


@dataclass(frozen=True, eq=False)
class Texture:
    """The unwrapped iris, (rows, columns): row 0 at the pupil, column k at `turn(columns)[k]`.

    `pixels` is float32, in grey levels. `mask` is True where they show usable iris.
    """

    pixels: Floats
    mask: Bools

    def turned(self, columns: int) -> "Texture":
        """The texture of the same iris turned clockwise by `columns`."""
        return Texture(np.roll(self.pixels, columns, axis=1), np.roll(self.mask, columns, axis=1))


@dataclass(frozen=True, eq=False)
class IrisCode:
    """Boolean `bits` of any shape, and a `mask` of the same shape that is True where they count."""

    bits: Bools
    mask: Bools | None = None
