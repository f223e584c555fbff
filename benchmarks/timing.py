"""Side-by-side timing. The machine may be noisy, so rivals take turns and each keeps its best."""

import os
import time
from collections.abc import Callable, Mapping
from pathlib import Path


def race(
    rivals: Mapping[str, Callable[[], object]],
    rounds: int = 5,
    clock: Callable[[], float] = time.process_time,
) -> dict[str, float]:
    """Each rival's least seconds over the rounds, of CPU time unless another clock is given."""
    best = dict.fromkeys(rivals, float("inf"))
    for _ in range(rounds):
        for name, run in rivals.items():
            start = clock()
            run()
            best[name] = min(best[name], clock() - start)
    return best


def report(job: str, ours: str, theirs: str, ratio: float) -> None:
    """One row of the table, in Markdown."""
    print(f"| {job} | {ours} | {theirs} | {ratio:,.2f} |", flush=True)


def real_images(name: str) -> Path | None:
    """The named data set under $IRISFUSE_DATA, if it is there."""
    root = os.environ.get("IRISFUSE_DATA")
    return Path(root, name) if root and Path(root, name).is_dir() else None
