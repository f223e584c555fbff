"""Whether an image is good enough to enrol.

A poor probe costs one attempt, but a poor reference spoils them all, so enrolment asks for more
than the screen that every image passes.

Of the measures, `diameter` and `dilation` are quantities that ISO/IEC 29794-6 also uses, and
`visible` is close to its usable iris area. The other formulas and all the limits are our own.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import cv2
import numpy as np

from irisfuse.core.pipeline import Capture
from irisfuse.core.values import Array, Contour, turn

_RAYS = 64
_ACROSS_EDGE = np.linspace(-0.15, 0.15, 31)  # in iris radii
_EDGE_STEPS = 4
_DIRECTIONS = np.arange(8) * np.pi / 8
_RAYS_PER_DIRECTION = 10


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
    """Each measure that `LIMITS` names, and the share of the detail that a lens seems to add.

    `contrast` is the step from pupil to iris in grey levels, and `sharpness` the share of that step
    that is taken within 4% of the iris's radius, in the direction where that share is least.
    Neither depends on the iris's own pattern. `gaze` averages both boundaries, since a pupil is
    often oval by nature.
    """
    angles, profiles = _pupil_edge(capture)
    steps = profiles[:, -6:].mean(axis=1) - profiles[:, :6].mean(axis=1)
    steepest = np.abs(profiles[:, _EDGE_STEPS:] - profiles[:, :-_EDGE_STEPS]).max(axis=1)
    sharpness = steepest / np.maximum(np.ptp(profiles, axis=1), 1)
    return {
        "diameter": 2 * capture.quality.radius,
        "visible": capture.quality.visible,
        "dilation": capture.quality.dilation,
        "gaze": (_slant(capture.segmentation.pupil) + _slant(capture.segmentation.limbus)) / 2,
        "contrast": float(np.median(np.abs(steps))),
        "sharpness": _in_worst_direction(angles, sharpness),
        **capture.texture.foreign._asdict(),
    }


def _in_worst_direction(angles: Array, sharpness: Array) -> float:
    """The least, over all directions, of the median sharpness of the rays nearest to a direction.

    Motion blurs only the parts of the pupil's edge that it crosses. Where the lids hide those
    parts, the nearest rays in view are oblique, and they still show most of the blur.
    """
    aside = np.abs(np.sin(angles - _DIRECTIONS[:, None]))
    nearest = np.argsort(aside, axis=1, kind="stable")[:, :_RAYS_PER_DIRECTION]
    return float(np.median(sharpness[nearest], axis=1).min())


def _pupil_edge(capture: Capture) -> tuple[Array, Array]:
    """The angles of the rays on which the pupil's edge is in view, and their grey levels.

    The grey levels are (rays, steps), from inside the pupil outwards.
    """
    outward = np.stack([np.cos(turn(_RAYS)), np.sin(turn(_RAYS))])[..., None]
    edge = capture.segmentation.pupil.resampled(_RAYS).T[..., None]
    x, y = (edge + outward * _ACROSS_EDGE * capture.quality.radius).astype(np.float32)
    profiles = cv2.remap(capture.image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    mask = capture.texture.mask
    in_view = mask[len(mask) // 6, np.arange(_RAYS) * mask.shape[1] // _RAYS]
    rays = in_view if in_view.any() else slice(None)
    return turn(_RAYS)[rays], profiles[rays].astype(np.float32)


def _slant(contour: Contour) -> float:
    """The angle in degrees from which a circle looks as oval as `contour`."""
    minor, major = np.linalg.eigvalsh(np.cov(contour.points.T))
    # Points at equal angles spread along the axes in the ratio of the axes, not of their squares.
    return float(np.degrees(np.arccos(np.clip(minor / major, 0, 1))))
