"""The Hamming kernel: rotated probes against many references, masked or not.

References lie in tiles of eight, word by word, so that one vector holds the same word of eight
references and each rotation has its own accumulator: no sum across a vector is ever needed.
"""

import numpy as np

from irisfuse.core.hamming_tile import LANES, LINE, scan
from irisfuse.core.parallel import ordered_map
from irisfuse.core.values import Array

__all__ = ["LANES", "best_counts", "tiled"]

_WORDS_PER_THREAD = 4_000_000  # less work than this is done before a thread has started


def tiled(codes: Array) -> Array:
    """(references, planes, words) uint64 as (tiles, words, planes, LANES), padded with zeros."""
    count, planes, words = codes.shape
    shape = (-(-count // LANES), words, planes, LANES)
    size = 8 * int(np.prod(shape))
    memory = np.zeros(size + LINE, np.uint8)
    start = -memory.ctypes.data % LINE
    tiles = memory[start : start + size].view(np.uint64).reshape(shape)
    by_reference, whole = tiles.transpose(0, 3, 2, 1), count // LANES
    by_reference[:whole] = codes[: whole * LANES].reshape(whole, LANES, planes, words)
    by_reference[whole:, : count % LANES] = codes[whole * LANES :]
    return tiles


def best_counts(probes: Array, tiles: Array, weigh: bool = True, workers: int | None = 1) -> Array:
    """Compares every probe, at each of its rotations, with every reference.

    `probes` is (probes, rotations, planes, words) uint64: plane 0 holds the bits and plane 1, if
    there is one, the mask. Returns (3, probes, tiles * LANES) int32: at the best rotation, the
    bits that differ, the bits compared (0 without masks) and the rotation's index.

    The best rotation is the first with the least Hamming distance or, with masks and `weigh`,
    with the greatest (compared - 2 * differing) / sqrt(compared).
    """
    if probes.shape[2:] != (tiles.shape[2], tiles.shape[1]) or not probes.shape[1]:
        raise ValueError(f"probes of shape {probes.shape} don't fit tiles of shape {tiles.shape}")
    probes = np.ascontiguousarray(probes)
    out = np.empty((3, len(probes), len(tiles) * LANES), np.int32)
    threads = probes.size * len(tiles) // _WORDS_PER_THREAD
    if threads < 2 or workers == 1:
        scan(probes, tiles, 0, len(tiles), weigh, out)
        return out
    shares = min(threads, 64)  # small ones, so that a core that starts late holds nobody up

    def scan_share(share: int) -> None:
        start, stop = (len(tiles) * edge // shares for edge in (share, share + 1))
        scan(probes, tiles, start, stop, weigh, out)

    list(ordered_map(scan_share, range(shares), workers))
    return out
