"""Whether the strangers before one camera score higher than the calibration allows, and how much.

Calibration assumes that two people's images have nothing in common. A pattern that they share,
such as a brand of lens or a flaw of the camera, breaks that. It shows as too many pairs that come
near to matching. One eye under two ids is no such pattern: it matches outright, and only its twin.
"""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from irisfuse.core.quality.foreign import SUSPECT_LENS
from irisfuse.core.template import Template
from irisfuse.core.values import Bools, Floats

T = TypeVar("T")

COHORT = 200
"""How many eyes of each side are enough to check."""
FEW = 7
"""So few eyes can't show that two of them stand out, so those must be told apart beforehand."""
ONE_EYE = 12
"""Among few, a pair with this much evidence is taken for one eye. Patterns mostly give less."""

ADVICE = (
    "Different people's eyes score far higher here than chance allows: this camera adds the same "
    "pattern to every image, or many people wear the same patterned lens. Scores are lowered to "
    "keep strangers out, which turns owners away too. Clean the camera, shade it from reflections, "
    "have lenses taken out, and capture the images again."
)

_NEAR = (2, 3)
_OUTRIGHT = 6
_OVERLAID = 0.1
_ENOUGH_PAIRS = 45
_MOST_SUSPECTED = 3  # most owners still get in
_FEWEST_PAIRS = 3
_FALSE_ALARM_RATE = 1e-5
_HIGHEST_SHARE, _FEWEST_HIGHEST = 0.005, 5


class Inflation(NamedTuple):
    """How many times too high strangers' evidence is: 1 if it fits the calibration."""

    proven: float = 1.0
    """Above 1 only if luck can't explain the high pairs, which takes several of them."""
    suspected: float = 1.0
    """What the highest pairs suggest, however few they are."""
    pairs: int = 0
    """How many pairs of strangers were compared."""

    def towards(self, probes: Iterable[Template]) -> "Inflation":
        """What to go by for these probes. A suspicion counts more if they seem overlaid too."""
        shares = [probe.doubts.foreign for probe in probes if probe.doubts]
        overlaid = any(sum(foreign) > _OVERLAID for foreign in shares)
        factor = min(self.suspected if overlaid else self.suspected - 1, _MOST_SUSPECTED)
        # So few pairs can't show that the lens which a probe seems to wear is rare here.
        if self.pairs < _ENOUGH_PAIRS and any(foreign.lens > SUSPECT_LENS for foreign in shares):
            factor = _MOST_SUSPECTED
        return self._replace(proven=max(self.proven, factor))


def cohort_of(eyes: Sequence[T]) -> list[T]:
    """Up to `COHORT` of the eyes: half are the last ones, and half are spread over the rest."""
    half = COHORT // 2
    if len(eyes) <= COHORT:
        return list(eyes)
    spread = np.linspace(0, len(eyes) - half - 1, half).astype(int).tolist()
    return [*(eyes[at] for at in spread), *eyes[-half:]]


def inflation_of(cohorts: Sequence[Floats], chance: float) -> Inflation:
    """How many times too high strangers' evidence is.

    Each cohort is a square matrix of the evidence between different eyes, of which the part below
    the diagonal counts. `chance` is the share of the promised rate that these pairs may reach by
    luck: less than 1 if they were compared at fewer rotations than a probe is.
    """
    pairs = [_pairs(evidence) for evidence in cohorts if len(evidence) > 1]
    if not pairs:
        return Inflation()
    evidence, twins = map(np.concatenate, zip(*pairs, strict=True))
    order = np.argsort(-evidence)
    ranks = np.flatnonzero(~twins[order])[: max(int(_HIGHEST_SHARE * len(order)), _FEWEST_HIGHEST)]
    due = np.maximum(np.log10(len(order) / (ranks + 1)), 1)
    factor = float(np.max(evidence[order[ranks]] / due, initial=1.0))
    proven = _contradicts_calibration(evidence[~twins], chance)
    return Inflation(factor if proven else 1.0, factor, len(evidence))


def _pairs(evidence: Floats) -> tuple[Floats, Bools]:
    """Each pair's evidence, and whether the two are twins: each other's best match among many."""
    below = np.tri(len(evidence), k=-1, dtype=bool)
    whole = np.where(below, evidence, evidence.T)
    np.fill_diagonal(whole, -1)
    is_best = whole.argmax(axis=1)[:, None] == np.arange(len(whole))
    return evidence[below], (is_best & is_best.T)[below] & (len(whole) > FEW)


def _contradicts_calibration(evidence: Floats, chance: float) -> bool:
    """Whether more pairs come near to matching than was promised, and than luck can explain."""
    for level in _NEAR:
        near = int(np.count_nonzero((evidence >= level) & (evidence < _OUTRIGHT)))
        promised = len(evidence) * 10.0**-level
        if near >= max(promised, _FEWEST_PAIRS) and _is_unlikely(near, chance * promised):
            return True
    return False


def _is_unlikely(count: int, mean: float) -> bool:
    """Whether a Poisson count is at least so high less often than the false alarm rate."""
    if count <= mean:
        return False
    first_term = math.exp(count * math.log(mean) - mean - math.lgamma(count + 1))
    return first_term / (1 - mean / (count + 1)) < _FALSE_ALARM_RATE
