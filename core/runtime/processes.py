"""Work on many images, shared between this process and some worker processes.

Segmenting and encoding are many short calls, between which threads would queue for the GIL. A
worker is only a short cut: whatever it fails to do is done here, where any error is raised too.
The workers are loky's, since `multiprocessing` would fork our threads or rerun the user's script.
"""

import atexit
import gc
import io
import os
import pickle
import signal
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from contextlib import closing, contextmanager, suppress
from functools import cache
from itertools import islice
from pathlib import Path
from queue import SimpleQueue
from threading import Lock, Thread
from typing import Any, TypeVar

from irisfuse.core.extension.contracts import Component
from irisfuse.core.runtime.blas import THREAD_VARIABLES
from irisfuse.core.runtime.parallel import keep_freed_memory, ordered_map, worker_count

T = TypeVar("T")
R = TypeVar("R")

_IMAGES_PER_WORKER = 300  # fewer are done before it has made up for its start
_MOST_WORKERS = 7  # unless more are asked for: each takes 200 MB
_IDLE_SECONDS = 30
_SAFE_PATH = "PYTHONSAFEPATH"
# loky would take a large job for a memory leak, and restart the worker without it.
_NEVER_RESTART = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e18"}

_idle: defaultdict[int, list[Executor]] = defaultdict(list)
"""Workers by the process that started them, since a fork must leave its parent's alone."""
_starting = Lock()
_job: Any = None
"""In a worker, the function that it maps. It may hold a whole gallery, so it is sent only once."""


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
    free: SimpleQueue[Executor | None] = SimpleQueue()
    for _ in range(cores - wanted):
        free.put(None)
    hiring = [Thread(target=lambda: free.put(_hired(job)), daemon=True) for _ in range(wanted)]

    def run(some: list[T]) -> list[R]:
        worker = free.get()
        try:
            if worker:
                with suppress(Exception):
                    return worker.submit(_map_job, some).result()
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


def _hired(job: bytes) -> Executor | None:
    """Give the job to an idle worker, or else to a new one. None if neither takes it."""
    for source in (_idle[os.getpid()].pop, _new_worker):
        with suppress(Exception):
            worker = source()
            worker.submit(_take_job, job, Path.cwd()).result()
            return worker
    return None


def _new_worker() -> Executor:
    """Start a worker, or raise an exception where none should be started."""
    from multiprocessing import parent_process

    from loky import ProcessPoolExecutor

    # A child of `multiprocessing` would wait at its end for its idle workers.
    if parent_process() or getattr(sys, "frozen", False):
        raise ChildProcessError
    with _safe_path():
        worker: Executor = ProcessPoolExecutor(
            max_workers=1,
            timeout=_IDLE_SECONDS,
            initializer=signal.signal,  # Ctrl-C is for the main process to answer
            initargs=(signal.SIGINT, signal.SIG_IGN),
            env=dict.fromkeys([*THREAD_VARIABLES, _SAFE_PATH], "1") | _NEVER_RESTART,
        )
        worker.submit(int)  # starts the process
    return worker


@contextmanager
def _safe_path() -> Iterator[None]:
    """Keep the Pythons that loky starts from importing files in the working folder."""
    with _starting:
        was_set = _SAFE_PATH in os.environ
        os.environ.setdefault(_SAFE_PATH, "1")
        try:
            yield
        finally:
            if not was_set:
                del os.environ[_SAFE_PATH]


def _take_job(job: bytes, folder: Path) -> None:
    global _job
    _prepare_worker()
    os.chdir(folder)
    _job = pickle.loads(job)
    gc.freeze()  # or loky's regular collections would search every imported module


def _map_job(items: list[Any]) -> list[Any]:
    return [_job(item) for item in items]


@cache
def _prepare_worker() -> None:
    def end_with(parent: int) -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(0)

    Thread(target=end_with, args=[os.getppid()], daemon=True).start()
    atexit.register(os._exit, 0)  # the parent waits for our end, and nothing here needs tidying
    keep_freed_memory()
    gc.set_threshold(500_000)  # most objects come from imports, and last to the end


class _BuiltInsOnly(pickle.Pickler):
    """Refuses other packages' plugins, which may hold a GPU or state that their user has set."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Component) and not type(value).__module__.startswith("irisfuse."):
            raise pickle.PicklingError
        return NotImplemented


def _pickled(function: object) -> bytes | None:
    with suppress(pickle.PicklingError):
        _BuiltInsOnly(job := io.BytesIO(), pickle.HIGHEST_PROTOCOL).dump(function)
        return job.getvalue()
    return None
