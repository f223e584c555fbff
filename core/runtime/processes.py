"""Work on many images, shared between this process and some workers.

Segmenting and encoding are many short calls, between which threads would queue for the GIL. A
worker is only a short cut: whatever it fails to do is done here, where any error is raised too.
"""

import atexit
import io
import os
import pickle
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from itertools import islice
from queue import SimpleQueue
from threading import Thread
from typing import Any, TypeVar

from irisfuse.core.extension.contracts import Component
from irisfuse.core.runtime.parallel import ordered_map, worker_count
from irisfuse.core.runtime.worker import Worker, WorkerError

T = TypeVar("T")
R = TypeVar("R")

_IMAGES_PER_WORKER = 300  # fewer are done before it has made up for its start
_MOST_WORKERS = 7  # unless more are asked for: each takes 200 MB

_idle: defaultdict[int, list[Worker]] = defaultdict(list)
"""By the process that started them, since a fork must leave its parent's alone."""


def process_map(
    function: Callable[[T], R], items: Iterable[T], workers: int | None, images: int, batch: int = 1
) -> Iterator[R]:
    """Like `ordered_map`, for work on about so many images, `batch` items at a time.

    The function, the items and the results must pickle. Cores that get no worker get a thread.
    """
    cores = worker_count(workers)
    wanted = min(cores - 1, images // _IMAGES_PER_WORKER, workers or _MOST_WORKERS)
    if not wanted or not (job := _pickled(function)):
        yield from ordered_map(function, items, cores)
        return
    free: SimpleQueue[Worker | None] = SimpleQueue()
    for _ in range(cores - wanted):
        free.put(None)
    hiring = [Thread(target=lambda: free.put(_hired(job)), daemon=True) for _ in range(wanted)]

    def run(some: list[T]) -> list[R]:
        worker = free.get()
        try:
            if worker:
                with suppress(WorkerError):
                    return worker.map(some)
                worker = None
            return [function(item) for item in some]
        finally:
            free.put(worker)

    rest = iter(items)
    for thread in hiring:
        thread.start()
    try:
        with closing(ordered_map(run, iter(lambda: list(islice(rest, batch)), []), cores)) as done:
            for results in done:
                yield from results
    finally:
        for thread in hiring:
            thread.join()
        _idle[os.getpid()].extend(filter(None, (free.get() for _ in range(free.qsize()))))


def _hired(job: bytes) -> Worker | None:
    """An idle worker that is still there, or else a new one, ready for the job."""
    with suppress(IndexError):
        while True:
            with suppress(WorkerError):
                return _idle[os.getpid()].pop().take(job)
    with suppress(WorkerError):
        return Worker().take(job)
    return None


@atexit.register
def dismiss() -> None:
    """Ends the idle workers."""
    for worker in _idle.pop(os.getpid(), []):
        worker.close()


class _BuiltInsOnly(pickle.Pickler):
    """Others' plugins may hold a GPU, or state that their user has set, so they stay here."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Component) and not type(value).__module__.startswith("irisfuse."):
            raise pickle.PicklingError
        return NotImplemented


def _pickled(function: object) -> bytes | None:
    with suppress(pickle.PicklingError):
        _BuiltInsOnly(job := io.BytesIO(), pickle.HIGHEST_PROTOCOL).dump(function)
        return job.getvalue()
    return None
