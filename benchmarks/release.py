"""`score` and `verify` beside an earlier release, whose `irisfuse` program $RELEASED names.

Each job is timed with today's default model, and with the release's own model and gallery. The
figures are CPU time, and the ratio is ours over the release's, so lower is better.
"""

import os
import resource
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

from real_sets import INTERVAL, MMU, real_images
from timing import row

import irisfuse

OURS, THEIRS = Path(sys.executable).with_name("irisfuse"), Path(os.environ["RELEASED"])
SAVE_MODEL = "import irisfuse, sys; irisfuse.save_model(irisfuse.open_model(), sys.argv[1])"
WARM = """import irisfuse, sys, time
gallery, name, left, right = irisfuse.Gallery(sys.argv[1]), *sys.argv[2:]
assert gallery.verify(name, left, right)
start = time.process_time()
for _ in range(100):
    gallery.verify(name, left, right)
print((time.process_time() - start) / 100)"""


def seconds(*command: object) -> float:
    """The CPU time of a command, or the time that a Python program prints."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    done = subprocess.run(list(map(str, command)), capture_output=True, check=True)
    spent = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    return float(done.stdout) if WARM in command else spent


def race(job: str, commands: Mapping[str, list[object]], rounds: int) -> None:
    """The commands take turns, and each keeps its best time. The first is the release's."""
    times = [[seconds(*command) for command in commands.values()] for _ in range(rounds)]
    theirs, *ours = map(min, zip(*times, strict=True))
    row(job, f"{theirs:.3g} s", *(f"{own:.3g} s ({own / theirs:.2f})" for own in ours))


def main(folder: Path, real: Mapping[str, Path]) -> None:
    """Prints the table."""
    seconds(THEIRS.with_name("python"), "-Ic", SAVE_MODEL, folder / "old.model")
    programs = {"released": THEIRS, "old": OURS, "new": OURS}
    row("Job", "The release", "Now, with its model", "Now")
    for name, data in real.items():
        job = ["score", data, "--unit", "left", "--workers", 1, "--out", folder / "scores.csv"]
        commands = {key: [program, *job] for key, program in programs.items()}
        commands["old"] += ["--model", folder / "old.model"]
        race(f"`score`, {name}, left eyes", commands, 3)
    files = {key: folder / f"{key}.db" for key in programs}
    for key in ("released", "new"):
        seconds(programs[key], "gallery", "import", real[MMU], "--gallery", files[key])
    shutil.copy(files["released"], files["old"])
    photos = irisfuse.open_dataset(real[MMU]).photos
    name = photos[0].subject
    left, right = (
        {p.unit: p.file for p in photos if p.subject == name}[u] for u in ("left", "right")
    )
    job = ["verify", name, "--left", left, "--right", right, "--gallery"]
    race("`verify`, both eyes", {k: [p, *job, files[k]] for k, p in programs.items()}, 8)
    pythons = {key: program.with_name("python") for key, program in programs.items()}
    warm = {key: [own, "-Ic", WARM, files[key], name, left, right] for key, own in pythons.items()}
    race("`Gallery.verify`, both eyes, warm", warm, 4)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), {name: real for name in (MMU, INTERVAL) if (real := real_images(name))})
