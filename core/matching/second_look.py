"""A second look at pairs that score high: does their agreement come from the iris?

An iris agrees with itself everywhere, and best near the pupil. A cosmetic lens leaves the middle
clear, so strangers who wear the same one agree in the outer part alone. A score is therefore cut
down to what the inner part bears out, and by what a camera's own pattern could have added to it.
"""

from collections.abc import Callable, Sequence

import numpy as np

from irisfuse.core.matching.comparison import BitComparison, Comparison
from irisfuse.core.template import Part, Template
from irisfuse.core.values import Array, Floats, Foreign, IrisCode, Texture

_INNER_SHARE = 0.3  # of the texture's rows
_FEWEST_BITS = 64
_HIGH = 5.0
"""Fewer than one stranger in a hundred scores this by chance, and it is far from a match."""
_BELOW_HIGH = 0.2
"""Scores that are cut to below `_HIGH` fall this much more slowly, to stay among strangers'."""
_INNER_GAIN = 4.3
_LENS_SHARES, _INNER_BARS = (0.04, 0.24), (0.7, 2.1)
"""The inner part's score counts from a bar, which is higher if the probe may have a lens."""
_CLEAN_CAMERA, _CAMERA_COST = 0.16, 30
"""Beyond the share that clean images reach, a camera's pattern may add this much to a score."""
_BATCH = 256  # pairs whose words stay in the CPU's cache


def inner_bits(reference: Callable[[Texture], Template], canary: Texture) -> dict[str, Array]:
    """For each part, the packed bits that come from the inner rows, if there are enough of them.

    It works for any encoder: they are the bits that stay when the other rows are inverted and
    hidden.
    """
    edge = round(_INNER_SHARE * len(canary.pixels))
    pixels, mask = canary.pixels.copy(), canary.mask.copy()
    pixels[edge:], mask[edge:] = 2 * pixels.mean() - pixels[edge:], False
    whole, inner = reference(canary).bit_parts, reference(Texture(pixels, mask)).bit_parts
    found = {}
    for name, part in inner.items():
        code = part.unpack()
        stays = code.bits == whole[name].unpack().bits
        if code.mask is not None:
            stays &= code.mask
        if np.count_nonzero(stays) >= _FEWEST_BITS:
            found[name] = Part.pack(IrisCode(stays)).words[0, 0]
    return found


def look_again(found: Comparison, part: str, probes: Sequence[Template], records: Array) -> None:
    """Lowers the doubtful scores in `found`, which compared a part of the probes with `records`."""
    for row in np.flatnonzero((found.score > _HIGH).any(axis=1)).tolist():
        if (doubts := probes[row].doubts) is None:
            continue
        high = np.flatnonzero(found.score[row] > _HIGH)
        for start in range(0, len(high), _BATCH):
            pairs = row, high[start : start + _BATCH]
            most = found.score[pairs] - _camera_cost(doubts.foreign)
            if isinstance(found, BitComparison) and part in doubts.inner:
                own, theirs = probes[row].bit_parts[part].words, records[part]["words"]
                inner = _inner_scores(found, pairs, own, theirs, doubts.inner[part])
                bar = np.interp(doubts.foreign.lens, _LENS_SHARES, _INNER_BARS)
                most = np.minimum(most, _INNER_GAIN * (inner - bar))
            found.score[pairs] = np.maximum(most, _HIGH - _BELOW_HIGH * (_HIGH - most))


def _camera_cost(foreign: Foreign) -> float:
    return _CAMERA_COST * max(foreign.camera - _CLEAN_CAMERA, 0)


def _inner_scores(
    found: BitComparison, pairs: tuple[int, Array], probe: Array, references: Array, inner: Array
) -> Floats:
    """What these pairs would score on the inner bits alone, at the rotation that was found."""
    turned, theirs = probe[found.shift[pairs] + len(probe) // 2], references[pairs[1]]
    both = inner & turned[:, 1] & theirs[:, 1] if probe.shape[1] == 2 else inner[None]
    differing = np.bitwise_count((turned[:, 0] ^ theirs[:, 0]) & both).sum(axis=1)
    own = _surplus(differing, np.bitwise_count(both).sum(axis=1))
    whole = np.maximum(_surplus(found.differing[pairs], found.compared[pairs]), 1)
    return np.asarray(found.score[pairs] * own / whole)


def _surplus(differing: Array, compared: Array) -> Array:
    """How far the agreement is beyond chance, in standard deviations of independent bits."""
    return np.asarray((compared - 2.0 * differing) / np.sqrt(np.maximum(compared, 1)))
