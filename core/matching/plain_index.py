"""Searching with a matcher that defines only `compare`.

The matcher gets each rotation of a probe as a row, and the references a batch at a time.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from irisfuse.core.extension.checked import checked_preparation, checked_scores
from irisfuse.core.extension.contracts import Matcher
from irisfuse.core.matching.comparison import BitComparison, Comparison
from irisfuse.core.runtime.blas import one_blas_thread
from irisfuse.core.template import Part, VectorPart
from irisfuse.core.values import Array, Floats

# A matcher may well make a (rows, references, size) array, so that product is what is bounded.
_BATCH_VALUES = 2**25
_BATCH_PROBE_ROWS = 256
_BATCH_REFERENCES = 2**15  # whose scores stay in the CPU's cache


def _batches(count: int, rows: int, size: int) -> Iterator[slice]:
    """Cuts `count` references into the batches that meet `rows` probe codes of that size."""
    step = min(max(_BATCH_VALUES // (rows * size), 1), _BATCH_REFERENCES)
    return (slice(start, min(start + step, count)) for start in range(0, count, step))


@dataclass(frozen=True, eq=False)
class VectorIndex:
    """References that are vectors, as the matcher's `prepare` left them."""

    matcher: Matcher
    references: Floats

    @classmethod
    def of(cls, matcher: Matcher, vectors: Floats) -> Self:
        """The index of (references, dimensions) vectors."""
        return cls(matcher, checked_preparation(matcher, vectors))

    def search(self, probes: Sequence[VectorPart], stop: int, workers: int | None) -> Comparison:
        """Compares each probe with the first `stop` references, on the calling thread."""
        vectors = np.stack([probe.values for probe in probes])
        prepared = checked_preparation(self.matcher, vectors.reshape(-1, vectors.shape[2]))
        prepared = prepared.reshape(*vectors.shape[:2], -1)
        scores = np.empty((len(probes), stop), np.float32)
        for pairs, by_rotation in self.batches(prepared, stop):
            by_rotation.max(axis=1, out=scores[pairs])
        return VectorComparison(scores, self, prepared)

    def sketch(self, positions: Array) -> Self:
        """The index itself, since a part of a vector need not stand for the whole."""
        return self

    def batches(self, probes: Floats, stop: int) -> Iterator[tuple[tuple[slice, slice], Floats]]:
        """Yields each batch of pairs with its (probes, rotations, references) scores."""
        count, rotations, size = probes.shape
        step = max(_BATCH_PROBE_ROWS // rotations, 1)
        with one_blas_thread:
            for some in (slice(start, start + step) for start in range(0, count, step)):
                rows = probes[some].reshape(-1, size)
                for batch in _batches(stop, len(rows), size):
                    scores = checked_scores(self.matcher, rows, self.references[batch])
                    yield (some, batch), scores.reshape(-1, rotations, scores.shape[1])


@dataclass(frozen=True, eq=False)
class VectorComparison(Comparison):
    """A comparison of vectors. A search needs only scores, so the rest is found when asked for."""

    index: VectorIndex
    probes: Floats
    """(probes, rotations, dimensions), prepared."""

    @property
    def shift(self) -> Array:
        """The index of the best rotation, counted from the unturned one."""
        return self._best_rotation - int(self.probes.shape[1]) // 2

    @property
    def distance(self) -> Floats:
        """Half of 1 minus the cosine, which for vectors of 1 and -1 is the Hamming distance."""
        references = self.index.references[: self.score.shape[1]].astype(float)
        cosines = np.empty(self.score.shape)
        for row, probe, best in zip(cosines, self.probes, self._best_rotation, strict=True):
            lengths = np.linalg.norm(probe[best], axis=1) * np.linalg.norm(references, axis=1)
            row[:] = np.vecdot(probe[best], references) / np.where(lengths > 0, lengths, 1)
        return np.asarray(np.clip((1 - cosines) / 2, 0, 1))

    @property
    def coverage(self) -> Floats:
        """1, since a vector has no mask."""
        return np.ones_like(self.score)

    @cached_property
    def _best_rotation(self) -> Array:
        best = np.empty(self.score.shape, np.int32)
        for pairs, by_rotation in self.index.batches(self.probes, self.score.shape[1]):
            best[pairs] = by_rotation.argmax(axis=1)
        return best


@dataclass(frozen=True, eq=False)
class BitIndex:
    """References that are bits. They stay packed until their batch is compared."""

    matcher: Matcher
    words: Array
    """(references, planes, words) uint64."""

    @one_blas_thread
    def search(self, probes: Sequence[Part], stop: int, workers: int | None) -> Comparison:
        """Compares each probe with the first `stop` references, on the calling thread."""
        rotations, bit_count = len(probes[0].words), probes[0].bit_count
        scores = np.empty((len(probes), stop), np.float32)
        best, differing, compared = np.empty((3, len(probes), stop), np.int32)
        for row, probe in enumerate(probes):
            code = probe.unpack()
            for batch in _batches(stop, rotations, bit_count):
                theirs = self.words[batch]
                found = checked_scores(self.matcher, code, Part(theirs, bit_count, 1).unpack())
                scores[row, batch], best[row, batch] = found.max(axis=0), found.argmax(axis=0)
                own = probe.words[best[row, batch]]
                unequal, compared[row, batch] = own[:, 0] ^ theirs[:, 0], bit_count
                if code.mask is not None:
                    both = own[:, 1] & theirs[:, 1]
                    unequal, compared[row, batch] = unequal & both, np.bitwise_count(both).sum(1)
                differing[row, batch] = np.bitwise_count(unequal).sum(axis=1)
        return BitComparison(scores, best - rotations // 2, differing, compared, bit_count)

    def sketch(self, positions: Array) -> Self:
        """The index itself, since the matcher may give each bit a meaning by its place."""
        return self
