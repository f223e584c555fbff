"""Functions that numba compiles once and keeps on disk.

Loading numba takes a quarter of a second, which is far more than a verification's comparisons do.
So it is imported only when a compiled function is first called, and small jobs ask
`worth_compiling` whether they had better do without.
"""

import hashlib
import logging
import math
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from pathlib import Path
from types import FunctionType
from typing import Any, Literal, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])

_COMPILING = "Compiling for this processor, which takes a few seconds."
_NOT_KEPT = "The compiled code can't be kept: set NUMBA_CACHE_DIR to a writable folder."

_patience = 0.12
"""The seconds that this process may still spend on work that compiled code would do faster."""
_unregistered: list[Callable[..., Any]] = []
_lock = threading.Lock()


def worth_compiling(seconds: float) -> bool:
    """Whether to use compiled code for a job that would take about `seconds` without it.

    The answer is no until such jobs have cost half as much as loading numba, and yes from then on.
    """
    global _patience
    _patience -= seconds
    return _patience < 0


def prefer_compiled() -> None:
    """Make `worth_compiling` say yes from now on, because much work is about to come."""
    worth_compiling(math.inf)


def reads(dtype: str, dimensions: int = 1, layout: Literal["C", "A"] = "C") -> str:
    """The numba type of an array that is only read. With layout "A" it need not be contiguous."""
    return f"Array({dtype}, {dimensions}, {layout!r}, readonly=True)"


def writes(dtype: str, dimensions: int = 1) -> str:
    """The numba type of a contiguous array that is written to."""
    return f"Array({dtype}, {dimensions}, 'C')"


def compiled(*arguments: str) -> Callable[[F], F]:
    """Make a function run as machine code that frees the GIL, for arguments of these numba types.

    Its `inlined` pieces must lie in its own folder. `inspect.unwrap` gives the plain function.
    """

    def decorate(function: F) -> F:
        ready: list[Callable[..., Any]] = []

        @wraps(function)
        def call(*given: Any) -> Any:
            if not ready:
                with _lock:
                    ready[:] = ready or [_machine_code(function, f"({', '.join(arguments)},)")]
            return ready[0](*given)

        return cast("F", call)

    return decorate


def inlined(function: F) -> F:
    """Let `compiled` functions call `function`, whose code then becomes part of theirs."""
    _unregistered.append(function)
    return function


def popcount(word: Any) -> int:
    """The number of set bits in a 64-bit integer: one instruction in compiled code."""
    return int(word).bit_count()


def _machine_code(function: Callable[..., Any], signature: str) -> Any:
    """Load the function from numba's cache, or else compile it."""
    prefer_compiled()
    numba = _numba()
    while _unregistered:
        _register(_unregistered.pop())
    # numba files code under its function's name, and misses any change to the pieces. With a
    # digest of all their sources in that name, an upgrade or an edit never finds old code.
    named = FunctionType(function.__code__, function.__globals__)
    named.__qualname__ += "_" + _digest(Path(function.__code__.co_filename).parent)
    options = {"nogil": True, "error_model": "numpy"}
    with suppress(Exception):
        return numba.njit(signature, cache=True, **options)(named)
    with suppress(Exception):  # unpickling a damaged cache can raise anything
        numba.njit(cache=True)(named).recompile()  # empties the function's cache
        return numba.njit(signature, cache=True, **options)(named)
    uncached = numba.njit(signature, **options)(named)
    _announce(_NOT_KEPT)
    return uncached


@cache
def _numba() -> Any:
    """Import numba, and teach it `popcount`."""
    import numba
    from numba.extending import intrinsic, overload

    def typed(_: Any, word: Any) -> Any:
        return numba.int64(word), lambda context, code, signature, words: code.ctpop(words[0])

    instruction: Any = intrinsic(typed)
    overload(popcount, inline="always")(lambda word: lambda word: instruction(word))
    return numba


def _register(piece: Callable[..., Any]) -> None:
    """numba asks for a piece only when it compiles, so that is when the user is told to wait."""
    from numba.extending import overload

    def implementation(*types: Any) -> Callable[..., Any]:
        _announce(_COMPILING)
        return piece

    # With constant arguments kept as literals, LLVM unrolls the loops that they bound.
    options: Any = {"forceinline": True, "error_model": "numpy"}
    overload(piece, jit_options=options, strict=False, prefer_literal=True)(implementation)


@cache
def _digest(folder: Path) -> str:
    sources = [*sorted(folder.glob("*.py")), Path(__file__)]
    return hashlib.sha256(b"".join(file.read_bytes() for file in sources)).hexdigest()[:12]


@cache
def _announce(message: str) -> None:
    logging.getLogger("irisfuse").warning(message)
