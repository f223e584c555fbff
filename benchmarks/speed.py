"""The whole table of speeds: runs each benchmark in turn, in a process of its own."""

import subprocess
import sys
from pathlib import Path

from timing import row

BENCHMARKS = (
    "kernel", "cosine", "staged", "images", "methods", "fusers", "metrics", "studies",
    "gallery_scale", "commands", "plugins",
)  # fmt: skip

if __name__ == "__main__":
    row("Job", "irisfuse", "Beside it", "Ratio")
    for name in sys.argv[1:] or BENCHMARKS:
        subprocess.run([sys.executable, Path(__file__).with_name(f"{name}.py")], check=True)
