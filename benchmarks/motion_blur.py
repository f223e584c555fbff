"""Whether enrolment refuses the motion blur that would lock a person out.

    python benchmarks/motion_blur.py [--tuning]

The first image of 50 eyes of each real set is blurred and offered for enrolment. A cell gives how
many pass the quality checks, and how many of those are locked out: none of the eye's next three
images, which are not blurred, matches at the default rate. The last row of a set gives how many of
all its unblurred images the checks refuse. The tuning split is used only if it is asked for.
"""

import sys
from pathlib import Path

import cv2
import numpy as np
from real_sets import THOUSAND, TUNING, real_sets
from timing import row

import irisfuse
from irisfuse.core.matching.bank import Bank
from irisfuse.core.pipeline import Capture
from irisfuse.core.quality.enrolment_limits import complaint, measures
from irisfuse.core.values import Grey

EYES, PROBES = 50, 3
LENGTHS, DEGREES = (5, 9, 15, 21, 31), (0, 45, 90, 135)
MODEL = irisfuse.open_model()
PIPELINE = MODEL.pipeline


def moved(image: Grey, length: int, degrees: float) -> Grey:
    """The image as if it had moved in a straight line by `length` pixels during the exposure."""
    way, angle = np.linspace(-length / 2, length / 2, 8 * length), np.radians(degrees)
    edges = np.arange(length + 3) - length / 2 - 1
    kernel = np.histogram2d(way * np.sin(angle), way * np.cos(angle), (edges, edges))[0]
    return np.asarray(cv2.filter2D(image, -1, kernel / kernel.sum()))


def captured(image: Grey | Path) -> Capture | None:
    """The image's capture, or None if it is not usable at all."""
    try:
        return PIPELINE.capture(image)
    except irisfuse.UnusableImageError:
        return None


def enrols(capture: Capture | None) -> bool:
    """Whether the capture passes the quality checks of enrolment."""
    return capture is not None and complaint(measures(capture)) is None


def cell(images: list[Grey], probes: list[list[irisfuse.Template]]) -> str:
    """How many of the images enrol, and how many of those match none of their eye's probes."""
    enrolled = locked_out = 0
    for capture, own in zip(map(captured, images), probes, strict=True):
        if capture and enrols(capture):
            stored = Bank.of([PIPELINE.reference(capture.texture, "left")], PIPELINE.scorers)
            enrolled += 1
            locked_out += not any(MODEL.decide({"left": [p]}, {"left": stored}).match for p in own)
    return f"{enrolled}, {locked_out}"


def main(tuning: bool) -> None:
    """Prints the table."""
    row("Set", "Blur, px", *(f"{degrees}°" for degrees in DEGREES))
    for data in real_sets():
        if data.name == THOUSAND:
            continue
        photos = [photo for photo in data.photos if TUNING[data.name](photo) == tuning]
        eyes: dict[tuple[str, str], list[Path]] = {}
        for photo in photos:
            eyes.setdefault((photo.subject, photo.unit), []).append(photo.file)
        chosen = [files for files in eyes.values() if len(files) > PROBES][:EYES]
        images = [irisfuse.read_image(files[0]) for files in chosen]
        later = (filter(None, map(captured, files[1 : PROBES + 1])) for files in chosen)
        probes = [[PIPELINE.probe(capture.texture, "left") for capture in own] for own in later]
        for length in LENGTHS:
            blurred = ([moved(image, length, degrees) for image in images] for degrees in DEGREES)
            row(data.name, str(length), *(cell(each, probes) for each in blurred))
        refused = sum(not enrols(captured(photo.file)) for photo in photos)
        row(data.name, "0", f"{refused} of {len(photos):,} refused")


if __name__ == "__main__":
    main("--tuning" in sys.argv)
