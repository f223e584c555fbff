"""Side-by-side timing. The machine may be noisy, so rivals take turns and each keeps its best."""

import os
import subprocess
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from threading import Event, Thread
from typing import NamedTuple

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # as irisfuse does, for the rivals that use onnxruntime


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


class Cost(NamedTuple):
    """Of one process, with its workers."""

    wall: float
    cpu: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.wall:.1f} s ({self.cpu:.1f} s of CPU), {self.megabytes:,.0f} MB"


def watch_memory(pid: int, ended: Event, kilobytes: list[float]) -> None:
    """Adds up the memory of a process and its children, ten times a second."""
    import psutil  # the peers' own Pythons import this module too, and lack it

    while not ended.wait(0.1):
        with suppress(psutil.Error):
            family = [parent := psutil.Process(pid), *parent.children()]
            kilobytes.append(sum(each.memory_info().rss for each in family) / 1024)


def cost_of(*command: object) -> Cost:
    """Runs a command that must succeed. Linux counts our own peak of memory as its least."""
    start, words = time.perf_counter(), list(map(str, command))
    process = subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    ended, kilobytes = Event(), []
    Thread(target=watch_memory, args=(process.pid, ended, kilobytes)).start()
    _, status, usage = os.wait4(process.pid, 0)
    wall = time.perf_counter() - start
    ended.set()
    if os.waitstatus_to_exitcode(status) not in (0, 3):  # `inspect` may meet an unusable image
        raise SystemExit(f"Failed: {' '.join(words[:9])}")
    return Cost(wall, usage.ru_utime + usage.ru_stime, max([usage.ru_maxrss, *kilobytes]) / 1024)


def row(*cells: object) -> None:
    """One row of a table, in Markdown."""
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def report(job: str, ours: str, theirs: str, ratio: float) -> None:
    """One row of the table of speeds."""
    row(job, ours, theirs, f"{ratio:,.2f}")
