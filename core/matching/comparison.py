"""The result of comparing one part of some probes with many references."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol, Self

import numpy as np

from irisfuse.core.values import Array, Floats

Scale = Literal["significance", "agreement"]
"""`significance` is the agreement beyond chance in standard deviations, allowing for how many
independent bits were compared. `agreement` is 1 minus the Hamming distance."""


@dataclass(frozen=True, eq=False)
class Comparison(ABC):
    """Each pair at its best rotation. Every array is (probes, references)."""

    score: Floats
    """Float32. Higher is more alike."""

    @property
    @abstractmethod
    def shift(self) -> Array:
        """The index of the best rotation, counted from the unturned one."""

    @property
    @abstractmethod
    def distance(self) -> Floats:
        """0 for equal codes, about 0.5 for unrelated ones, and 1 for opposite ones."""

    @property
    @abstractmethod
    def coverage(self) -> Floats:
        """The share of the code that could be compared. Score fusers know it as `quality`."""


@dataclass(frozen=True, eq=False)
class BitComparison(Comparison):
    """A comparison of bits, with how many were compared and how many of those differ."""

    best_shift: Array
    differing: Array
    compared: Array
    bit_count: int

    @property
    def shift(self) -> Array:
        """The index of the best rotation, counted from the unturned one."""
        return self.best_shift

    @property
    def distance(self) -> Floats:
        """The fractional Hamming distance; 0.5 where no bit could be compared."""
        return np.where(self.compared > 0, self.differing / np.maximum(self.compared, 1), 0.5)

    @property
    def coverage(self) -> Floats:
        """The share of the bits that neither mask hides."""
        return self.compared.astype(np.float32) / self.bit_count


class Index(Protocol):
    """One part of many references, laid out for searching."""

    def search(self, probes: Sequence[Any], stop: int, workers: int | None) -> Comparison:
        """Compares that part of each probe with the first `stop` references."""

    def sketch(self, positions: Array) -> Self:
        """The index of the bits at these positions alone, for a staged search."""
