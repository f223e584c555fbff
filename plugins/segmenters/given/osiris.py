"""The parameter files of OSIRIS 4.1: two counts, then x, y and angle for each boundary point."""

from pathlib import Path

import numpy as np

from irisfuse.core.errors import InputError
from irisfuse.core.values import CONTOUR_POINTS, Contour, Floats, turn

MAX_BYTES = 2**20
_FEWEST_POINTS = 5
_FARTHEST = 1e6


def read_osiris(file: Path) -> tuple[Contour, Contour]:
    """Reads the pupil and the limbus from one parameter file."""
    try:
        if file.stat().st_size > MAX_BYTES:
            raise ValueError(f"it is larger than {MAX_BYTES // 2**20} MB")
        words = file.read_text("utf-8-sig").split()
        if len(words) < 2 or not "".join(words[:2]).isdecimal():
            raise ValueError("it does not start with the two numbers of points")
        pupil, limbus = map(int, words[:2])
        numbers = np.array(words[2:], float)
        if min(pupil, limbus) < _FEWEST_POINTS:
            raise ValueError(f"a boundary needs {_FEWEST_POINTS} points or more")
        if len(numbers) != 3 * (pupil + limbus):
            raise ValueError(
                f"it has {len(numbers)} numbers for {pupil + limbus} points, not 3 each"
            )
        if not (np.abs(numbers) < _FARTHEST).all():
            raise ValueError("a number is out of range")
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}.") from error
    except ValueError as error:
        raise InputError(f"{file}: not an OSIRIS parameter file: {error}.") from error
    points = numbers.reshape(-1, 3)[:, :2]
    return _through(points[:pupil]), _through(points[pupil:])


def _through(points: Floats) -> Contour:
    """Interpolate a contour through unevenly spaced points, around their best circle's centre."""
    terms = np.column_stack([2 * points, np.ones(len(points))])
    x, y, _ = np.linalg.lstsq(terms, np.square(points).sum(axis=1))[0]
    dx, dy = (points - (x, y)).T
    radii = np.interp(turn(CONTOUR_POINTS), np.arctan2(dy, dx), np.hypot(dx, dy), period=2 * np.pi)
    return Contour.from_radii(x, y, radii)
