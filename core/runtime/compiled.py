"""Functions that numba compiles once and keeps on disk, with a word to whoever waits for that."""

import logging
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any, ClassVar, Literal, TypeVar, cast

import numba
from numba.core import types
from numba.core.caching import FunctionCache
from numba.core.compiler_lock import global_compiler_lock
from numba.core.runtime import rtsys
from numba.extending import intrinsic

F = TypeVar("F", bound=Callable[..., Any])

MODULES = (
    "fusion.guard_kernel",
    "matching.hamming.direct",
    "matching.hamming.sliced",
    "matching.hamming.slices",
    "matching.hamming.tally_plan",
)
"""Those with compiled functions. The first use compiles them all, so that no later one waits."""

_KEPT = "Compiling for this processor. It takes a few seconds, and the result is kept."
_NOT_KEPT = (
    "Compiling for this processor, which takes a few seconds. There is no folder to keep the "
    "result in: set NUMBA_CACHE_DIR to a writable one."
)


def reads(dtype: str, dimensions: int = 1, layout: Literal["C", "A"] = "C") -> Any:
    """The type of an array that is only read. With layout "A" it need not be contiguous."""
    return types.Array(getattr(types, dtype), dimensions, layout, readonly=True)


def writes(dtype: str, dimensions: int = 1) -> Any:
    """The type of a contiguous array that is written to."""
    return types.Array(getattr(types, dtype), dimensions, "C")


def compiled(*arguments: Any, makes_arrays: bool = False) -> Callable[[F], F]:
    """Makes a function into machine code that frees the GIL, for arguments of these types alone.

    One that makes no arrays loads without numba's runtime, which takes 30 ms to start.
    """

    def decorate(function: F) -> F:
        return cast("F", _Compiled(function, arguments, makes_arrays))

    return decorate


def inlined(function: F) -> F:
    """`function` as a piece of `compiled` ones. It can't make an array.

    numba compiles again when the file of a `compiled` function changes, but not that of a piece.
    """
    return cast("F", _njit(function, forceinline=True, no_cpython_wrapper=True, _nrt=False))


def _njit(function: Callable[..., Any], **options: Any) -> Any:
    return cast("Any", numba).njit(error_model="numpy", no_cfunc_wrapper=True, **options)(function)


def _type_popcount(_: Any, word: Any) -> Any:
    return types.int64(word), lambda context, code, signature, words: code.ctpop(words[0])


popcount: Any = intrinsic(_type_popcount)
"""The set bits of a 64-bit integer, in compiled code."""


class _Loading:
    """A numba context that is only made ready to load code, and not to compile any.

    numba's own `refresh` imports its whole library and SciPy's BLAS: a third of a `verify`.
    """

    def __init__(self, context: Any, makes_arrays: bool) -> None:
        self._context, self._makes_arrays = context, makes_arrays

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def refresh(self) -> None:
        if self._makes_arrays:
            rtsys.initialize(self._context)


class _QuickCache(FunctionCache):
    makes_arrays = True

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        context = _Loading(target_context, self.makes_arrays)
        found = super().load_overload(sig, context)  # type: ignore[no-untyped-call]
        if found is None:
            _announce(_KEPT)
        return found


@cache
def _announce(message: str) -> None:
    logging.getLogger("irisfuse").warning(message)


class _Compiled:
    every: ClassVar[list["_Compiled"]] = []

    def __init__(
        self, function: Callable[..., Any], arguments: tuple[Any, ...], makes_arrays: bool
    ) -> None:
        self._function, self._arguments, self._makes_arrays = function, arguments, makes_arrays
        self._ready: Callable[..., Any] | None = None
        self.every.append(self)

    def __call__(self, *given: Any) -> Any:
        if not self._ready and self._prepare():
            for module in MODULES:
                import_module(f"irisfuse.core.{module}")
            for other in self.every:
                other._prepare()
        return cast("Any", self._ready)(*given)

    def _prepare(self) -> bool:
        """Whether the function had to be compiled, and is now on disk."""
        with global_compiler_lock:
            if self._ready:
                return False
            dispatcher = _njit(self._function, nogil=True, _nrt=self._makes_arrays)
            try:
                dispatcher._cache = _QuickCache(self._function)  # type: ignore[no-untyped-call]
                dispatcher._cache.makes_arrays = self._makes_arrays
            except RuntimeError:  # neither the package's folder nor the user's cache is writable
                _announce(_NOT_KEPT)
            dispatcher.compile(self._arguments)
            dispatcher.disable_compile()
            self._ready = dispatcher
            return bool(dispatcher.stats.cache_misses and dispatcher.stats.cache_path)
