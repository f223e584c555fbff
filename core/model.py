"""A recipe with all that it has learned: enough to decide whether two eyes match."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from irisfuse.core.errors import InputError, ModelError
from irisfuse.core.fusion import Fusion
from irisfuse.core.fusion.calibration import Tail
from irisfuse.core.fusion.decision import Decision, UnitResult
from irisfuse.core.imaging.images import ImageSource
from irisfuse.core.matching.bank import Bank
from irisfuse.core.matching.best_scores import BestScores
from irisfuse.core.matching.comparison import BitComparison, Comparison
from irisfuse.core.pipeline import Pipeline
from irisfuse.core.template import Template
from irisfuse.core.values import UNITS, Array, Floats, Unit

DEFAULT_FMR = 1e-6
MAX_FMR = 0.1

Units = tuple[Unit, ...]
PATTERNS: tuple[Units, ...] = (("left",), ("right",), ("left", "right"))
"""The eyes that a comparison may have. Each has its own impostor distribution."""


def sources_of(per_unit: Mapping[Unit, Floats]) -> Floats:
    """Joins each unit's (rows, parts) matrix into (rows, sources): the left parts, then the right.

    A unit that is missing gives NaN.
    """
    missing = np.full_like(next(iter(per_unit.values())), np.nan)
    return np.concatenate([per_unit.get(unit, missing) for unit in UNITS], axis=1)


@dataclass(frozen=True, eq=False)
class Model:
    """All that is needed to decide whether two eyes match.

    Get one from `open_model` or `train`, and write it to a file with `save_model`.

    Attributes
    ----------
    pipeline
        The fitted stages that turn an image into a template, and compare templates.
    fusion
        The fitted score fuser.
    calibration
        How impostors score with the left eye, the right eye and both.
    """

    pipeline: Pipeline
    fusion: Fusion
    calibration: Mapping[Units, Tail]

    @property
    def limit(self) -> float:
        """The most evidence that every pattern of eyes can give: finite if the fuser saturates."""
        return min(tail.limit for tail in self.calibration.values())

    def threshold(self, fmr: float = DEFAULT_FMR) -> float:
        """Return the evidence that a match needs at a false match rate.

        Raises
        ------
        InputError
            If `fmr` is not above 0 and at most 0.1.
        ModelError
            If the score fuser saturates before that rate.
        """
        if not 0 < fmr <= MAX_FMR:
            raise InputError(
                f"The false match rate is a fraction above 0 and up to {MAX_FMR}, "
                f"such as 1e-6; got {fmr:g}."
            )
        if -math.log10(fmr) > self.limit:
            raise ModelError(
                f"The model can't support a false match rate of {fmr:g}: its score fuser "
                f"{self.fusion.fuser.name!r} saturates, and its training data reach only "
                f"{10**-self.limit:.2g}. Allow a higher rate, or train with another score fuser."
            )
        return -math.log10(fmr)

    def evidence(
        self, scores: Floats, coverage: Floats | None = None, tries: Array | int = 1
    ) -> Floats:
        """Turns (rows, sources) scores into (rows,) evidence, which is NaN for a row with no eye.

        `coverage` is the share of each source's code that was compared. `tries` is, for each row,
        the product over its eyes of the sample pairs that the eye's scores are the best of. Each
        further try is another chance for an impostor, and costs what the union bound says.
        """
        parts = len(self.pipeline.parts)
        fused = self.fusion.fuse(scores, coverage)
        left, right = ~np.isnan(scores[:, 0]), ~np.isnan(scores[:, parts])
        evidence = np.full(len(scores), np.nan)
        for units, rows in zip(PATTERNS, (left & ~right, right & ~left, left & right), strict=True):
            if not rows.any():
                continue
            if units not in self.calibration:
                raise ModelError(f"The model was not calibrated on {' with '.join(units)} eyes.")
            evidence[rows] = self.calibration[units](fused[rows])
        return np.asarray(np.maximum(evidence - parts * np.log10(tries), 0))

    def evidence_of(self, best: Mapping[Unit, BestScores]) -> Floats:
        """The evidence of each column of best scores, from all the given eyes together."""
        return self.evidence(
            sources_of({unit: eye.scores.T for unit, eye in best.items()}),
            sources_of({unit: eye.coverage.T for unit, eye in best.items()}),
            np.prod([np.maximum(eye.tries, 1) for eye in best.values()], axis=0),
        )

    def decide(
        self,
        probes: Mapping[Unit, Sequence[Template]],
        references: Mapping[Unit, Bank],
        fmr: float = DEFAULT_FMR,
    ) -> Decision:
        """Decides on one person's probes against one subject, by the eyes that both have."""
        threshold = self.threshold(fmr)
        best: dict[Unit, BestScores] = {}
        units = {}
        for unit in (unit for unit in UNITS if probes.get(unit) and unit in references):
            parts = list(references[unit].compare(probes[unit]).values())
            best[unit] = BestScores.none(len(parts), subjects=1)
            best[unit].add(np.zeros(references[unit].size, int), BestScores.of(parts))
            units[unit] = self._unit_result(self.evidence_of({unit: best[unit]}).item(), parts)
        if not units:
            raise InputError("The probe and the reference have no eye in common.")
        score = self.evidence_of(best).item()
        return Decision(score >= threshold, score, threshold, units)

    def compare(
        self,
        reference: ImageSource,
        probe: ImageSource,
        unit: Unit = "left",
        fmr: float = DEFAULT_FMR,
    ) -> Decision:
        """Decide whether two images show the same eye.

        Parameters
        ----------
        reference, probe
            Paths, or (height, width) arrays.
        unit
            Which eye both show, "left" or "right".
        fmr
            The false match rate to allow, as a fraction.

        Raises
        ------
        UnusableImageError
            If either image has no iris to compare.
        """
        if unit not in UNITS:
            raise InputError(f"The unit is 'left' or 'right', not {unit!r}.")
        pipeline = self.pipeline
        stored = pipeline.reference(pipeline.capture(reference, "reference").texture, unit)
        shown = pipeline.probe(pipeline.capture(probe, "probe").texture, unit)
        return self.decide({unit: [shown]}, {unit: Bank.of([stored], pipeline.scorers)}, fmr)

    def _unit_result(self, evidence: float, parts: Sequence[Comparison]) -> UnitResult:
        at = np.sum([part.score for part in parts], axis=0).argmax()
        strongest = max(parts, key=lambda part: part.score.flat[at])
        of_bits = [part for part in parts if isinstance(part, BitComparison)]
        return UnitResult(
            score=evidence,
            distance=float(np.mean([part.distance.flat[at] for part in of_bits or parts])),
            rotation_degrees=self.pipeline.degrees(int(strongest.shift.flat[at])),
            bits=sum(int(part.compared.flat[at]) for part in of_bits),
        )
