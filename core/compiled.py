"""Functions that numba compiles once and keeps on disk, with a word to whoever waits for that."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

F = TypeVar("F", bound=Callable[..., Any])

_KEPT = "Compiling for this processor. It takes a few seconds, and the result is kept."
_NOT_KEPT = (
    "Compiling for this processor, which takes a few seconds. There is no folder to keep the "
    "result in: set NUMBA_CACHE_DIR to a writable one."
)


class _Announcer(event.Listener):
    """numba tells its listeners of a compilation, and not of a load from its cache."""

    def __init__(self) -> None:
        self.messages: dict[object, str] = {}

    def on_start(self, started: event.Event) -> None:
        if message := self.messages.get(started.data["dispatcher"]):
            self.messages.clear()
            logging.getLogger("irisfuse").warning(message)

    def on_end(self, ended: event.Event) -> None:
        pass


class _Loading:
    """A numba context that is only made ready to load code, and not to compile any.

    numba's own `refresh` imports its whole library and SciPy's BLAS: a third of a `verify`.
    """

    def __init__(self, context: Any) -> None:
        self._context = context

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def refresh(self) -> None:
        rtsys.initialize(self._context)


class _QuickCache(FunctionCache):
    def load_overload(self, sig: Any, target_context: Any) -> Any:
        return super().load_overload(sig, _Loading(target_context))  # type: ignore[no-untyped-call]


_announcer = _Announcer()
event.register("numba:compile", _announcer)


def compiled(function: F) -> F:
    """`function` as machine code that frees the GIL."""
    dispatcher: Any = numba.njit(nogil=True, error_model="numpy")(function)
    message = _KEPT
    try:
        dispatcher._cache = _QuickCache(function)  # type: ignore[no-untyped-call]
    except RuntimeError:  # neither the package's folder nor the user's cache is writable
        message = _NOT_KEPT
    _announcer.messages[dispatcher] = message
    return cast("F", dispatcher)
