"""Each paper's study as a whole process from cold, against its limit of two minutes.

`--large FOLDER` also runs the multi-unit study at CASIA-Thousand's size. The 20,000 images are
rendered into FOLDER, unless they are there already.
"""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from real_sets import real_images
from timing import report

PAPERS = {"selective-bits": "CASIA-Iris-Interval", "multi-unit": "CASIA-Iris-Lamp"}


def measure(job: str, limit: int, *arguments: object) -> None:
    """Runs one command, and prints its wall time against `limit` seconds."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "irisfuse", *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    wall, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    if status:
        raise SystemExit(f"Failed: {' '.join(command)}")
    ours = f"{wall:.1f} s ({cpu:.0f} s of CPU, {usage.ru_maxrss / 2**20:.2f} GB)"
    report(job, ours, f"limit {limit} s", limit / wall)


def study(folder: Path, protocol: str, limit: int) -> None:
    """From cold, then from the cache."""
    with TemporaryDirectory() as out:
        arguments = ("study", folder, "--protocol", protocol, "--out", out)
        measure(f"{protocol} study on {folder.name}, cold", limit, *arguments)
        if limit <= 120:
            measure(f"{protocol} study on {folder.name}, cached", limit, *arguments)


def main() -> None:
    """Skips a data set that is not there."""
    for protocol, name in PAPERS.items():
        if folder := real_images(name):
            study(folder, protocol, 120)
    if "--large" in sys.argv:
        folder = Path(sys.argv[sys.argv.index("--large") + 1])
        if not (folder / "1000" / "right" / "10.png").exists():
            from irisfuse import render_dataset

            render_dataset(folder, subjects=1000, samples=10, size=(640, 480))
        study(folder, "multi-unit", 600)


if __name__ == "__main__":
    main()
