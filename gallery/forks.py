"""Makes a fork wait until no other thread is using a gallery.

A child inherits the locks that other threads hold, SQLite's among them, but not the threads that
would release them. It would find the gallery busy for ever.
"""

import os
import threading
from collections import Counter
from contextlib import ContextDecorator

_PATIENCE_SECONDS = 10  # a plugin may fork from a thread that a gallery call is waiting for


class _ForkGate(ContextDecorator):
    """Counts the threads that are inside. A waiting fork keeps further threads out."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._depths: Counter[int] = Counter()
        self._waiting_forks = 0

    def __enter__(self) -> None:
        thread = threading.get_ident()
        with self._changed:
            self._changed.wait_for(lambda: thread in self._depths or not self._waiting_forks)
            self._depths[thread] += 1

    def __exit__(self, *failure: object) -> None:
        with self._changed:
            self._depths -= Counter([threading.get_ident()])
            self._changed.notify_all()

    def close(self) -> None:
        thread = threading.get_ident()
        with self._changed:
            self._waiting_forks += 1
            self._changed.wait_for(lambda: self._depths.keys() <= {thread}, _PATIENCE_SECONDS)

    def reopen(self) -> None:
        with self._changed:
            self._waiting_forks -= 1
            self._changed.notify_all()

    def reopen_in_child(self) -> None:
        thread = threading.get_ident()
        self._changed, self._waiting_forks = threading.Condition(), 0
        self._depths = +Counter({thread: self._depths[thread]})


no_fork = _ForkGate()
"""A context, or a decorator, within which no other thread forks."""

if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=no_fork.close, after_in_parent=no_fork.reopen, after_in_child=no_fork.reopen_in_child
    )
