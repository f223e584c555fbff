"""The Hamming kernel: rotated probes against references, masked or not.

A few references are compared directly. For many it pays to plan the work for each probe first.
"""

from collections.abc import Sequence
from typing import Protocol, Self

import numpy as np

from irisfuse.core.matching.hamming.direct import DirectCodes
from irisfuse.core.runtime.parallel import ordered_map
from irisfuse.core.template import Part
from irisfuse.core.values import Array

MANY = 256
_MOST_SLICED_WORDS = 1023  # their counts have 16 bits
_WORDS_PER_THREAD = 30_000_000  # less work than this is done before a thread has started


class Codes(Protocol):
    """References in blocks, laid out for the direct kernel or for the sliced one."""

    @property
    def width(self) -> int:
        """The number of references in a block."""

    @property
    def shape(self) -> tuple[int, ...]:
        """The numbers of planes and of words in a reference."""

    def some_bits(self, positions: Array) -> Self:
        """The same references with only the bits at `positions`, a multiple of 64 in number."""

    def scan(self, probe: Part, first: int, stop: int, weigh: bool, out: Array) -> None:
        """Fills the columns of (3, references) `out` that belong to these blocks."""


def laid_out(words: Array) -> Codes:
    """Lays out (references, planes, words) uint64 for the kernel that suits their number.

    Plane 0 holds the bits, and any plane 1 the mask.
    """
    if len(words) < MANY or words.shape[2] > _MOST_SLICED_WORDS:
        return DirectCodes(words.copy())
    from irisfuse.core.matching.hamming.sliced import SlicedCodes

    return SlicedCodes.of(words)


def best_counts(
    probes: Sequence[Part], codes: Codes, stop: int, weigh: bool = True, workers: int | None = 1
) -> Array:
    """Compares every probe, at each of its rotations, with the first `stop` references.

    Returns (3, probes, stop) int32: at the best rotation, the bits that differ, the bits compared
    (0 without masks) and the rotation's index.

    The best rotation is the first with the least Hamming distance or, with masks and `weigh`,
    with the greatest (compared - 2 * differing) / sqrt(compared).
    """
    for probe in probes:
        if probe.words.shape[1:] != codes.shape or not len(probe.words):
            raise ValueError(
                f"a probe of shape {probe.words.shape} doesn't fit {codes.shape} codes"
            )
    blocks = -(-stop // codes.width)
    out = np.empty((len(probes), 3, blocks * codes.width), np.int32)
    threads = 1 if workers == 1 else sum(p.words.size for p in probes) * stop // _WORDS_PER_THREAD
    # Small shares, so that a core that starts late holds nobody up.
    shares = max(min(threads, 64) // max(len(probes), 1), 1)

    def scan(job: int) -> None:
        probe, share = divmod(job, shares)
        first, last = (blocks * edge // shares for edge in (share, share + 1))
        codes.scan(probes[probe], first, last, weigh, out[probe])

    jobs = range(len(probes) * shares)
    list(map(scan, jobs) if threads < 2 else ordered_map(scan, jobs, workers))
    return out.swapaxes(0, 1)[..., :stop]
