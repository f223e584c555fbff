"""The default model's errors on the real sets under $IRISFUSE_DATA.

    python benchmarks/accuracy.py [sets] [parts] [changes]

`sets` is the headline table. `parts` takes the recipe apart, on the hard sets. `changes` matches
altered copies of images with their originals.
"""

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from real_sets import INTERVAL, LAMP, MMU, THOUSAND, each_eye_a_subject, real_images, real_sets
from timing import row

import irisfuse
from irisfuse import Metrics, Pipeline
from irisfuse.core.runtime.parallel import ordered_map
from irisfuse.core.values import UNITS, Grey
from irisfuse.datasets import Photo
from irisfuse.study.comparing.all_pairs import PairScorer, all_pairs
from irisfuse.study.comparing.captures import Captures
from irisfuse.study.comparing.samples import PhotoSample
from irisfuse.study.measures.pairs import Pairs
from irisfuse.study.measures.rates import with_interval

Subset = tuple[str, str, Callable[[Photo], bool]]
HARD: list[Subset] = [
    (LAMP, "031-100, left, even", lambda p: p.unit == "left" and even(p) and int(p.subject) > 30),
    (LAMP, "031-100, right, even", lambda p: p.unit == "right" and even(p) and int(p.subject) > 30),
    (MMU, "all 90 eyes", lambda p: True),
]
SUBSETS: list[Subset] = [
    (INTERVAL, "left (tuning)", lambda p: p.unit == "left"),
    (INTERVAL, "right", lambda p: p.unit == "right"),
    (LAMP, "left, even-numbered images", lambda p: p.unit == "left" and even(p)),
    *HARD,
    (THOUSAND, "sample, 14 eyes (tuning)", lambda p: True),
]
SHIPPED = irisfuse.open_model().pipeline.recipe
MASEK, LEARNED = SHIPPED.encoders
PARTS: dict[str, dict[str, Any]] = {
    "The shipped model": {},
    "`masek` alone": {"encoders": [MASEK]},
    "`learned` alone": {"encoders": [LEARNED]},
    "Both codes joined by `concatenate`": {"template_fuser": "concatenate"},
    "`min` for `sum`": {"score_fuser": "min"},
    "`max` for `sum`": {"score_fuser": "max"},
    "`hough` for `neural`": {"segmenter": "hough"},
    "No masks": {"masks": False},
    "Plain Hamming distance": {"scale": "agreement"},
    "Rotations to ±17°": {"max_shift": 24},
}


def even(photo: Photo) -> bool:
    """Whether the image's number is."""
    return int(photo.file.stem[-2:]) % 2 == 0


def cells(found: Metrics) -> list[str]:
    """The EER and the FNMR at 0.01%, in percent, with their intervals."""
    assert found.intervals
    fnmr, ends = found.fnmr_at_fmr["0.0001"], found.intervals.fnmr_at_fmr["0.0001"]
    return [with_interval(found.eer, found.intervals.eer), with_interval(fnmr, ends)]


def sets() -> None:
    """All pairs, through the score file, with failures counted."""
    row("Set", "Images", "Failed", "EER %", "FNMR % at FMR 0.01%", "FNMR % at the default 1e-6")
    for name, label, keep in SUBSETS:
        if folder := real_images(name):
            data = each_eye_a_subject(irisfuse.open_dataset(folder).where(keep))
            with tempfile.TemporaryDirectory() as scratch:
                done = irisfuse.score(data, Path(scratch, "scores.csv"))
                found = irisfuse.metrics(done.out)
            refused = f"{100 * done.false_non_matches / done.genuine:.2f}"
            row(f"{name}, {label}", done.images, len(done.failures), *cells(found), refused)


def parts() -> None:
    """FNMR % at FMR 0.01%, and d', with one part of the recipe changed at a time."""
    hard = [
        each_eye_a_subject(irisfuse.open_dataset(folder).where(keep))
        for name, _, keep in HARD
        if (folder := real_images(name))
    ]
    row("Recipe", *(f"{name}, {label}" for name, label, _ in HARD))
    captured: dict[tuple[str, int], Captures] = {}
    for label, settings in PARTS.items():
        recipe, figures = SHIPPED.changed(**settings), []
        pipeline, fuser = Pipeline.of(recipe), recipe.score_fuser.build(irisfuse.ScoreFuser)
        for at, data in enumerate(hard):
            key = (pipeline.segmenter.name, at)
            captured[key] = captured.get(key) or Captures.of(pipeline, data.photos)
            samples = [PhotoSample(p.subject, None, {UNITS[0]: p}) for p in data.photos]
            scorer = PairScorer(pipeline, UNITS[0], captured[key].textures)
            pairs = Pairs.joined(list(all_pairs([scorer], samples)))
            fused = np.nan_to_num(fuser.fuse(pairs.usable), nan=-np.inf)
            found = irisfuse.error_rates(fused[pairs.genuine], fused[~pairs.genuine])
            figures.append(f"{100 * found.fnmr_at_fmr['0.0001']:.2f} / {found.d_prime:.1f}")
        row(label, *figures)


def scaled(factor: float) -> Callable[[Grey], Grey]:
    """Resampling by `factor`."""
    method = cv2.INTER_AREA if factor < 1 else cv2.INTER_CUBIC
    return lambda image: cv2.resize(image, None, fx=factor, fy=factor, interpolation=method)


def turned(degrees: float) -> Callable[[Grey], Grey]:
    """A turn within the frame, whose corners become black."""

    def turn(image: Grey) -> Grey:
        size = image.shape[::-1]
        return cv2.warpAffine(image, cv2.getRotationMatrix2D(np.divide(size, 2), degrees, 1), size)

    return turn


def gamma(power: float) -> Callable[[Grey], Grey]:
    """Another tone curve."""
    return lambda image: np.rint(255 * (image / 255) ** power).astype(np.uint8)


CHANGES: dict[str, Callable[[Grey], Grey]] = {
    "Scaled by 0.6": scaled(0.6),
    "Scaled by 3": scaled(3),
    "Turned by 25°": turned(25),
    "Turned by -25°": turned(-25),
    "In a black frame three times as wide": lambda im: np.pad(im, [(n, n) for n in im.shape]),
    "In a corner of that frame": lambda im: np.pad(im, [(0, 2 * n) for n in im.shape]),
    "JPEG at quality 50": lambda im: cv2.imdecode(
        cv2.imencode(".jpg", im, [cv2.IMWRITE_JPEG_QUALITY, 50])[1], cv2.IMREAD_GRAYSCALE
    ),
    "Gamma 0.5": gamma(0.5),
    "Gamma 2": gamma(2),
}


def changes(count: int = 100) -> None:
    """How many changed images match their originals, at the default threshold."""
    images = {
        data.name: [
            irisfuse.read_image(data.photos[at].file)
            for at in np.linspace(0, len(data.photos) - 1, count, dtype=int)
        ]
        for data in real_sets()
    }

    def matches(change: Callable[[Grey], Grey], image: Grey) -> bool:
        try:
            return irisfuse.compare(image, change(image)).match
        except irisfuse.UnusableImageError:
            return False

    row(f"Matches of {count}", *images)
    for label, change in CHANGES.items():
        tried = (ordered_map(lambda im, c=change: matches(c, im), own) for own in images.values())
        row(label, *map(sum, tried))


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (sets, parts, changes)}
    for chosen in sys.argv[1:] or jobs:
        jobs[chosen]()
        print()
