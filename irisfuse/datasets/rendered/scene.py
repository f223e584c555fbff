"""The conditions under which an eye is photographed."""

from dataclasses import dataclass
from typing import Self

import numpy as np


@dataclass(frozen=True)
class Scene:
    """One capture. The defaults are a cooperative subject at a good camera.

    Lengths are in iris radii unless stated otherwise.
    """

    size: tuple[int, int] = (320, 240)
    """Width and height in pixels."""
    radius: float = 80.0
    """Of the iris, in pixels."""
    offset: tuple[float, float] = (0.0, 0.0)
    """Of the iris from the middle of the frame."""
    dilation: float = 0.38
    """The pupil's radius."""
    rotation: float = 0.0
    """Head roll in degrees, clockwise."""
    gaze: tuple[float, float] = (0.0, 0.0)
    """Degrees to the right of the camera and below it."""
    upper_lid: float = 0.85
    """Height of the upper lid above the centre of the iris."""
    lower_lid: float = 0.98
    lashes: float = 0.3
    """0 for none, 1 for long and dense ones."""
    glints: int = 2
    """Reflections of the lamps; six or more make a ring."""
    glasses: bool = False
    blur: float = 0.6
    """Gaussian sigma in pixels."""
    noise: float = 1.5
    """Sigma in grey levels."""
    variety: float = 0.25
    """How far lighting, shades and shapes stray from typical ones, from 0 to 1."""
    seed: int = 0
    """Draws all that the other fields leave open."""
    pigment: float = 0.0
    """The share of the light that the iris absorbs: 0 in near-infrared, and about 0.8 for a brown
    eye in visible light, where the pupil is hard to tell from it."""

    @classmethod
    def random(
        cls,
        rng: np.random.Generator,
        difficulty: float = 0.3,
        size: tuple[int, int] = (320, 240),
    ) -> Self:
        """A capture whose conditions range from ideal (`difficulty` 0) to barely usable (1)."""

        def around(typical: float, low: float, high: float) -> float:
            return typical + difficulty * (rng.uniform(low, high) - typical)

        off_axis = 30 * difficulty * rng.random() ** 2
        return cls(
            size=size,
            radius=min(size) * around(0.33, 0.2, 0.42),
            offset=(around(0, -0.6, 0.6), around(0, -0.3, 0.3)),
            dilation=around(0.38, 0.16, 0.7),
            rotation=around(0, -55, 55) * rng.random() ** 1.5,
            gaze=(off_axis * rng.uniform(-1, 1), off_axis * rng.uniform(-0.7, 0.7)),
            upper_lid=around(0.85, 0.05, 1.2),
            lower_lid=around(0.98, 0.5, 1.25),
            lashes=around(0.3, 0.05, 1),
            glints=int(rng.choice([0, 1, 2, 2, 2, 3, 4, 8, 8])),
            glasses=rng.random() < 0.3 * difficulty,
            blur=0.5 + 2.2 * difficulty * rng.random() ** 2,
            noise=around(1.5, 0.3, 5),
            variety=difficulty,
            seed=int(rng.integers(2**63)),
        )
