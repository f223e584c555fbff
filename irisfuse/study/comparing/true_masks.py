"""Segmenters judged against true masks, by the overlap and by the errors of the NICE.I contest."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from irisfuse.core.errors import InputError, UnusableImageError
from irisfuse.core.extension.checked import checked_segmentation
from irisfuse.core.extension.contracts import Segmenter
from irisfuse.core.imaging.images import read_image
from irisfuse.core.recipe import Choice
from irisfuse.core.runtime.parallel import Progress
from irisfuse.core.values import Bools, Segmentation
from irisfuse.datasets import Photo
from irisfuse.study.comparing.cluster import Workers, spread

_ERRORS = ("iou", "nice1", "nice2", "failure_rate")
_SUBPIXEL_BITS = 4
_IMAGES_PER_TASK = 16


def against_masks(
    segmenters: Mapping[str, Segmenter],
    photos: Sequence[Photo],
    folder: Path,
    workers: Workers,
    progress: Progress,
) -> dict[str, dict[str, float]]:
    """Each segmenter's mean errors over the photos that have a mask in `folder`.

    Masks are looked up as the `given` segmenter does. An image that fails gets an empty mask.
    """
    finder = Choice.model_validate({"name": "given", "masks": folder.absolute()}).build(Segmenter)
    jobs = [(photo, mask) for photo in photos for mask in finder.companions(photo.file)]
    if not jobs:
        raise InputError(
            f"{folder}: it has no mask for any image. Name each mask as its image, with or without "
            f"_mask at the end: {photos[0].file.stem}_mask.png."
        )
    rows = []
    judge = partial(_judge, list(segmenters.values()))
    for row in spread(judge, jobs, workers, len(jobs), _IMAGES_PER_TASK):
        rows.append(row)
        progress("Judging masks", len(rows), len(jobs))
    return {
        name: dict(zip(_ERRORS, means, strict=True)) | {"images": len(jobs)}
        for name, means in zip(segmenters, np.mean(rows, axis=0).tolist(), strict=True)
    }


def visible_iris(found: Segmentation, shape: tuple[int, ...]) -> Bools:
    """The pixels between the two boundaries that the segmenter's mask leaves."""
    ring = np.zeros(shape, np.uint8)
    for contour, value in ((found.limbus, 1), (found.pupil, 0)):
        points = np.rint(contour.points * 2**_SUBPIXEL_BITS).astype(np.int32)
        cv2.fillPoly(ring, [points], (value,), shift=_SUBPIXEL_BITS)
    return ring.view(bool) if found.mask is None else ring.view(bool) & found.mask


def mask_errors(found: Bools, true: Bools) -> list[float]:
    """The IoU, the share of wrong pixels (E1), and the mean of both classes' error rates (E2)."""
    extra, missed, iris = (int(np.count_nonzero(m)) for m in (found & ~true, true & ~found, true))
    overlap = (iris - missed) / (iris + extra) if iris + extra else 1
    balanced = (extra / max(true.size - iris, 1) + missed / max(iris, 1)) / 2
    return [overlap, (extra + missed) / true.size, balanced]


def _judge(segmenters: Sequence[Segmenter], job: tuple[Photo, Path]) -> list[list[float]]:
    photo, file = job
    pixels = read_image(file)
    true, rows = pixels > pixels.max() // 2, []
    if np.concatenate([true[0], true[-1], true[:, 0], true[:, -1]]).mean() > 0.5:
        raise InputError(f"{file}: the mask is white outside the iris. Make only the iris white.")
    for segmenter in segmenters:
        try:
            image = read_image(photo.file, unit=photo.unit)
            found = visible_iris(checked_segmentation(segmenter, image, photo.file), image.shape)
        except (InputError, UnusableImageError):
            rows.append([*mask_errors(np.zeros_like(true), true), 1])
            continue
        if found.shape != true.shape:
            raise InputError(f"{file}: the mask is not of the size of its image, {photo.path}.")
        rows.append([*mask_errors(found, true), 0])
    return rows
