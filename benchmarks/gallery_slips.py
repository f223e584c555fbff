"""Operators' slips on the real sets under $IRISFUSE_DATA: flipped images and swapped eyes.

python benchmarks/gallery_slips.py [slips] [false_alarms] [strangers]
"""

import sys
import tempfile
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np
from gallery_rates import by_eye, share
from real_sets import real_sets
from timing import row

from irisfuse import Gallery, GalleryError, UnusableImageError, open_model, read_image
from irisfuse.core.matching.bank import Bank
from irisfuse.gallery.enrolment.new_sample import FLIPS, pair_evidence, prepare

PEOPLE = 50
WAYS = {
    "As taken": np.asarray,
    "Mirrored": np.fliplr,
    "Flipped top to bottom": np.flipud,
    "Turned by 180°": lambda image: np.rot90(image, 2),
}


def slips(folder: Path) -> None:
    """Enrols 50 people, then tries other images of each under a new id, and with sides swapped."""
    row("Set", "People", "Eyes", *(f"{way}: enrolled twice" for way in WAYS), "Said to be swapped")
    for dataset in real_sets():
        gallery, again = Gallery(folder / f"{dataset.name}.db"), {}
        for subject, own in by_eye(dataset).items():
            if len(again) < PEOPLE and min(map(len, own.values())) > 1:
                with suppress(UnusableImageError, GalleryError):
                    gallery.enroll(subject, *(files[0] for files in own.values()))
                    again[subject] = [read_image(files[1]) for files in own.values()]
        if not again:
            continue
        swapped = 0
        for left, right in again.values():
            with suppress(UnusableImageError):
                swapped += any("swapped" in note for note in gallery.identify(right, left).notes)
        for eyes in (2, 1):
            cells = []
            for turn in WAYS.values():
                tally = Counter(
                    _enrolled_again(gallery, [turn(image) for image in images[:eyes]])
                    for images in again.values()
                )
                cells.append(f"{tally['stored']} ({tally['poor']} too poor)")
            row(dataset.name, len(again), eyes, *cells, swapped if eyes == 2 else "-")


def _enrolled_again(gallery: Gallery, images: list[np.ndarray]) -> str:
    try:
        gallery.enroll("again", *images)
    except UnusableImageError:
        return "poor"
    except GalleryError:
        return "refused"
    gallery.remove("again")
    return "stored"


def false_alarms(folder: Path) -> None:
    """Enrols every set into one gallery, and lists whom the check takes for somebody else."""
    gallery, enrolled = Gallery(folder / "all.db"), 0
    for dataset in real_sets():
        for subject, own in by_eye(dataset).items():
            with suppress(UnusableImageError):
                firsts = (files[:1] for files in own.values())
                done = gallery.enroll(f"{dataset.name} {subject}", *firsts, force=True)
                enrolled += 1
                for note in done.notes:
                    if "already enrolled" in note:
                        print(note)
    pairs = gallery.duplicates()
    row("Alarms", share(len({pair.subjects[1] for pair in pairs}), enrolled))
    for pair in pairs:
        row(" and ".join(pair.subjects), f"{pair.score:.1f}")


def strangers(folder: Path) -> None:
    """Whether flipped probes keep to the calibration, on which the false alarm rate rests."""
    model, levels = open_model(), (3, 4, 5, 6)
    row("Set", "Probes", "Pairs of strangers", *(f"Observed at 1e-{level}" for level in levels))
    for dataset in real_sets():
        owners, samples = [], []
        for subject, own in by_eye(dataset).items():
            for unit, file in [(unit, files[0]) for unit, files in own.items() if files]:
                with suppress(UnusableImageError):
                    samples.append(prepare(model, unit, file, accept_poor=False))
                    owners.append(subject)
        bank = Bank.of([sample.probes["left"] for sample in samples], model.pipeline.scorers)
        flipped = [sample.flipped(model, how) for how in FLIPS for sample in samples]
        for title, probes in ("As taken", samples), ("Flipped", flipped):
            apart = np.not_equal.outer(owners * (len(probes) // len(owners)), owners)
            evidence = pair_evidence(model, probes, "left", bank)[apart]
            rates = (f"{np.mean(evidence >= level):.1e}" for level in levels)
            row(dataset.name, title, f"{evidence.size:,}", *rates)


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (slips, false_alarms, strangers)}
    with tempfile.TemporaryDirectory() as scratch:
        for chosen in sys.argv[1:] or jobs:
            jobs[chosen](Path(scratch))
