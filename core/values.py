"""What the stages hand to each other."""

from dataclasses import dataclass
from functools import cached_property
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


@dataclass(frozen=True, eq=False)
class Contour:
    """A closed boundary: (n, 2) points (x, y) in image pixels, at the angles `turn(n)`."""

    points: Floats

    @classmethod
    def from_radii(cls, x: float, y: float, radii: Floats) -> Self:
        """The boundary at the given distances from (x, y), one for each angle."""
        angles = turn(len(radii))
        return cls(np.stack([x + radii * np.cos(angles), y + radii * np.sin(angles)], axis=1))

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
        x, y = self.points.mean(axis=0)
        return float(x), float(y)

    @cached_property
    def radius(self) -> float:
        """The mean distance from the centre, in pixels."""
        return float(np.hypot(*(self.points - self.centre).T).mean())

    def resampled(self, count: int) -> Floats:
        """(count, 2) points at the angles `turn(count)`."""
        known = len(self.points)
        closed = np.concatenate([self.points, self.points[:1]])
        at, steps = np.arange(count) * (known / count), np.arange(known + 1)
        return np.stack([np.interp(at, steps, axis) for axis in closed.T], axis=1)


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
