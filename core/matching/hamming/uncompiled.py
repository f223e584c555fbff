"""The Hamming kernel in plain numpy, for jobs that are done before numba would have loaded."""

import numpy as np

from irisfuse.core.runtime.compiled import worth_compiling
from irisfuse.core.values import Array

_SECONDS_PER_CALL, _SECONDS_PER_WORD = 4e-5, 1.2e-9
_BLOCK_WORDS = 120_000  # so that the intermediate arrays stay in the cache


def is_small(probe: Array, references: Array) -> bool:
    """Whether comparing these words is better left to `scan_uncompiled`."""
    return not worth_compiling(_SECONDS_PER_CALL + _SECONDS_PER_WORD * probe.size * len(references))


def scan_uncompiled(probe: Array, references: Array, weigh: bool, out: Array) -> None:
    """Fill the first columns of `out` with exactly what the compiled kernels would put there."""
    differing, compared = np.zeros((2, len(references), len(probe)), np.int32)
    masked, block = probe.shape[1] == 2, max(_BLOCK_WORDS // probe.size, 1)
    for start in range(0, len(references), block):
        rows = slice(start, start + block)
        unequal = probe[:, 0] ^ references[rows, None, 0]
        if masked:
            both = probe[:, 1] & references[rows, None, 1]
            unequal &= both
            compared[rows] = np.bitwise_count(both).sum(axis=2, dtype=np.int32)
        differing[rows] = np.bitwise_count(unequal).sum(axis=2, dtype=np.int32)
    merit: Array = (-differing).astype(np.float32)
    if masked:  # in the steps and the precision of `choose`, so that near ties fall the same way
        count = compared.astype(np.float32)
        surplus = count + merit + merit
        merit = surplus * (np.abs(surplus) if weigh else 1) / np.maximum(count, 1)
    each, best = np.arange(len(references)), merit.argmax(axis=1)
    out[:, : len(each)] = differing[each, best], compared[each, best], best
