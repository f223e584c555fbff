"""What scorers learn from training eyes: a matcher's own state, and the scale of its scores."""

from collections.abc import Callable, Mapping, Sequence

import cv2
import numpy as np

from irisfuse.core.errors import InputError, ModelError
from irisfuse.core.extension.checked import blaming
from irisfuse.core.extension.contracts import Matcher
from irisfuse.core.matching.bank import Bank
from irisfuse.core.matching.scaling import QUANTILES, Scaling
from irisfuse.core.matching.scorer import Scorer
from irisfuse.core.template import Part, Template, VectorPart
from irisfuse.core.values import UNITS, Array, Code, Floats, Texture, Unit

_MOST_REFERENCES, _MOST_PROBES = 96, 16  # of each unit; a probe may cost 49 runs of a network
_BLURS = (0, 2.5, 5, 10)
"""Gaussian sigmas in pixels of the default texture."""
_BLURRED_CONTRAST = 0.4  # at equal redundancy, real blurred images are this much fainter still


def fitted_matcher(matcher: Matcher, parts: Sequence[Part | VectorPart], eyes: Array) -> Matcher:
    """The matcher, fitted on one part of each training image's reference."""
    codes: Code
    if of_bits := [part for part in parts if isinstance(part, Part)]:
        codes = Part(np.concatenate([p.words for p in of_bits]), of_bits[0].bit_count, 1).unpack()
    else:
        codes = np.concatenate([part.values for part in parts if isinstance(part, VectorPart)])
    with blaming(matcher):
        return matcher.with_state(matcher.fit(codes, eyes))


def fitted_scalings(
    scorers: Mapping[str, Scorer],
    reference: Callable[[Texture, Unit], Template],
    probe: Callable[[Texture, Unit], Template],
    textures: Sequence[Texture],
    eyes: Array,
    units: Sequence[Unit],
) -> dict[str, Scaling]:
    """Measures each scorer's impostors on the training eyes, as they are and ever more blurred."""
    groups = {unit: _spaced(np.flatnonzero(np.array(units) == unit)) for unit in UNITS}
    groups = {unit: own for unit, own in groups.items() if len(set(eyes[own].tolist())) > 1}
    if not groups:
        raise InputError(
            f"Scaling the scores of {' and '.join(scorers)} needs the same eye of two training "
            "subjects. Use more subjects."
        )
    levels: dict[str, list[tuple[float, float, float]]] = {part: [] for part in scorers}
    for blur in _BLURS:
        references: list[Template] = []
        impostors: dict[str, list[Floats]] = {part: [] for part in scorers}
        for unit, own in groups.items():
            shown = _spaced(own, _MOST_PROBES)
            stored = [reference(_blurred(textures[at], blur), unit) for at in own.tolist()]
            probes = [probe(_blurred(textures[at], blur), unit) for at in shown.tolist()]
            for part, found in Bank.of(stored, scorers).compare(probes).items():
                impostors[part].append(found.score[eyes[shown, None] != eyes[own]])
            references += stored
        for part, scores in impostors.items():
            redundancy = float(np.median([each.parts[part].redundancy for each in references]))
            levels[part].append((redundancy, *_median_and_spread(np.concatenate(scores))))
    return {part: _scaling(scorers[part].matcher, own) for part, own in levels.items()}


def _spaced(indices: Array, most: int = _MOST_REFERENCES) -> Array:
    """At most `most` of the indices, at even steps."""
    return indices[:: max(-(-len(indices) // most), 1)]


def _blurred(texture: Texture, blur: float) -> Texture:
    """The texture as a camera that is out of focus would give it."""
    if not blur:
        return texture
    rows, columns = texture.pixels.shape
    along, across = blur * columns / 512, blur * rows / 64
    margin = int(4 * along) + 1
    wrapped = cv2.copyMakeBorder(texture.pixels, 0, 0, margin, margin, cv2.BORDER_WRAP)
    pixels = cv2.GaussianBlur(wrapped, (0, 0), sigmaX=along, sigmaY=across)[:, margin:-margin]
    faint = pixels.mean() + _BLURRED_CONTRAST * (pixels - pixels.mean())
    return Texture(faint.astype(np.float32), texture.mask)


def _median_and_spread(impostors: Floats) -> tuple[float, float]:
    middle, high = np.quantile(impostors.astype(float), QUANTILES).tolist()
    # Where most scores are tied, only the extremes stand out.
    return middle, high - middle or float(np.ptp(impostors))


def _scaling(matcher: Matcher, levels: Sequence[tuple[float, float, float]]) -> Scaling:
    """The scaling through these levels of blur. More blur never earns a higher score."""
    redundancy, median, spread = np.maximum.accumulate(levels).T.tolist()
    if not spread[0]:
        raise ModelError(
            f"The matcher {matcher.name!r} scores all pairs of training eyes {median[0]:g}, so it "
            "can't tell them apart. Check it and its encoder."
        )
    return Scaling(redundancy=redundancy, median=median, spread=spread)
