"""A contender's errors at the thresholds that its training pairs set."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from irisfuse.core.values import Array, Bools
from irisfuse.study.experiments.conditions import Condition
from irisfuse.study.measures.pairs import Pairs


class Decisions:
    """Counts decisions a block at a time, in all and under each condition."""

    def __init__(self, targets: Sequence[str], conditions: Sequence[Condition]) -> None:
        self._targets, self._conditions = targets, conditions
        self._errors = np.zeros((len(targets), 2), int)
        self._counts: list[Any] = [0] * len(conditions)
        self._genuine: list[tuple[Array, Bools]] = []

    def add(self, pairs: Pairs, matches: Bools) -> None:
        """Take in some pairs, and their (targets, rows) matches."""
        assert pairs.samples is not None
        refused = ~matches[:, pairs.genuine]
        self._errors[:, 0] += np.count_nonzero(matches & ~pairs.genuine, axis=1)
        self._errors[:, 1] += np.count_nonzero(refused, axis=1)
        self._genuine.append((pairs.samples[pairs.genuine], refused))
        for at, condition in enumerate(self._conditions):
            self._counts[at] += condition.count(pairs, matches)

    def rates(self, genuine: int, impostor: int) -> dict[str, dict[str, float]]:
        """By target, the `fmr` and `fnmr` among so many pairs."""
        return {
            key: {"fmr": accepted / impostor, "fnmr": refused / genuine}
            for key, (accepted, refused) in zip(self._targets, self._errors.tolist(), strict=True)
        }

    def refusals(self, target: str) -> tuple[Array, Bools] | None:
        """The genuine pairs' (rows, 2) samples, and which were refused; None with no threshold."""
        if target not in self._targets:
            return None
        samples, refused = zip(*self._genuine, strict=True)
        return np.concatenate(samples), np.concatenate(refused, axis=1)[self._targets.index(target)]

    @staticmethod
    def by_condition(splits: Sequence["Decisions"]) -> Mapping[str, list[dict[str, Any]]]:
        """Each condition's rates, over the pairs of all the splits that had thresholds."""
        splits = [split for split in splits if split._targets]
        return {
            condition.name: condition.rates(
                np.sum([s._counts[at] for s in splits], axis=0), splits[0]._targets
            )
            for at, condition in enumerate(splits[0]._conditions if splits else ())
        }
