"""The checks of a segmenter."""

from functools import cached_property
from typing import Any

import numpy as np

from irisfuse.core.errors import InputError, UnusableImageError
from irisfuse.core.extension.checked import checked_segmentation
from irisfuse.core.extension.contracts import Segmenter
from irisfuse.core.imaging.sheet import RubberSheet
from irisfuse.core.pipeline import Pipeline
from irisfuse.core.recipe import Recipe
from irisfuse.core.values import Contour, Grey, Segmentation, turn
from irisfuse.datasets.rendered import RenderedEye
from irisfuse.kit.checks.checker import Checker, NotApplicableError, require, seconds_each
from irisfuse.kit.checks.eyes import rendered_eyes

_EYES = 18


class SegmenterChecker(Checker[Segmenter]):
    """Tries a segmenter on rendered eyes, and on images of other sizes that show no eye."""

    checks = (*Checker.checks, "geometry", "rotation", "masks")

    @classmethod
    def build(cls, component: type[Segmenter], parameters: dict[str, Any]) -> Segmenter:
        """Build the segmenter without requiring any paths, since rendered eyes have no files."""
        if _reads_files(component) and not parameters:
            return component.model_construct()
        return super().build(component, parameters)

    def fit(self) -> Segmenter:
        """The segmenter as it is, since segmenters don't learn."""
        return self.component

    def inputs(self) -> list[Grey]:
        """Images of eyes, and images that show none."""
        noise = np.random.default_rng(0).integers(256, size=(201, 167), dtype=np.uint8)
        blanks = [np.full((120, 160), level, np.uint8) for level in (0, 255)]
        return [*(eye.image for eye in rendered_eyes().rendered[:2]), noise, *blanks]

    def call(self, component: Segmenter, given: Grey) -> Segmentation | str:
        """The segmentation, or the reason why there is none."""
        try:
            return checked_segmentation(component, given, None)
        except UnusableImageError as error:
            return error.reason
        except InputError as error:
            if _reads_files(type(component)):
                raise NotApplicableError("It reads files, which rendered eyes lack.") from error
            raise

    def check_geometry(self) -> None:
        """The segmenter finds most pupils, in the image's own pixels."""
        found = self._found
        require(len(found) >= _EYES / 2, f"It found an iris in {len(found)} of {_EYES} eyes.")
        misses = [
            np.hypot(*np.subtract(ours.pupil.centre, eye.truth.pupil.centre))
            / eye.truth.pupil.radius
            for eye, ours in found
        ]
        require(
            np.median(misses) < 0.5,
            f"Its pupils are off by {np.median(misses):.1f} of their radius. Points are (x, y), "
            "in the pixels of the image that was given.",
        )

    def check_rotation(self) -> None:
        """Contours start at +x and run clockwise, so that textures line up and turn one way."""
        contours = [c for _, ours in self._found for c in (ours.pupil, ours.limbus)]
        require(
            all(_twist(contour) < 0.3 for contour in contours),
            "Point k of a contour of n must lie at the angle 2 pi k / n, from +x towards +y. "
            "Contour.circle, Contour.ellipse and Contour.from_radii see to that.",
        )

    def check_masks(self) -> None:
        """The mask is True on the iris that is in plain view."""
        sheet, kept = RubberSheet(), []
        for eye, ours in self._found:
            if ours.mask is not None:
                masked = Segmentation(eye.truth.pupil, eye.truth.limbus, ours.mask)
                truth, mask = (sheet.unwrap(eye.image, s).mask for s in (eye.truth, masked))
                kept.append(mask[truth].mean())
        if not kept:
            raise NotApplicableError("It gives no mask, so lids and lashes count as iris.")
        require(
            np.median(kept) > 0.5,
            f"Its mask keeps {np.median(kept):.0%} of the visible iris. It must be True there.",
        )

    def figures(self) -> dict[str, float]:
        """Measure the time, the share of eyes found, the boundaries' errors and the separation."""
        found = self._found
        images = [eye.image for eye, _ in found[:5]]
        errors = [
            [_distance(ours.pupil, eye.truth.pupil), _distance(ours.limbus, eye.truth.limbus)]
            for eye, ours in found
        ]
        pupil, limbus = np.median(errors, axis=0).tolist()
        eyes = rendered_eyes().segmented([self._results.get(i) for i in range(_EYES)])
        return {
            "segment_ms": 1e3 * seconds_each(self.component.segment, images),
            "found": len(found) / _EYES,
            "pupil_error_px": pupil,
            "limbus_error_px": limbus,
            **eyes.separation(Pipeline.of(Recipe())),
        }

    @cached_property
    def _results(self) -> dict[int, Segmentation]:
        answers = [self.call(self.component, e.image) for e in rendered_eyes().rendered[:_EYES]]
        return {i: found for i, found in enumerate(answers) if isinstance(found, Segmentation)}

    @property
    def _found(self) -> list[tuple[RenderedEye, Segmentation]]:
        return [(rendered_eyes().rendered[i], found) for i, found in self._results.items()]


def _reads_files(component: type[Segmenter]) -> bool:
    return component.segment_file is not Segmenter.segment_file


def _twist(contour: Contour) -> float:
    """Measure how far a contour's points lie from their proper angles, as a mean in radians."""
    x, y = (contour.points - contour.centre).T
    return float(np.abs(np.angle((x + 1j * y) * np.exp(-1j * turn(len(x))))).mean())


def _distance(ours: Contour, truth: Contour) -> float:
    return float(np.hypot(*(ours.resampled(64) - truth.resampled(64)).T).mean())
