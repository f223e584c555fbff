"""The answer to a comparison."""

from collections.abc import Mapping
from dataclasses import dataclass

from irisfuse.core.values import Unit


@dataclass(frozen=True)
class UnitResult:
    """How one eye compared, at its best pair of samples."""

    score: float
    """The evidence of this eye alone."""
    distance: float
    """The fractional Hamming distance, averaged over the parts that hold bits. If all are vectors,
    it is half of 1 minus the cosine, which is likewise 0 for equal codes and at most 1."""
    rotation_degrees: float
    """How far the probe is turned clockwise from the reference."""
    bits: int
    """How many bits were compared; 0 if all parts are vectors."""

    def describe(self) -> str:
        """The distance and the rotation, as text."""
        measure = "Hamming distance" if self.bits else "distance"
        return f"{measure} {self.distance:.3f}, rotation {self.rotation_degrees:+.1f} degrees"


@dataclass(frozen=True)
class Decision:
    """The result of comparing a probe with a reference. It is true in an `if` only for a match.

    Attributes
    ----------
    match
        Whether `score` reaches `threshold`.
    threshold
        The score that a match needs: minus the log10 of the false match rate.
    units
        For each eye that was compared, its own score, distance and rotation.
    """

    match: bool
    score: float
    """The evidence for a match: at most one impostor in 10 ** score does as well."""
    threshold: float
    units: Mapping[Unit, UnitResult]

    def __bool__(self) -> bool:
        return self.match

    @property
    def distance(self) -> float:
        """The Hamming distance of the best eye."""
        return self._best.distance

    @property
    def rotation_degrees(self) -> float:
        """The rotation of the best eye."""
        return self._best.rotation_degrees

    @property
    def _best(self) -> UnitResult:
        return max(self.units.values(), key=lambda unit: unit.score)
