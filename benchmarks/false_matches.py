"""The default model's false match rate when both images of every pair are spoiled alike.

    python benchmarks/false_matches.py [--tuning]

It takes up to 400 images of each real set, none of them from the tuning split unless that is asked
for. A cell gives the observed rate over the promised one, at 1e-3 and at 1e-4; the false matches
at the default 1e-6; and the share of images that were refused. The rates count usable pairs only.
"""

import sys
from collections.abc import Callable

import cv2
import numpy as np
from real_sets import TUNING, real_sets
from timing import row

import irisfuse
from irisfuse.core.matching.bank import Bank
from irisfuse.core.runtime.parallel import ordered_map
from irisfuse.core.values import Array, Grey
from irisfuse.study.measures.pairs import numbered

IMAGES = 400
MODEL = irisfuse.open_model()


def painted(image: Grey, axis: int) -> Array:
    """Grey over the upper or the left half of the iris, and of the frame."""
    centre = MODEL.pipeline.capture(image).segmentation.limbus.centre[1 - axis]
    return np.where(np.indices(image.shape)[axis] < centre, 128, image)


SPOILS: dict[str, Callable[[Grey], Array]] = {
    "None": lambda image: image,
    "Blur, sigma 3 px": lambda image: cv2.GaussianBlur(image, (0, 0), 3),
    "Motion blur, 13 px across": lambda image: cv2.blur(image, (13, 1)),
    "Motion blur, 13 px down": lambda image: cv2.blur(image, (1, 13)),
    "Scaled by 0.4": lambda image: cv2.resize(image, None, None, 0.4, 0.4, cv2.INTER_AREA),
    "JPEG at quality 20": lambda im: cv2.imdecode(cv2.imencode(".jpg", im, [1, 20])[1], 0),
    "Overexposed by 1.6": lambda image: image * 1.6,
    "Overexposed by 2.5": lambda image: image * 2.5,
    "Upper half grey": lambda image: painted(image, 0),
    "Left half grey": lambda image: painted(image, 1),
    "Stripes of 24 px, 4 levels": lambda im: im + 4 * np.sin(np.arange(im.shape[1]) * np.pi / 12),
    "Stripes of 24 px, 12 levels": lambda im: im + 12 * np.sin(np.arange(im.shape[1]) * np.pi / 12),
}


def cell(images: list[Grey], eyes: Array, spoil: Callable[[Grey], Array]) -> str:
    """The figures of one set under one spoil."""

    def probe(image: Grey) -> irisfuse.Template | None:
        try:
            spoiled = np.clip(np.rint(spoil(image)), 0, 255).astype(np.uint8)
            return MODEL.pipeline.probe(MODEL.pipeline.capture(spoiled).texture, "left")
        except irisfuse.UnusableImageError:
            return None

    made = list(ordered_map(probe, images))
    probes, owners = list(filter(None, made)), eyes[[bool(one) for one in made]]
    refused = f"{1 - len(probes) / len(images):.0%} refused"
    impostors = np.tril(owners[:, None] != owners)
    if not impostors.any():
        return refused
    bank = Bank.of(probes, MODEL.pipeline.scorers)
    evidence = MODEL.pair_evidence(probes, "left", bank)[impostors]
    ratios = ", ".join(f"{np.mean(evidence >= k) * 10**k:.1f}" for k in (3, 4))
    return f"{ratios}; {np.sum(evidence >= 6)} of {len(evidence):,}; {refused}"


def main(tuning: bool) -> None:
    """Prints the table."""
    sets = {}
    for data in real_sets():
        if photos := [photo for photo in data.photos if TUNING[data.name](photo) == tuning]:
            photos = photos[:: -(-len(photos) // IMAGES)]
            eyes = numbered(f"{photo.subject} {photo.unit}" for photo in photos)
            sets[data.name] = [irisfuse.read_image(photo.file) for photo in photos], eyes
    row("Both images", *sets)
    for label, spoil in SPOILS.items():
        row(label, *(cell(*own, spoil) for own in sets.values()))


if __name__ == "__main__":
    main("--tuning" in sys.argv)
