"""Another Python process, which maps a function over what it is sent.

`multiprocessing` would either fork our threads or run the user's script again.
"""

import gc
import os
import pickle
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from threading import Timer
from typing import Any, Self

from irisfuse.core.runtime.blas import THREAD_VARIABLES
from irisfuse.core.runtime.parallel import keep_freed_memory

_IDLE_SECONDS = 30


class WorkerError(Exception):
    """The process has ended, for whatever reason."""


class Worker:
    """It ends when we do, on any error, or after half a minute without work."""

    def __init__(self) -> None:
        if not sys.executable or getattr(sys, "frozen", False):
            raise WorkerError
        settings = {"PYTHONPATH": os.pathsep.join(map(str, sys.path))} | dict.fromkeys(
            THREAD_VARIABLES, "1"
        )
        try:
            self._process: Any = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=os.environ | settings,
            )
        except OSError as error:
            raise WorkerError from error

    def take(self, job: bytes) -> Self:
        """Gives it a pickled function, and waits until it is ready to call that."""
        self._ask(job)
        return self

    def map(self, items: list[Any]) -> list[Any]:
        """The function of each item."""
        return list(self._ask(items))

    def close(self) -> None:
        """Ends the process."""
        self._process.kill()
        with suppress(OSError), self._process:
            pass

    def _ask(self, request: bytes | list[Any]) -> Any:
        try:
            _send((Path.cwd(), request), self._process.stdin)
            return pickle.load(self._process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            self.close()
            raise WorkerError from error


def _send(message: object, pipe: Any) -> None:
    pipe.write(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))
    pipe.flush()


def _serve() -> None:
    keep_freed_memory()
    gc.set_threshold(500_000)  # most objects come from imports, and last to the end
    while True:
        (patience := Timer(_IDLE_SECONDS, os._exit, [0])).start()
        try:
            folder, request = pickle.load(sys.stdin.buffer)
        finally:
            patience.cancel()
        os.chdir(folder)
        if isinstance(request, bytes):
            function, answer = pickle.loads(request), []
        else:
            answer = [function(item) for item in request]
        _send(answer, sys.stdout.buffer)


if __name__ == "__main__":
    _serve()
