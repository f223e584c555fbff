"""The conditions under which an eye is photographed."""

from dataclasses import dataclass
from typing import Self

import numpy as np


@dataclass(frozen=True)
class Scene:
    """The conditions of one capture. The defaults are a cooperative subject at a good camera.

    Lengths are in iris radii unless stated otherwise.

    Parameters
    ----------
    size
        The image's width and height in pixels.
    radius
        The iris's radius in pixels.
    offset
        How far the iris lies to the right of the middle of the frame, and below it.
    dilation
        The pupil's radius.
    rotation
        The roll of the head in degrees, clockwise.
    gaze
        How many degrees the eye looks to the right of the camera, and below it.
    upper_lid, lower_lid
        How far each lid's edge lies from the centre of the iris.
    lashes
        From 0 for no lashes to 1 for long and dense ones.
    glints
        The number of reflections of the lamps. Six or more make a ring.
    glasses
        Whether the subject wears spectacles.
    blur
        The sigma of a Gaussian blur, in pixels.
    noise
        The sigma of the sensor's noise, in grey levels.
    variety
        How far lighting, shades and shapes stray from typical ones, from 0 to 1.
    seed
        The seed for every detail that the other fields leave open.
    pigment
        The share of the light that the iris absorbs. It is 0 in near-infrared, and about 0.8 for
        a brown eye in visible light, where the pupil is hard to tell from the iris.
    """

    size: tuple[int, int] = (320, 240)
    radius: float = 80.0
    offset: tuple[float, float] = (0.0, 0.0)
    dilation: float = 0.38
    rotation: float = 0.0
    gaze: tuple[float, float] = (0.0, 0.0)
    upper_lid: float = 0.85
    lower_lid: float = 0.98
    lashes: float = 0.3
    glints: int = 2
    glasses: bool = False
    blur: float = 0.6
    noise: float = 1.5
    variety: float = 0.25
    seed: int = 0
    pigment: float = 0.0

    @classmethod
    def random(
        cls,
        rng: np.random.Generator,
        difficulty: float = 0.3,
        size: tuple[int, int] = (320, 240),
    ) -> Self:
        """Draw the conditions of a capture at random.

        Parameters
        ----------
        rng
            The source of random numbers.
        difficulty
            From 0 for ideal conditions to 1 for barely usable ones.
        size
            The image's width and height in pixels.

        Returns
        -------
        Scene
            The conditions, for `render_eye`.
        """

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
