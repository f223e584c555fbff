"""The best of the pairs of samples that were tried for one eye, and how many there were."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from irisfuse.core.matching.comparison import Comparison
from irisfuse.core.values import Array, Floats


@dataclass(frozen=True, eq=False)
class BestScores:
    """The parts' scores in one unit's best pair. A column stands for a reference, or a subject.

    The best pair is that with the highest sum of scores. Were each part to take its own best, an
    impostor would have a try for every combination of samples.
    """

    scores: Floats
    """(parts, columns); NaN for a subject who has no sample of the unit."""
    coverage: Floats
    """(parts, columns): the share of the code that was compared in that best pair."""
    tries: Array
    """(columns,): how many pairs of samples the scores are the best of."""

    @classmethod
    def of(cls, parts: Iterable[Comparison]) -> Self:
        """Each reference at its best probe."""
        values = np.array([(part.score, part.coverage) for part in parts])
        probes, references = values.shape[2:]
        if probes > 1:
            best = values[:, :1].sum(axis=0, keepdims=True).argmax(axis=2, keepdims=True)
            values = np.take_along_axis(values, best, axis=2)
        return cls(values[:, 0, 0], values[:, 1, 0], np.broadcast_to(np.int32(probes), references))

    @classmethod
    def none(cls, parts: int, subjects: int) -> Self:
        """Subjects who have not been compared yet."""
        scores, coverage = np.full((2, parts, subjects), np.nan, np.float32)
        return cls(scores, coverage, np.zeros(subjects, np.int32))

    @classmethod
    def joined(cls, pieces: Sequence[Self]) -> Self:
        """The columns of all the pieces, side by side."""
        fields = zip(*((p.scores, p.coverage, p.tries) for p in pieces), strict=True)
        return cls(*(np.concatenate(arrays, axis=-1) for arrays in fields))

    def __getitem__(self, columns: slice | Array) -> Self:
        return type(self)(self.scores[:, columns], self.coverage[:, columns], self.tries[columns])

    def add(self, subjects: Array, references: Self) -> None:
        """Counts each of `references` for its subject, whose column `subjects` gives."""
        np.add.at(self.tries, subjects, references.tries)
        sums = references.scores.sum(axis=0)
        np.fmax.at(self._sums, subjects, sums)
        (winners,) = np.nonzero(sums == self._sums[subjects])
        columns = subjects[winners]
        for ours, theirs in zip(
            (*self.scores, *self.coverage), (*references.scores, *references.coverage), strict=True
        ):
            ours[columns] = theirs[winners]

    @cached_property
    def _sums(self) -> Floats:
        return np.asarray(self.scores.sum(axis=0))
