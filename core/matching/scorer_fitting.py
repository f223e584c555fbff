"""What scorers learn from training eyes: a matcher's own state, and the scale of its scores."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from irisfuse.core.errors import InputError, ModelError
from irisfuse.core.extension.checked import blaming
from irisfuse.core.extension.contracts import Matcher
from irisfuse.core.matching.bank import Bank
from irisfuse.core.matching.scorer import Scorer
from irisfuse.core.template import Part, Template, VectorPart
from irisfuse.core.values import UNITS, Array, Code, Floats, Texture, Unit

_MOST_PROBES = 64  # of each unit: 4,000 pairs are plenty for two quantiles
_QUANTILES = (0.5, 0.95)
_HAMMING_IMPOSTORS = {"significance": (2.8, 4.0), "agreement": (0.535, 0.55)}
"""Those quantiles of the default recipe's impostor scores on real eyes."""


def fitted_matcher(matcher: Matcher, parts: Sequence[Part | VectorPart], eyes: Array) -> Matcher:
    """The matcher, fitted on one part of each training image's reference."""
    codes: Code
    if of_bits := [part for part in parts if isinstance(part, Part)]:
        codes = Part(np.concatenate([p.words for p in of_bits]), of_bits[0].bit_count, 1).unpack()
    else:
        codes = np.concatenate([part.values for part in parts if isinstance(part, VectorPart)])
    with blaming(matcher):
        return matcher.with_state(matcher.fit(codes, eyes))


def fitted_scales(
    scorers: Mapping[str, Scorer],
    probe: Callable[[Texture, Unit], Template],
    textures: Sequence[Texture],
    eyes: Array,
    units: Sequence[Unit],
) -> dict[str, tuple[float, float]]:
    """For each scorer, the gain and offset that make its impostors score as those of `hamming`."""
    impostors: dict[str, list[Floats]] = {part: [] for part in scorers}
    for unit in UNITS:
        own = np.flatnonzero(np.array(units) == unit)
        own = own[:: len(own) // _MOST_PROBES + 1]
        if len(set(eyes[own].tolist())) > 1:
            probes = [probe(textures[index], unit) for index in own.tolist()]
            for part, found in Bank.of(probes, scorers).compare(probes).items():
                impostors[part].append(found.score[eyes[own, None] != eyes[own]])
    if not all(impostors.values()):
        raise InputError(
            f"Scaling the scores of {' and '.join(scorers)} needs the same eye of two training "
            "subjects. Use more subjects."
        )
    return {part: _scaling(scorers[part], np.concatenate(own)) for part, own in impostors.items()}


def _scaling(scorer: Scorer, impostors: Floats) -> tuple[float, float]:
    middle, high = np.quantile(impostors.astype(float), _QUANTILES)
    # Where most scores are tied, only the highest may stand out, or else the lowest.
    spread = high - middle or float(np.ptp(impostors))
    if not spread:
        raise ModelError(
            f"The matcher {scorer.matcher.name!r} scores all pairs of training eyes {middle:g}, so "
            "it can't tell them apart. Check it and its encoder."
        )
    shared_middle, shared_high = _HAMMING_IMPOSTORS[scorer.scale]
    gain = float((shared_high - shared_middle) / spread)
    return gain, float(shared_middle - gain * middle)
