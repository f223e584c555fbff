"""Chooses the rotation of a probe that fits each reference best."""

import numpy as np

from irisfuse.core.runtime.compiled import inlined
from irisfuse.core.values import Array


@inlined
def choose(
    differing: Array, compared: Array, weigh: bool, merits: Array, out: Array, block: int
) -> None:
    """Fills a block of (3, references) `out` with both counts at the best rotation, and its index.

    The counts are (rotations, references in a block). Without masks, `compared` is empty.
    """
    start = np.uint64(block * len(merits))
    best = out[2][start:]
    for at in range(len(merits)):
        merits[at], best[at] = -np.inf, 0
    for rotation in range(len(differing)):
        for at in range(len(merits)):
            merit = np.float32(-differing[rotation, at])
            if len(compared):
                count = np.float32(compared[rotation, at])
                surplus = count + merit + merit
                # The signed square needs no root.
                merit = surplus * (abs(surplus) if weigh else np.float32(1))
                merit /= max(count, np.float32(1))
            # Maxima, since a vector's conditional store is slow.
            best[at] = max(best[at], np.int32(rotation * (merit > merits[at])))
            merits[at] = max(merits[at], merit)
    for at in range(len(merits)):
        column, chosen = start + np.uint64(at), np.uint32(best[at])
        out[0, column] = differing[chosen, at]
        out[1, column] = compared[chosen, at] if len(compared) else 0
