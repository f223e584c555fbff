"""A recipe with all that it has learned: enough to decide whether two eyes match."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

import numpy as np

from irisfuse.core.errors import InputError, ModelError
from irisfuse.core.fusion import Fusion
from irisfuse.core.fusion.calibration import Tail
from irisfuse.core.fusion.decision import Decision, UnitResult
from irisfuse.core.fusion.inflation import FEW, ONE_EYE, Inflation, inflation_of
from irisfuse.core.imaging.images import ImageSource
from irisfuse.core.matching.bank import Bank
from irisfuse.core.matching.best_scores import BestScores
from irisfuse.core.matching.comparison import BitComparison, Comparison
from irisfuse.core.pipeline import Pipeline
from irisfuse.core.template import Doubts, Template
from irisfuse.core.values import UNITS, Array, Floats, Foreign, Unit

DEFAULT_FMR = 1e-6
MAX_FMR = 0.1
_COHORT_ROWS = 32  # each pair is needed only one way round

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
    inflation
        How many times too high strangers score before one camera. Evidence is divided by it. A
        gallery and `score` measure it for themselves, and a model file does not hold it.
    """

    pipeline: Pipeline
    fusion: Fusion
    calibration: Mapping[Units, Tail]
    inflation: Inflation = field(default_factory=Inflation)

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
        """Fuse scores, and turn the result into evidence.

        Parameters
        ----------
        scores
            (rows, sources): the left eye's parts, then the right's. A missing eye is NaN.
        coverage
            (rows, sources): the share of each source's code that was compared.
        tries
            For each row, the product over its eyes of the sample pairs that the eye's scores are
            the best of. Each further try is another chance for an impostor, and costs what the
            union bound says.

        Returns
        -------
        array
            (rows,) evidence, which is NaN for a row with no eye.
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
            # A shared pattern adds its excess once for each eye.
            excess = len(units) * (self.inflation.proven - 1)
            evidence[rows] = self.calibration[units](fused[rows]) / (1 + excess)
        return np.asarray(np.maximum(evidence - np.log10(tries), 0))

    def evidence_of(self, best: Mapping[Unit, BestScores]) -> Floats:
        """The evidence of each column of best scores, from all the given eyes together."""
        return self.evidence(
            sources_of({unit: eye.scores.T for unit, eye in best.items()}),
            sources_of({unit: eye.coverage.T for unit, eye in best.items()}),
            np.prod([np.maximum(eye.tries, 1) for eye in best.values()], axis=0),
        )

    def pair_evidence(
        self, probes: Sequence[Template], unit: Unit, bank: Bank, stop: int | None = None
    ) -> Floats:
        """(probes, references): the evidence of each pair alone, as eyes of `unit`."""
        parts = list(bank.compare(probes, stop=stop).values())
        scores = np.stack([part.score.ravel() for part in parts], axis=1)
        coverage = np.stack([part.coverage.ravel() for part in parts], axis=1)
        evidence = self.evidence(sources_of({unit: scores}), sources_of({unit: coverage}))
        return evidence.reshape(parts[0].score.shape)

    def inflation_among(self, cohorts: Mapping[Unit, Array]) -> Inflation:
        """The `inflation` that the stored templates of different eyes show, by unit.

        They are compared unturned, which is how a camera's pattern lies in all of them.
        """
        pipeline, matrices = self.pipeline, []
        for unit, records in cohorts.items():
            bank = Bank.for_first_look(records, pipeline.scorers)
            stored = [pipeline.forms[unit].filled(record) for record in records]
            evidence = np.zeros((len(stored), len(stored)))
            for start in range(0, len(stored), _COHORT_ROWS):
                rows = slice(start, stop := start + _COHORT_ROWS)
                evidence[rows, :stop] = self.pair_evidence(stored[rows], unit, bank, stop)
            if len(stored) <= FEW:  # one eye under two ids, unlike a lens, bears a second look
                doubts = Doubts(pipeline.inner_bits[unit], Foreign(lens=1))
                probes = [replace(pipeline.turned(own, unit), doubts=doubts) for own in stored]
                again = self.pair_evidence(probes, unit, replace(bank, records=records))
                evidence[again >= ONE_EYE] = 0
            matrices.append(evidence)
        # Neighbouring rotations say much the same. Real eyes reach about a third of this chance.
        turned = not any(encoder.rotation_invariant for encoder in pipeline.encoders.values())
        return inflation_of(matrices, len(pipeline.recipe.shifts) ** -0.5 if turned else 1)

    def decide(
        self,
        probes: Mapping[Unit, Sequence[Template]],
        references: Mapping[Unit, Bank],
        fmr: float = DEFAULT_FMR,
    ) -> Decision:
        """Decide on one person against one subject, by the eyes that both have.

        Parameters
        ----------
        probes
            The person's templates from `Pipeline.probe`, by unit.
        references
            The subject's stored templates, by unit.
        fmr
            The false match rate to allow, as a fraction.
        """
        threshold = self.threshold(fmr)
        if (inflation := self.inflation.towards(chain(*probes.values()))) != self.inflation:
            return replace(self, inflation=inflation).decide(probes, references, fmr)
        best: dict[Unit, BestScores] = {}
        units = {}
        for unit in (unit for unit in UNITS if probes.get(unit) and unit in references):
            parts = list(references[unit].compare(probes[unit]).values())
            best[unit] = BestScores.none(len(parts), subjects=1)
            best[unit].add(np.zeros(references[unit].size, int), BestScores.of(parts))
            units[unit] = self._unit_result(self.evidence_of({unit: best[unit]}).item(), parts)
        if not units:
            raise InputError("The probe and the reference have no eye in common.")
        first, *others = units.values()
        score = self.evidence_of(best).item() if others else first.score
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
