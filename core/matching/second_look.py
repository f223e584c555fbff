"""A second look at pairs that score high: does their agreement come from the iris?

An iris agrees with itself everywhere, and best near the pupil. A cosmetic lens leaves the middle
clear, so strangers who wear the same one agree in the outer part alone. A score is therefore cut
down to what the inner part bears out, and by what a reflection or a camera's flaw could add.
"""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from irisfuse.core.matching.comparison import BitComparison, Comparison
from irisfuse.core.template import Part, Template
from irisfuse.core.values import Array, Floats, Foreign, IrisCode, Texture

_ZONES = (0.5, 0.28)
"""The inner half and the innermost ring, as shares of the texture's rows."""
_FEWEST_BITS = 64
_HIGH = 5.0
"""Fewer than one stranger in a hundred scores this by chance, and it is far from a match."""
_BELOW_HIGH = 0.2
"""Scores that are cut to below `_HIGH` fall this much more slowly, to stay among strangers'."""
_HALF_GAIN = 1.5
"""A pair may score so many times what its inner half does. One eye scores about 1.15 times."""
_RING_GAIN = 4.3
_LENS_SHARES, _RING_BARS = (0.04, 0.2), (-1, 2.1)
"""Around a wide pupil a lens covers the inner half too. So the more a probe seems to have a lens,
the higher the bar from which the innermost ring's score counts."""
_CLEAN_CAMERA, _CLEAN_WITH_REFLECTIONS = 0.16, 0.22
"""The foreign shares that few clean images exceed."""
_OVERLAY_COST = 30
"""What a pattern may add to a score, for each unit of share beyond those."""
_BATCH = 256  # pairs whose words stay in the CPU's cache


def zones_of(
    reference: Callable[[Texture], Template], canary: Texture, rings: Mapping[str, int]
) -> dict[str, Array]:
    """For each part that has enough of them: (zones, words) the bits that come from each zone.

    It works for any encoder: they are the bits that stay when the other rows are inverted and
    hidden. A network may change a few others too. So where `rings` says that a part's bits go
    around the iris in rows of some length, each row is taken whole or not at all.
    """
    whole = {name: part.unpack() for name, part in reference(canary).bit_parts.items()}
    zones: dict[str, list[Array]] = {name: [] for name in whole}
    for share in _ZONES:
        edge = round(share * len(canary.pixels))
        pixels, mask = canary.pixels.copy(), canary.mask.copy()
        pixels[edge:], mask[edge:] = 2 * pixels.mean() - pixels[edge:], False
        for name, part in reference(Texture(pixels, mask)).bit_parts.items():
            code = part.unpack()
            stays = code.bits == whole[name].bits
            rows = (stays if code.mask is None else stays & code.mask).reshape(
                -1, rings.get(name, 1)
            )
            zones[name].append(np.repeat(rows.mean(axis=1) > 0.4, rows.shape[1]))
    return {
        name: Part.pack(IrisCode(np.array(bits))).words[:, 0]
        for name, bits in zones.items()
        if np.count_nonzero(bits[-1]) >= _FEWEST_BITS
    }


def look_again(found: Comparison, part: str, probes: Sequence[Template], records: Array) -> None:
    """Lowers the doubtful scores in `found`, which compared a part of the probes with `records`."""
    for row in np.flatnonzero((found.score > _HIGH).any(axis=1)).tolist():
        if (doubts := probes[row].doubts) is None:
            continue
        high = np.flatnonzero(found.score[row] > _HIGH)
        for start in range(0, len(high), _BATCH):
            pairs = row, high[start : start + _BATCH]
            most = found.score[pairs] - _overlay_cost(doubts.foreign)
            if isinstance(found, BitComparison) and part in doubts.inner:
                own, theirs = probes[row].bit_parts[part].words, records[part]["words"]
                half, ring = _inner_scores(found, pairs, own, theirs, doubts.inner[part])
                bar = np.interp(doubts.foreign.lens, _LENS_SHARES, _RING_BARS)
                most = np.min([most, _HALF_GAIN * half, _RING_GAIN * (ring - bar)], axis=0)
            found.score[pairs] = np.maximum(most, _HIGH - _BELOW_HIGH * (_HIGH - most))


def _overlay_cost(foreign: Foreign) -> float:
    both = foreign.camera + foreign.reflection
    return _OVERLAY_COST * max(foreign.camera - _CLEAN_CAMERA, both - _CLEAN_WITH_REFLECTIONS, 0)


def _inner_scores(
    found: BitComparison, pairs: tuple[int, Array], probe: Array, references: Array, inner: Array
) -> Floats:
    """(zones, pairs): what they would score on a zone alone, at the rotation that was found."""
    turned, theirs = probe[found.shift[pairs] + len(probe) // 2], references[pairs[1]]
    both = inner[:, None]
    if probe.shape[1] == 2:
        both = both & (turned[:, 1] & theirs[:, 1])
    differing = np.bitwise_count((turned[:, 0] ^ theirs[:, 0]) & both).sum(axis=2)
    own = _surplus(differing, np.bitwise_count(both).sum(axis=2))
    whole = np.maximum(_surplus(found.differing[pairs], found.compared[pairs]), 1)
    return np.asarray(found.score[pairs] * own / whole)


def _surplus(differing: Array, compared: Array) -> Array:
    """How far the agreement is beyond chance, in standard deviations of independent bits."""
    return np.asarray((compared - 2.0 * differing) / np.sqrt(np.maximum(compared, 1)))
