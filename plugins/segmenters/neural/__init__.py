"""Two small networks, trained on rendered eyes only by the script in training/."""

import math
from contextlib import suppress
from functools import cached_property, partial
from importlib.resources import files

import cv2
import numpy as np

from irisfuse.core.errors import NoIrisError, UnusableImageError
from irisfuse.core.extension.contracts import Segmenter, State
from irisfuse.core.imaging.sheet import RubberSheet
from irisfuse.core.imaging.window import Window
from irisfuse.core.quality.screening import screen
from irisfuse.core.runtime.networks import Network
from irisfuse.core.values import Array, Contour, Grey, Segmentation
from irisfuse.plugins.segmenters.neural.boundary import outline, vagueness
from irisfuse.plugins.segmenters.neural.locator import Sighting, sightings

_CROP = 128
_CROP_RADIUS = 48
_PUPIL_STIFFNESS = (0.01, 0.1)
_LIMBUS_STIFFNESS = (0.3, 100.0)
_SIZE_RATIO = 2
_MOST_DOUBT = 3.15  # a sure outline has 2.7 to 3
_OTHER_SCALES = (0.75, 1.0, 1.2)


class NeuralSegmenter(Segmenter):
    """Locates the iris in the frame, then outlines it and its occlusions in a close-up."""

    name = "neural"
    version = 1

    def shipped_state(self) -> State:
        folder = files(__name__)
        return {
            network: np.frombuffer(folder.joinpath(f"{network}.onnx").read_bytes(), np.uint8)
            for network in ("locator", "outliner")
        }

    def segment(self, image: Grey) -> Segmentation:
        found = sightings(image, partial(self._run, "locator"))
        if not found:
            raise NoIrisError("no iris was found. Retake it with the eye open and in view.")
        first, *others = found
        segmentation = self._outline(image, first)
        if any(self._is_another(image, other, segmentation.limbus) for other in others):
            raise UnusableImageError(
                "there are two irises in the frame, and either could be meant. Crop it to one eye."
            )
        return segmentation

    def _outline(self, image: Grey, sighting: Sighting) -> Segmentation:
        """Outlines a sighted iris, and tries other scales of close-up if the result is doubtful."""
        attempts = [self._attempt(image, *sighting)]
        doubt, first = attempts[0]
        for factor in _OTHER_SCALES if doubt > _MOST_DOUBT else ():
            with suppress(NoIrisError):
                radius = max(factor * first.limbus.radius, 1)
                attempts.append(self._attempt(image, *first.pupil.centre, radius))
        return min(attempts, key=lambda attempt: attempt[0])[1]

    def _attempt(
        self, image: Grey, x: float, y: float, radius: float
    ) -> tuple[float, Segmentation]:
        """Outlines the iris in one close-up, and says how doubtful the outline is.

        The doubt grows with the limbus's vagueness, and as the pupil lies off its centre.
        """
        for _ in range(3):
            window = Window(x, y, radius / _CROP_RADIUS, _CROP)
            logits = self._run("outliner", window.view(image))
            limbus = outline(logits[1], window, _LIMBUS_STIFFNESS, "iris")
            miss = np.hypot(*np.subtract(limbus.centre, (x, y))) + abs(limbus.radius - radius)
            if miss < 0.2 * radius:
                break
            (x, y), radius = limbus.centre, max(limbus.radius, 1)
        pupil = outline(logits[0], window, _PUPIL_STIFFNESS, "pupil")
        clear = logits[2:].reshape(2, 2, _CROP // 2, -1).transpose(2, 0, 3, 1).reshape(_CROP, -1)
        clear = cv2.erode(clear, np.ones((3, 3)))  # what hides the iris also shades its margin
        doubt = vagueness(logits[1]) + 2 * math.dist(pupil.centre, limbus.centre) / radius
        return doubt, Segmentation(pupil, limbus, window.positive(clear, image.shape))

    def _is_another(self, image: Grey, sighting: Sighting, limbus: Contour) -> bool:
        """Whether a close-up bears out a second sighting. A nostril or a hinge is no iris."""
        try:
            other = self._outline(image, sighting)
            screen(image, other, RubberSheet().unwrap(image, other))
        except UnusableImageError:
            return False
        apart = math.dist(other.limbus.centre, limbus.centre) > limbus.radius + other.limbus.radius
        return apart and 1 / _SIZE_RATIO < other.limbus.radius / limbus.radius < _SIZE_RATIO

    def _run(self, network: str, view: Array) -> Array:
        output: Array = self._networks[network](view)[0]
        return output

    @cached_property
    def _networks(self) -> dict[str, Network]:
        return {name: Network(weights) for name, weights in self.state.items()}
