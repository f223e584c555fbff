"""Keeps BLAS to one thread while we work.

Our matrices are small and our own threads fill the cores. BLAS's threads then spin as they wait
for each other, which makes encoding several times slower.
"""

import os
import threading
from contextlib import ContextDecorator
from functools import cache
from typing import Any

THREAD_VARIABLES = ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")
"""If these are 1 when the numeric libraries load, those start no threads of their own."""


@cache
def _libraries() -> Any:
    import numpy  # noqa: F401 - it loads the BLAS that is to be found
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


class _OneThread(ContextDecorator):
    """Limits BLAS to one thread, for the whole process, until the last thread has left."""

    def __init__(self) -> None:
        self._lock, self._inside = threading.Lock(), 0
        self._limit: Any = None

    def __enter__(self) -> None:
        with self._lock:
            if not self._inside and os.environ.get("OPENBLAS_NUM_THREADS") != "1":
                self._limit = _libraries().limit(limits=1)
            self._inside += 1

    def __exit__(self, *failure: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside and self._limit:
                self._limit.restore_original_limits()
                self._limit = None


one_blas_thread = _OneThread()
"""A context manager or decorator, within which BLAS uses one thread."""
