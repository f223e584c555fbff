"""Whether an image is good enough to enrol.

A poor probe costs one attempt, but a poor reference spoils them all, so enrolment asks for more
than the screen that every image passes.

Of the measures, `diameter` and `dilation` are quantities that ISO/IEC 29794-6 also uses, and
`visible` is close to its usable iris area. The other formulas and all the limits are our own.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from irisfuse.core.pipeline import Capture
from irisfuse.core.quality.pupil_edge import PupilEdge
from irisfuse.core.values import Contour


@dataclass(frozen=True)
class Limit:
    """The range that a measure must lie in, and what to say if it doesn't."""

    measure: str
    least: float
    most: float
    fault: str
    remedy: str

    def shown(self, value: float) -> float:
        """A value outside the range, moved so that rounding can't print it as the limit itself."""
        step = 0.01 if "{value:.0%}" in self.fault else 1
        return min(value, self.least - step) if value < self.least else max(value, self.most + step)


LIMITS = (
    Limit(
        "diameter", 70, np.inf,
        "the iris is only {value:.0f} pixels wide ({least:.0f} are needed to enrol)",
        "from closer",
    ),
    Limit(
        "visible", 0.35, np.inf,
        "only {value:.0%} of the iris is visible ({least:.0%} is needed to enrol)",
        "with the eye wide open and no glare",
    ),
    Limit(
        "dilation", 0, 0.72,
        "the pupil takes {value:.0%} of the iris's width (at most {most:.0%} to enrol)",
        "in brighter surroundings",
    ),
    Limit(
        "dilation", 0.12, np.inf,
        "the pupil takes only {value:.0%} of the iris's width ({least:.0%} is needed to enrol)",
        "in dimmer surroundings",
    ),
    Limit(
        "gaze", 0, 25,
        "the eye seems to look {value:.0f} degrees away (at most {most:.0f} to enrol)",
        "looking straight at the camera",
    ),
    Limit(
        "contrast", 8, np.inf,
        "the iris is only {value:.0f} grey levels from the pupil ({least:.0f} are needed to enrol)",
        "with more near-infrared light",
    ),
    Limit(
        "sharpness", 0.35, np.inf,
        "the image is blurred: its sharpness is {value:.0%} ({least:.0%} is needed to enrol)",
        "in focus, holding still",
    ),
    Limit(
        "camera", 0, 0.28,
        "{value:.0%} of the iris's detail seems to be grain or flaws (at most {most:.0%} to enrol)",
        "with more light, and check whether this camera adds the same pattern to every image",
    ),
    Limit(
        "reflection", 0, 0.33,
        "{value:.0%} of the iris's detail seems to be a reflection (at most {most:.0%} to enrol)",
        "shaded from windows and lamps",
    ),
)  # fmt: skip


def complaint(values: Mapping[str, float]) -> str | None:
    """What is wrong and how to retake the image, or None if its `measures` will do."""
    for limit in LIMITS:
        if not limit.least <= values[limit.measure] <= limit.most:
            fault = limit.fault.format(value=limit.shown(values[limit.measure]), **vars(limit))
            return f"{fault}. Retake it {limit.remedy}."
    return None


def measures(capture: Capture) -> dict[str, float]:
    """Each measure that `LIMITS` names, and the other shares of foreign detail.

    `sharpness` is that of the pupil's edge in its worst direction. `gaze` averages both boundaries,
    since a pupil is often oval by nature.
    """
    edge = PupilEdge.of(capture.image, capture.segmentation, capture.texture.mask)
    return {
        "diameter": 2 * capture.quality.radius,
        "visible": capture.quality.visible,
        "dilation": capture.quality.dilation,
        "gaze": (_slant(capture.segmentation.pupil) + _slant(capture.segmentation.limbus)) / 2,
        "contrast": edge.contrast,
        "sharpness": float(edge.sharpness.min()),
        **capture.texture.foreign._asdict(),
    }


def _slant(contour: Contour) -> float:
    """The angle in degrees from which a circle looks as oval as `contour`."""
    minor, major = np.linalg.eigvalsh(np.cov(contour.points.T))
    # Points at equal angles spread along the axes in the ratio of the axes, not of their squares.
    return float(np.degrees(np.arccos(np.clip(minor / major, 0, 1))))
