"""The values that the stages of the pipeline hand to each other."""

from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any, Literal, NamedTuple, Self, get_args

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
    """The angles of `count` equal steps of a full turn, in radians, clockwise from +x."""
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
    """A closed boundary, such as that of the pupil.

    `circle`, `ellipse` and `from_radii` make one with its points in the right places.

    Parameters
    ----------
    points
        (n, 2) points (x, y) in image pixels, with n at least 8. Point k lies at the angle
        2 pi k / n from +x towards +y, which is clockwise on screen.
    """

    points: Floats

    @classmethod
    def from_radii(cls, x: float, y: float, radii: Floats) -> Self:
        """Make a boundary of any shape.

        Parameters
        ----------
        x, y
            The centre, in image pixels.
        radii
            (n,) distances from it, at equal steps of a full turn, clockwise from +x.
        """
        return cls(_directions(len(radii)) * radii[:, None] + (x, y))

    @classmethod
    def circle(cls, x: float, y: float, radius: float) -> Self:
        """Make a circle around (x, y), in image pixels."""
        return cls.from_radii(x, y, np.full(CONTOUR_POINTS, float(radius)))

    @classmethod
    def ellipse(cls, x: float, y: float, a: float, b: float, tilt: float = 0.0) -> Self:
        """Make an ellipse.

        Parameters
        ----------
        x, y
            The centre, in image pixels.
        a, b
            The semi-axis that lies at the angle `tilt`, and the one across it, in pixels.
        tilt
            In radians, clockwise from +x.
        """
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
        """Interpolate the boundary to (count, 2) points, at equal steps of a full turn."""
        before, after, along = _neighbours(len(self.points), count)
        start = self.points.take(before, axis=0)
        return start + (self.points.take(after, axis=0) - start) * along


@dataclass(frozen=True, eq=False)
class Segmentation:
    """Where the iris is in an image.

    Parameters
    ----------
    pupil, limbus
        The inner and the outer boundary.
    mask
        Booleans of the image's shape: False where a lid, a lash or a reflection hides the iris.
    """

    pupil: Contour
    limbus: Contour
    mask: Bools | None = None


class Foreign(NamedTuple):
    """The shares of an iris's detail that seem to come from something else, each from 0 to 1."""

    lens: float = 0.0
    reflection: float = 0.0
    camera: float = 0.0
    streaks: float = 0.0


@dataclass(frozen=True, eq=False)
class Texture:
    """The iris, unwrapped to a rectangle.

    Row 0 lies at the pupil. The columns run clockwise from +x, and wrap around.

    Parameters
    ----------
    pixels
        (rows, columns) float32 grey levels, around 128 once the brightness is corrected.
    mask
        (rows, columns) booleans: True where the pixels show usable iris.
    foreign
        How much of its detail seems to come from a lens, a reflection, the camera or motion.
    """

    pixels: Floats
    mask: Bools
    foreign: Foreign = field(default_factory=Foreign)

    def turned(self, columns: int) -> "Texture":
        """Return the texture of the same iris turned clockwise by `columns`."""
        pixels, mask = np.roll(self.pixels, columns, axis=1), np.roll(self.mask, columns, axis=1)
        return Texture(pixels, mask, self.foreign)


@dataclass(frozen=True, eq=False)
class IrisCode:
    """A code of bits.

    Parameters
    ----------
    bits
        Booleans of any shape. The last axis should run around the iris.
    mask
        Booleans of the same shape: True where the bits count. Give one always or never.
    """

    bits: Bools
    mask: Bools | None = None


Code = IrisCode | Floats
"""What an encoder makes: bits, or a vector of floats."""
