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
from irisfuse.core.matching.comparison import Bank, Comparison
from irisfuse.core.pipeline import Pipeline
from irisfuse.core.template import Template
from irisfuse.core.values import UNITS, Array, Floats, Unit

DEFAULT_FMR = 1e-6
MAX_FMR = 0.1

Units = tuple[Unit, ...]
PATTERNS: tuple[Units, ...] = (("left",), ("right",), ("left", "right"))
"""The eyes that a comparison may have. Each has its own impostor distribution."""


def sources_of(per_unit: Mapping[Unit, Floats]) -> Floats:
    """(rows, parts) matrices by unit as one (rows, sources): left parts, then right, or NaN."""
    missing = np.full_like(next(iter(per_unit.values())), np.nan)
    return np.concatenate([per_unit.get(unit, missing) for unit in UNITS], axis=1)


@dataclass(frozen=True, eq=False)
class Model:
    """A fitted pipeline, score fusion and calibration."""

    pipeline: Pipeline
    fusion: Fusion
    calibration: Mapping[Units, Tail]

    @property
    def limit(self) -> float:
        """The most evidence that every pattern of eyes can give: finite if the fuser saturates."""
        return min(tail.limit for tail in self.calibration.values())

    def threshold(self, fmr: float = DEFAULT_FMR) -> float:
        """The evidence that a match needs at that false match rate."""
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
        self, scores: Floats, quality: Floats | None = None, tries: Array | int = 1
    ) -> Floats:
        """(rows, sources) scores to (rows,) evidence; NaN for a row with no eye.

        `tries` is, for each row, the product over its eyes of the sample pairs that the eye's
        scores are the best of. Each further try is another chance for an impostor, and costs
        what the union bound says.
        """
        parts = len(self.pipeline.parts)
        fused = self.fusion.fuse(scores, quality)
        left, right = ~np.isnan(scores[:, 0]), ~np.isnan(scores[:, parts])
        evidence = np.full(len(scores), np.nan)
        for units, rows in zip(PATTERNS, (left & ~right, right & ~left, left & right), strict=True):
            if not rows.any():
                continue
            if units not in self.calibration:
                raise ModelError(f"The model was not calibrated on {' with '.join(units)} eyes.")
            evidence[rows] = self.calibration[units](fused[rows])
        return np.asarray(np.maximum(evidence - parts * np.log10(tries), 0))

    def decide(
        self,
        probes: Mapping[Unit, Sequence[Template]],
        references: Mapping[Unit, Bank],
        fmr: float = DEFAULT_FMR,
    ) -> Decision:
        """One person's probes against one subject's references, on the eyes that both have."""
        threshold = self.threshold(fmr)
        scores: dict[Unit, Floats] = {}
        quality: dict[Unit, Floats] = {}
        units, tries = {}, 1
        for unit in (unit for unit in UNITS if probes.get(unit) and unit in references):
            outcome = references[unit].compare(probes[unit], self.pipeline.recipe.scale)
            parts = list(outcome.values())
            best = [(part, part.score.argmax()) for part in parts]
            scores[unit] = np.array([[part.score.flat[at] for part, at in best]])
            quality[unit] = np.array([[part.quality.flat[at] for part, at in best]])
            alone = self.evidence(
                sources_of({unit: scores[unit]}),
                sources_of({unit: quality[unit]}),
                parts[0].score.size,
            )
            units[unit] = self._unit_result(float(alone[0]), parts)
            tries *= parts[0].score.size
        if not units:
            raise InputError("The probe and the reference have no eye in common.")
        score = float(self.evidence(sources_of(scores), sources_of(quality), tries)[0])
        return Decision(score >= threshold, score, threshold, units)

    def compare(
        self,
        reference: ImageSource,
        probe: ImageSource,
        unit: Unit = "left",
        fmr: float = DEFAULT_FMR,
    ) -> Decision:
        """Whether two images show the same eye."""
        if unit not in UNITS:
            raise InputError(f"The unit is 'left' or 'right', not {unit!r}.")
        pipeline = self.pipeline
        stored = pipeline.reference(pipeline.capture(reference, "reference").texture, unit)
        shown = pipeline.probe(pipeline.capture(probe, "probe").texture, unit)
        return self.decide({unit: [shown]}, {unit: Bank.of([stored])}, fmr)

    def _unit_result(self, evidence: float, parts: Sequence[Comparison]) -> UnitResult:
        at = np.sum([part.score for part in parts], axis=0).argmax()
        strongest = max(parts, key=lambda part: part.score.flat[at])
        return UnitResult(
            score=evidence,
            distance=float(np.mean([part.distance.flat[at] for part in parts])),
            rotation_degrees=self.pipeline.degrees(int(strongest.shift.flat[at])),
            bits=sum(int(part.compared.flat[at]) for part in parts),
        )
