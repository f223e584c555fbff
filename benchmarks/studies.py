"""Each paper's study as a whole process from cold, against its limit of two minutes.

`--large FOLDER` also runs the multi-unit study at CASIA-Thousand's size. The 20,000 images are
rendered into FOLDER, unless they are there already.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from real_sets import real_images
from timing import cost_of, report

PAPERS = {"selective-bits": "CASIA-Iris-Interval", "multi-unit": "CASIA-Iris-Lamp"}


def measure(job: str, limit: int, *arguments: object) -> None:
    """Runs one command, and prints its wall time against `limit` seconds."""
    cost = cost_of(sys.executable, "-m", "irisfuse", *arguments)
    report(job, str(cost), f"limit {limit} s", limit / cost.wall)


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
