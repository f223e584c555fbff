"""Whole commands beside their floors, and how their cost grows with ten times the input.

$BASELINE may name a program that takes `OUT IMAGE...` and scores all pairs; it is run beside ours.
"""

import os
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from real_sets import INTERVAL, real_images
from timing import Cost, cost_of, race, report, row

import irisfuse
from irisfuse.study.comparing.all_pairs import PairScorer, all_pairs
from irisfuse.study.comparing.captures import Captures
from irisfuse.study.comparing.samples import samples_of

PROGRAM = Path(sys.executable).with_name("irisfuse")
LIBRARIES = "import click, cv2, numpy, onnxruntime, pluggy, pydantic, sqlite3, PIL.Image"


def beside(job: str, ours: list[object], name: str, theirs: list[object], rounds: int) -> None:
    """Two processes in wall time. The ratio is ours over theirs, so lower is better."""
    rivals = {"ours": partial(cost_of, *ours), "theirs": partial(cost_of, *theirs)}
    own, other = race(rivals, rounds, time.perf_counter).values()
    report(f"{job}, wall time", f"{own:.3f} s", f"{name} {other:.3f} s", own / other)


def floors(folder: Path) -> None:
    """Start-up, and `score` beside the baseline."""
    python = [sys.executable, "-c"]
    beside("`--help`", [PROGRAM, "--help"], "importing click", [*python, "import click"], 20)
    irisfuse.render_dataset(folder, subjects=1, samples=2)
    gallery = irisfuse.Gallery(folder / "staff.db")
    gallery.enroll("ann", folder / "001/left/1.png", folder / "001/right/1.png")
    eyes = [f"--{unit}={folder}/001/{unit}/2.png" for unit in ("left", "right")]
    verify = [PROGRAM, "verify", "ann", *eyes, "--gallery", gallery.path]
    beside("`verify`", verify, "importing its libraries", [*python, LIBRARIES], 10)
    if (real := real_images(INTERVAL)) and (baseline := os.environ.get("BASELINE")):
        files = [photo.file for photo in irisfuse.open_dataset(real).photos if photo.unit == "left"]
        ours = [PROGRAM, "score", real, "--unit", "left", "--out", folder / "scores.csv"]
        theirs = [sys.executable, baseline, folder / "scores.npy", *files]
        beside("`score` on Interval left eyes", ours, "baseline", theirs, 2)


def cores(data: irisfuse.Dataset) -> None:
    """Segmenting and scoring all pairs, on every core and on one."""
    pipeline = irisfuse.open_model().pipeline
    scorer = PairScorer(pipeline, "left", Captures.of(pipeline, data.photos).textures)
    samples = samples_of(photo for photo in data.photos if photo.unit == "left") * 2
    jobs = {
        "Segmenting": lambda n: Captures.of(pipeline, data.photos[:400], n),
        "Scoring all pairs": lambda n: sum(map(len, all_pairs([scorer], samples, None, n))),
    }
    for name, job in jobs.items():
        times = race({str(n): partial(job, n) for n in (None, 1)}, 2, time.perf_counter)
        every, one = times.values()
        report(f"{name} on every core", f"{every:.2f} s", f"one core {one:.2f} s", one / every)


def costs(data: irisfuse.Dataset, folder: Path) -> dict[str, Cost]:
    """Each command that takes a data set, or a file made from one."""
    folder.mkdir()
    manifest, scores, gallery = folder / "m.csv", folder / "s.csv", ["--gallery", folder / "g.db"]
    lines = (f"{photo.file},{photo.subject},{photo.unit}\n" for photo in data.photos)
    manifest.write_text("path,subject,unit\n" + "".join(lines))
    jobs: dict[str, list[object]] = {
        "inspect": [photo.file for photo in data.photos],
        "score": [manifest, "--out", scores],
        "metrics": [scores],
        "fuse": [scores, "--splits", 2, "--out", folder / "fuse"],
        "study": [manifest, "--out", folder / "study"],
        "train": [manifest, "--out", folder / "m.model"],
        "gallery import": [manifest, *gallery],
        "gallery list": gallery,
        "gallery check": gallery,
        "gallery backup": [folder / "copy.db", *gallery],
        "identify": ["--left", data.photos[0].file, *gallery],
    }
    return {name: cost_of(PROGRAM, *name.split(), *arguments) for name, arguments in jobs.items()}


def growth(data: irisfuse.Dataset, folder: Path) -> None:
    """Ten times the images make a hundred times the pairs."""
    few = data.where(lambda photo: int(photo.subject) <= len(data.subjects) // 10)
    small, large = costs(few, folder / "small"), costs(data, folder / "large")
    row("Command", *(f"{len(each.photos):,} images" for each in (few, data)))
    for name in small:
        row(f"`{name}`", small[name], large[name])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        # Growth goes first, while this process is too small to set a floor under the memory.
        if "--floors" not in sys.argv:
            eyes = irisfuse.render_dataset(Path(scratch, "eyes"), 200, 4, size=(240, 180))
            growth(eyes, Path(scratch))
            cores(eyes)
        floors(Path(scratch, "floors"))
