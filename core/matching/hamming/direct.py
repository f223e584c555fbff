"""The Hamming kernel for a few references: it counts each pair's bits word by word."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from irisfuse.core.matching.hamming.best_rotation import choose
from irisfuse.core.matching.hamming.uncompiled import is_small, scan_uncompiled
from irisfuse.core.runtime.compiled import compiled, popcount, reads, writes
from irisfuse.core.template import Part, some_bits
from irisfuse.core.values import Array

WIDTH = 32
"""The references that meet all rotations while they are in the cache."""


@dataclass(frozen=True, eq=False)
class DirectCodes:
    """References as they are stored."""

    words: Array
    """(references, planes, words) uint64, contiguous."""
    width = WIDTH

    @property
    def shape(self) -> tuple[int, ...]:
        """The numbers of planes and of words in a reference."""
        return self.words.shape[1:]

    def some_bits(self, positions: Array) -> Self:
        """The same references with only the bits at `positions`."""
        return type(self)(some_bits(self.words, positions))

    def scan(self, probe: Part, first: int, stop: int, weigh: bool, out: Array) -> None:
        """Fills the columns of (3, references) `out` that belong to these blocks."""
        references = self.words[first * WIDTH : stop * WIDTH]
        if is_small(probe.words, references):
            scan_uncompiled(probe.words, references, weigh, out[:, first * WIDTH :])
            return
        counts, merits = (
            np.zeros((2, len(probe.words), WIDTH), np.int32),
            np.empty(WIDTH, np.float32),
        )
        _scan(
            np.ascontiguousarray(probe.words), self.words, counts, merits, first, stop, weigh, out
        )


@compiled(
    reads("uint64", 3),
    reads("uint64", 3),
    writes("int32", 3),
    writes("float32"),
    "int64",
    "int64",
    "boolean",
    writes("int32", 2),
)
def _scan(
    probe: Array,
    references: Array,
    counts: Array,
    merits: Array,
    first: int,
    stop: int,
    weigh: bool,
    out: Array,
) -> None:
    rotations, planes, words = probe.shape
    for index in range(first, stop):
        block = references[index * WIDTH : (index + 1) * WIDTH]
        for rotation in range(rotations):
            own = probe[rotation]
            for at in range(len(block)):
                theirs, differing, compared = block[at], 0, 0
                if planes == 1:
                    for word in range(words):
                        differing += popcount(own[0, word] ^ theirs[0, word])
                else:
                    for word in range(words):
                        both = own[1, word] & theirs[1, word]
                        differing += popcount((own[0, word] ^ theirs[0, word]) & both)
                        compared += popcount(both)
                counts[0, rotation, at], counts[1, rotation, at] = differing, compared
        choose(counts[0], counts[1][: rotations * (planes - 1)], weigh, merits, out, index)
