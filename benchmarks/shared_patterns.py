"""Strangers who share a lens, a reflection or a camera's flaw: who gets in, and who is turned away.

    python benchmarks/shared_patterns.py [--patterns FILE] [--kind NAME] [--set NAME]

Each kind of pattern is laid over two images each of up to 200 eyes of a real set. `score` compares
them all. Then the first images go into galleries of 2, 50 and 200 eyes, and the second ones are
searched for. If $RELEASED names the `irisfuse` program of an earlier release, it makes galleries
too. FILE is a Python file with a table of `KINDS` like that of benchmarks/patterns.py.
"""

import os
import runpy
import subprocess
import tempfile
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import click
import cv2
import numpy as np
from real_sets import INTERVAL, LAMP, MMU, real_images
from timing import row

import irisfuse
from irisfuse.core.values import Array, Grey

EYES, SEARCHES = 200, 100
SIZES = (2, 50, 200)

Pattern = Callable[[Array, irisfuse.Segmentation], Array]
Found = tuple[Grey, irisfuse.Segmentation]


def two_of_each_eye(folder: Path) -> list[list[Found]]:
    """The first two images of each eye, from the last subject backwards: away from tuning."""
    eyes: dict[tuple[str, str], list[Path]] = {}
    for photo in irisfuse.open_dataset(folder).photos:
        eyes.setdefault((photo.subject, photo.unit), []).append(photo.file)
    chosen = [files[:2] for _, files in sorted(eyes.items(), reverse=True) if len(files) > 1]
    pipeline = irisfuse.open_model().pipeline
    images = ([irisfuse.read_image(file) for file in files] for files in chosen[:EYES])
    return [[(image, pipeline.segmenter.segment(image)) for image in own] for own in images]


def manifest(folder: Path, eyes: range, samples: range) -> Path:
    """Lists these images, each eye as the left one of a subject of its own."""
    lines = (f"{eye}-{sample}.bmp,{eye},left\n" for eye in eyes for sample in samples)
    (folder / "list.csv").write_text("path,subject,unit\n" + "".join(lines))
    return folder / "list.csv"


def searched(
    gallery: irisfuse.Gallery, folder: Path, enrolled: range, probes: list[int]
) -> Counter:
    """Counts the strangers that the gallery names, and the owners that it fails to."""
    counts = Counter(owners=len(set(probes) & set(enrolled)))
    for eye in probes:
        with suppress(irisfuse.UnusableImageError):
            found = gallery.identify(folder / f"{eye}-1.bmp", top=2).candidates
            named = {int(candidate.subject) for candidate in found if candidate.match}
            counts.update(strangers=len(named - {eye}), found=eye in named)
    return counts


def galleries(folder: Path, count: int, program: str | None) -> list[str]:
    """Strangers named by each size, and for the largest the owners refused and its own check."""
    probes, cells = list(range(0, count, max(count // SEARCHES, 1))), []
    for size in SIZES:
        enrolled, gallery = range(min(size, count)), irisfuse.Gallery(folder / "gallery.db")
        gallery.path.unlink(missing_ok=True)
        listed = manifest(folder, enrolled, range(1))
        if program:
            command = [program, "gallery", "import", listed, "--gallery", gallery.path]
            subprocess.run(command, capture_output=True, check=False)
        else:
            gallery.import_dataset(listed, workers=1)
        counts = searched(gallery, folder, enrolled, probes)
        cells.append(str(counts["strangers"]))
    verdict = gallery.check().code or "sound"
    return [", ".join(cells), f"{1 - counts['found'] / counts['owners']:.0%}", verdict]


def measured(eyes: list[list[Found]], pattern: Pattern, folder: Path) -> list[str]:
    """The cells of one row of the table."""
    for eye, own in enumerate(eyes):
        for sample, (image, iris) in enumerate(own):
            changed = np.rint(pattern(image.astype(float), iris)).clip(0, 255).astype(np.uint8)
            cv2.imwrite(str(folder / f"{eye}-{sample}.bmp"), changed)
    done = irisfuse.score(manifest(folder, range(len(eyes)), range(2)), folder / "s.csv", workers=1)
    cells = [
        f"{len(done.failures) / done.images:.0%}",
        f"{done.false_matches} of {done.impostor:,}",
        f"{done.false_non_matches / done.genuine:.0%}",
    ]
    for program in (None, *filter(None, [os.environ.get("RELEASED")])):
        cells += galleries(folder, len(eyes), program)
    return cells


@click.command(help=__doc__)
@click.option("--patterns", type=Path, default=Path(__file__).with_name("patterns.py"))
@click.option("--kind", "kinds", multiple=True, help="Only this kind.")
@click.option("--set", "sets", multiple=True, default=(INTERVAL, LAMP, MMU), help="Only this set.")
def main(patterns: Path, kinds: tuple[str, ...], sets: tuple[str, ...]) -> None:
    """Prints the table."""
    table = {"none": lambda eye, iris: eye} | runpy.run_path(str(patterns))["KINDS"]
    each = ["strangers named by 2, 50, 200", "owners refused", "check"]
    old = [f"Released: {title}" for title in each] if os.environ.get("RELEASED") else []
    row("Set", "Kind", "Images refused", "False matches", "Owners refused", *each, *old)
    for name in sets:
        if real := real_images(name):
            eyes = two_of_each_eye(real)
            for kind in kinds or table:
                with tempfile.TemporaryDirectory() as scratch:
                    row(name, kind, *measured(eyes, table[kind], Path(scratch)))


if __name__ == "__main__":
    main()
