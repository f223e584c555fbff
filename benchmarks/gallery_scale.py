"""A gallery of a million two-eye subjects, each job beside its floor.

    python benchmarks/gallery_scale.py [SUBJECTS]

The crowd's templates are random bits. A million take about 6 GB of disk and as much memory.
"""

import itertools
import resource
import sqlite3
import subprocess
import sys
import tempfile
import time
import tracemalloc
from contextlib import closing
from pathlib import Path

import numpy as np
from timing import race, report

from irisfuse.core.matching.hamming import best_counts
from irisfuse.core.values import UNITS
from irisfuse.datasets.rendered import render_dataset, render_sample
from irisfuse.gallery import Gallery
from irisfuse.gallery.shelves import Shelves
from irisfuse.gallery.store import SampleContent, Store

SCAN = """import sqlite3, sys
for row in sqlite3.connect(sys.argv[1]).execute("SELECT subject, unit, template FROM samples"): pass
"""


def crowded(path: Path, count: int, eyes: Path) -> Gallery:
    """A gallery of `count` subjects, the last of whom is the rendered ann."""
    gallery = Gallery.create(path)
    pipeline = gallery.model.pipeline
    like = pipeline.reference(pipeline.capture(eyes / "001/left/1.png").texture, "left")
    records = np.frombuffer(like.to_bytes() * 2, like.record_type).copy()
    rng = np.random.default_rng(0)
    with Store.open(path) as store, store.writing():
        for number in range(count - 1):
            for part in like.parts:
                bits = records[part]["words"][:, 0]
                bits[:] = rng.bit_generator.random_raw(bits.shape)
            contents = [
                SampleContent(unit, 1.0, bytes(8), record.tobytes())
                for unit, record in zip(UNITS, records, strict=True)
            ]
            store.add_samples(f"subject-{number}", contents)
    gallery.enroll("ann", eyes / "001/left/1.png", eyes / "001/right/1.png")
    return gallery


def children_time() -> float:
    """CPU seconds of the finished child processes."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def row(job: str, seconds: dict[str, float]) -> None:
    """The first of two timings over the second."""
    (_, ours), (floor, theirs) = seconds.items()
    report(job, f"{1000 * ours:,.1f} ms", f"{floor} {1000 * theirs:,.1f} ms", ours / theirs)


def main(folder: Path, count: int) -> None:
    """Prints the rows. The last column is our cost over the floor's, so lower is better."""
    eyes = folder / "eyes"
    render_dataset(eyes, subjects=1, samples=2)
    left, right = (eyes / f"001/{unit}/2.png" for unit in UNITS)
    small, large = crowded(folder / "small.db", 10, eyes), crowded(folder / "large.db", count, eyes)
    large = Gallery(large.path)
    model = large.model
    probes = {
        unit: model.pipeline.probe(model.pipeline.capture(image).texture, unit)
        for unit, image in zip(UNITS, (left, right), strict=True)
    }
    title = f"{count:,} subjects"
    verifications = {
        "large": lambda: large.verify("ann", left, right),
        "with ten": lambda: small.verify("ann", left, right),
    }
    row(f"verify, {title}", race(verifications, 30))

    command = [sys.executable, "-m", "irisfuse", "identify", "--left", left, "--right", right]
    processes = {
        "identify": lambda: subprocess.check_output([*command, "--gallery", large.path]),
        "SQL scan": lambda: subprocess.check_output([sys.executable, "-c", SCAN, large.path]),
    }
    row(f"identify in a fresh process, CPU, {title}", race(processes, 5, children_time))
    row(f"identify in a fresh process, wall, {title}", race(processes, 5, time.perf_counter))

    tracemalloc.start()
    assert large.identify(left, right).subject == "ann"
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    with closing(sqlite3.connect(large.path)) as db:
        (size,) = db.execute("SELECT sum(length(template)) FROM samples").fetchone()
    with Store.open(large.path) as store:
        cache: Shelves = large._shelves
        shelves = list(cache.map(lambda shelf: shelf, store, model, store.blocks.stamps()))
    report(f"peak memory, {title}", f"{peak / 1e6:,.0f} MB", f"{size / 1e6:,.0f} MB", peak / size)

    def kernel() -> None:
        for shelf in shelves:
            for part, index in shelf.bank.indexes.items():
                best_counts([probes[shelf.unit].parts[part]], index.codes, shelf.bank.size)

    newcomers = iter([[render_sample(100 + n, unit).image for unit in UNITS] for n in range(3)])
    names = map(str, itertools.count())
    best = race(
        {
            "identify": lambda: large.identify(left, right),
            "kernel": kernel,
            "enroll": lambda: large.enroll(next(names), *next(newcomers)),
        },
        rounds=3,
    )
    row(f"warm identify, {title}", {"identify": best["identify"], "kernel": best["kernel"]})
    row(f"enroll, {title}", {"enroll": best["enroll"], "identify": best["identify"]})


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000)
