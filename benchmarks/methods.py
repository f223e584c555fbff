"""Segmenters, encoders and selective bits, on one core. With --accuracy, the segmenters' errors.

$BASELINE may name a Python file whose `encode(path)` makes a template of an image; it is timed
beside ours. Data sets that are not under $IRISFUSE_DATA are skipped.
"""

import os
import runpy
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from real_sets import INTERVAL, LAMP, MMU, THOUSAND, real_images
from timing import race, report

import irisfuse
from irisfuse import Dataset, Pipeline, Recipe, Texture
from irisfuse.core.matching.bank import Bank
from irisfuse.core.values import Array
from irisfuse.datasets import Photo
from irisfuse.scoring import score
from irisfuse.study.file_metrics import metrics

BEST: dict[str, Any] = {"encoders": ["masek"]}
PAPER: dict[str, Any] = {
    "encoders": [{"name": "masek", "wavelength": 36}],
    "masks": False,
    "max_shift": 8,
    "shift_step": 1,
    "scale": "agreement",
    "sheet": {"brightness": "blocks"},
}
SUBSETS: list[tuple[str, str, Callable[[Photo], bool]]] = [
    (INTERVAL, "left", lambda photo: photo.unit == "left"),
    (INTERVAL, "right", lambda photo: photo.unit == "right"),
    (LAMP, "001-030", lambda photo: int(photo.subject) <= 30),
    (LAMP, "031-100, left", lambda photo: int(photo.subject) > 30 and photo.unit == "left"),
    (MMU, "all", lambda photo: True),
    (THOUSAND, "sample", lambda photo: True),
]


def each(job: Callable[[Any], object], items: Sequence[Any]) -> None:
    """Does the job on every item."""
    for item in items:
        job(item)


def segmenters(dataset: Dataset, masks: Path | None = None) -> None:
    """From image file to template with each segmenter, beside the baseline or else `neural`."""

    def template(pipeline: Pipeline, file: str) -> None:
        try:
            pipeline.reference(pipeline.capture(file).texture, "left")
        except irisfuse.UnusableImageError:
            return

    files = [str(photo.file) for photo in dataset.photos[:: max(len(dataset.photos) // 50, 1)]]
    choices: dict[str, Any] = {name: name for name in ("neural", "hough", "ellipse")}
    if masks:
        choices["given"] = {"name": "given", "masks": masks}
    jobs: dict[str, Callable[[str], object]] = {
        name: partial(template, Pipeline.of(Recipe(segmenter=choice, **BEST)))
        for name, choice in choices.items()
    }
    if baseline := os.environ.get("BASELINE"):
        jobs["baseline"] = runpy.run_path(baseline)["encode"]
    times = race({name: partial(each, job, files) for name, job in jobs.items()}, 3)
    rival = "baseline" if baseline else "neural"
    for name in choices:
        ours, theirs = (1e3 * times[key] / len(files) for key in (name, rival))
        job = f"Image to template with {name}, {dataset.name}, ms"
        report(job, f"{ours:.2f}", f"{rival} {theirs:.2f}", theirs / ours)


def encoders(textures: Sequence[Texture]) -> None:
    """From texture to reference and to probe, beside `masek`."""
    names = ("masek", "ma", "ko", "gabor")
    pipelines = {name: Pipeline.of(Recipe(encoders=[name])) for name in names}
    for role in ("reference", "probe"):
        jobs = {name: partial(getattr(pipelines[name], role), unit="left") for name in names}
        times = race({name: partial(each, job, textures) for name, job in jobs.items()})
        for name in names[1:]:
            ours, theirs = (1e3 * times[key] / len(textures) for key in (name, "masek"))
            job = f"Texture to {role} with {name}, ms"
            report(job, f"{ours:.2f}", f"masek {theirs:.2f}", theirs / ours)


def selective_bits(textures: Sequence[Texture], eyes: Array, label: str, **settings: Any) -> None:
    """The time to rank, and a half-sized comparison beside the two of the sum rule."""
    apart = Pipeline.of(Recipe(**settings | {"encoders": ["masek", "ko"]}))
    unfitted = Pipeline.of(apart.recipe.changed(template_fuser="selective-bits"))
    fuser, probes = unfitted.template_fusers["left"], [apart.probe(t, "left") for t in textures]
    fused = replace(
        unfitted, template_fusers={"left": fuser.with_state(fuser.fit(probes[:100], eyes[:100]))}
    )
    encoding = partial(each, partial(apart.probe, unit="left"), textures)
    times = race({"ranking": partial(fuser.fit, probes, eyes), "encoding": encoding}, 1)
    ours, theirs = times["ranking"], times["encoding"]
    job = f"Ranking the bits of masek and ko on {len(probes):,} images, {label}, s"
    report(job, f"{ours:.2f}", f"encoding them {theirs:.2f}", theirs / ours)

    def comparisons(pipeline: Pipeline) -> Callable[[], object]:
        bank = Bank.of(
            [pipeline.reference(texture, "left") for texture in textures], pipeline.scorers
        )
        shown = [pipeline.probe(texture, "left") for texture in textures[:32]]
        return partial(bank.compare, shown, workers=1)

    times = race({"fused": comparisons(fused), "sum": comparisons(apart)}, 15)
    half, whole = (1e9 * times[key] / 32 / len(textures) for key in ("fused", "sum"))
    job = f"A comparison, {label}, ns"
    report(job, f"6336 selective bits {half:.0f}", f"12640 by sum rule {whole:.0f}", whole / half)


def speed(scratch: Path) -> None:
    """Every timing. The 1,000 textures are 50 rendered eyes, each turned in 20 ways."""
    rendered = irisfuse.render_dataset(scratch / "rendered", 25, 1, difficulty=0.1)
    segmenters(rendered)
    for name in (INTERVAL, LAMP):
        if folder := real_images(name):
            segmenters(irisfuse.open_dataset(folder), real_images(f"{name}-masks"))
    upright = [Pipeline.of(Recipe()).capture(photo.file).texture for photo in rendered.photos]
    encoders(upright)
    textures = [texture.turned(turn // 4) for texture in upright for turn in range(20)]
    eyes = np.arange(len(textures)) // 20
    selective_bits(textures, eyes, "the paper's settings", **PAPER)
    selective_bits(textures, eyes, "default settings")


def accuracy(scratch: Path) -> None:
    """EER % / FNMR % at FMR 0.01% with `masek`, over all pairs of a unit, failures counted."""

    def rates(dataset: Dataset, **settings: Any) -> str:
        score(dataset, scratch / "scores.csv", model=Recipe(**settings))
        found = metrics(scratch / "scores.csv")
        return f"{100 * found.eer:.2f} / {100 * found.fnmr_at_fmr['0.0001']:.2f}"

    runs = [(*subset, BEST) for subset in SUBSETS]
    runs.append((INTERVAL, "left, the paper's settings", SUBSETS[0][2], PAPER))
    print("| Set | hough | ellipse |")
    for name, label, keep, settings in runs:
        if folder := real_images(name):
            dataset = irisfuse.open_dataset(folder).where(keep)
            cells = [rates(dataset, segmenter=s, **settings) for s in ("hough", "ellipse")]
            print(f"| {name}, {label} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as folder:
        (accuracy if "--accuracy" in sys.argv else speed)(Path(folder))
