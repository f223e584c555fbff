"""Work spread over threads. Image decoding, OpenCV, the network and the kernel free the GIL."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from irisfuse.core.runtime.blas import one_blas_thread

T = TypeVar("T")
R = TypeVar("R")

Progress = Callable[[str, int, int], None]
"""A function that is called with a task's name, the work done so far, and the total."""


def silent(task: str, done: int, total: int) -> None:
    """A `Progress` that shows nothing."""


def worker_count(workers: int | None = None) -> int:
    """`workers`, or one for each core that this process may use."""
    if workers:
        return workers
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def keep_freed_memory() -> None:
    """Make glibc reuse freed buffers, by freeing a large one.

    Otherwise it would hand each buffer back to the system, and fault it in again.
    """
    np.empty(31 * 2**20, np.uint8)


def ordered_map(
    function: Callable[[T], R], items: Iterable[T], workers: int | None = None
) -> Generator[R, None, None]:
    """Like `map`, in threads, working only a little ahead of the consumer."""
    threads = worker_count(workers)
    keep_freed_memory()
    # Here and not in the pool: threadpoolctl heeds only the thread that first set a limit.
    with one_blas_thread:
        yield from map(function, items) if threads == 1 else _pooled(function, items, threads)


def _pooled(function: Callable[[T], R], items: Iterable[T], threads: int) -> Iterator[R]:
    pool = ThreadPoolExecutor(threads)
    pending: deque[Future[R]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > 4 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
