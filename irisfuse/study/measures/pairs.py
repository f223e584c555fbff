"""Scored pairs of samples, whether they come from images or from score files."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from irisfuse.core.extension.contracts import LabelledScores
from irisfuse.core.fusion.separation import FAILED
from irisfuse.core.values import Array, Bools, Floats

MAX_TRAINING_IMPOSTORS = 5_000_000
_THINNING = 0.6


@dataclass(frozen=True, eq=False)
class Roster:
    """The samples and subjects that the numbers in `Pairs` stand for."""

    samples: Sequence[str]
    subjects: Sequence[str]
    owners: Array
    """The number of each sample's subject."""
    enrolled: Bools | None
    """The samples that form the gallery for the CMC, if searches can be told apart."""


@dataclass(frozen=True, eq=False)
class Pairs:
    """A table of comparisons, with one row for each pair of samples."""

    genuine: Bools
    scores: Floats
    """(rows, sources). Higher is more alike. NaN was not tried, and `FAILED` was but failed."""
    samples: Array | None = None
    """(rows, 2): the numbers of the reference and the probe, if they are known."""
    subjects: Array | None = None
    """(rows, 2): the numbers of their subjects, if they are known."""
    coverage: Floats | None = None

    def __len__(self) -> int:
        return len(self.genuine)

    @classmethod
    def joined(cls, blocks: Sequence[Self]) -> Self:
        """Concatenate one or more blocks of rows."""
        columns = {name: [vars(block)[name] for block in blocks] for name in vars(blocks[0])}
        return cls(**{name: np.concatenate(c) for name, c in columns.items() if c[0] is not None})

    def where(self, keep: Bools) -> Self:
        """The rows that `keep` marks."""
        return self if keep.all() else self.at(np.flatnonzero(keep))

    def at(self, rows: Array) -> Self:
        """The rows with these indices."""
        return type(self)(**{k: v.take(rows, 0) for k, v in vars(self).items() if v is not None})

    def of_sources(self, columns: Sequence[int]) -> "Pairs":
        """These sources alone, in the rows where any of them was tried."""
        scores = self.scores[:, columns]
        coverage = None if self.coverage is None else self.coverage[:, columns]
        tried = np.zeros(len(scores), bool)
        for column in scores.T:
            tried |= ~np.isnan(column)
        return Pairs(self.genuine, scores, self.samples, self.subjects, coverage).where(tried)

    @property
    def usable(self) -> Floats:
        """The scores as fusers take them: NaN for a source that failed, too."""
        return np.where(self.scores == FAILED, np.nan, self.scores)

    def labelled(self) -> LabelledScores:
        """The rows that have a score, for fitting."""
        scored = self.where(np.asarray(np.isfinite(self.scores).any(axis=1)))
        return LabelledScores(scored.usable, scored.genuine, scored.subjects, scored.coverage)


class Reservoir:
    """Keeps every genuine row, and a uniform sample of at most `limit` impostors."""

    def __init__(self, limit: int = MAX_TRAINING_IMPOSTORS) -> None:
        self.rate = 1.0
        """The share of the impostors that is kept."""
        self._limit, self._impostors = limit, 0
        self._blocks: list[Pairs] = []
        self._rng = np.random.default_rng(0)

    def add(self, block: Pairs) -> None:
        """Take in a block of rows, and thin out the impostors if there are now too many."""
        self._keep(block, self.rate)
        while self._impostors > self._limit:
            blocks, self._blocks, self._impostors = self._blocks, [], 0
            self.rate *= _THINNING
            while blocks:
                self._keep(blocks.pop(0), _THINNING)

    def pairs(self) -> Pairs:
        """All the rows that are kept."""
        return Pairs.joined(self._blocks)

    def _keep(self, block: Pairs, share: float) -> None:
        if share < 1:
            block = block.where(block.genuine | (self._rng.random(len(block), np.float32) < share))
        self._blocks.append(block)
        self._impostors += len(block) - int(np.count_nonzero(block.genuine))


def gathered(blocks: Iterable[Pairs]) -> Pairs:
    """Join blocks into training rows, with a uniform sample of the impostors if they are many."""
    reservoir = Reservoir()
    for block in blocks:
        reservoir.add(block)
    return reservoir.pairs()


def numbered(names: Iterable[str | None]) -> Array:
    """Number the names in order of first appearance, so that equal names get equal numbers."""
    numbers: dict[str | None, int] = {}
    return np.array([numbers.setdefault(name, len(numbers)) for name in names], np.int32)
