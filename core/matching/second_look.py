"""A second look at pairs that score high: does the inner part of the iris agree too?

An iris agrees with itself everywhere, and best near the pupil. A cosmetic lens leaves the middle
clear, so strangers who wear the same one agree in the outer part alone. Their score is cut down to
what the inner part bears out.
"""

from collections.abc import Callable, Sequence

import numpy as np

from irisfuse.core.matching.comparison import BitComparison
from irisfuse.core.template import Part, Template
from irisfuse.core.values import Array, Texture

_INNER_SHARE = 0.3
"""Of the texture's rows."""
_UNDOUBTED = 4.0
"""Strangers score this high by chance, so a lower score needs no second look."""
_MOST_OVER_INNER = 3.2
"""How many times the inner part's own score a pair may have. For one eye it is about 1.5 times."""
_FEWEST_BITS = 64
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
        code, before = part.unpack(), whole[name].unpack()
        stays = code.bits == before.bits
        if code.mask is not None:
            stays &= code.mask
        if np.count_nonzero(stays) >= _FEWEST_BITS:
            found[name] = Part.pack(type(code)(stays)).words[0, 0]
    return found


def look_again(found: BitComparison, probes: Sequence[Part], references: Array) -> None:
    """Lowers the scores in `found` that rest on the outer iris.

    `references` holds the (references, planes, words) that the probes were compared with.
    """
    for row, probe in enumerate(probes):
        high = np.flatnonzero(found.score[row] > _UNDOUBTED)
        if probe.inner is None or not len(high):
            continue
        words = np.flatnonzero(probe.inner)
        own, inner = probe.words[..., words], probe.inner[words]
        for columns in np.split(high, range(_BATCH, len(high), _BATCH)):
            pairs = row, columns
            turned, theirs = (
                own[found.shift[pairs] + len(own) // 2],
                references[columns][..., words],
            )
            both = np.broadcast_to(inner, (len(columns), len(inner)))
            if own.shape[1] == 2:
                both = both & turned[:, 1] & theirs[:, 1]
            differing = np.bitwise_count((turned[:, 0] ^ theirs[:, 0]) & both).sum(axis=1)
            share = _surplus(differing, np.bitwise_count(both).sum(axis=1))
            share /= _surplus(found.differing[pairs], found.compared[pairs])
            lowered = found.score[pairs] * np.minimum(_MOST_OVER_INNER * share, 1)
            found.score[pairs] = np.maximum(lowered, _UNDOUBTED)


def _surplus(differing: Array, compared: Array) -> Array:
    """How far the agreement is beyond chance, in standard deviations of independent bits."""
    return np.asarray((compared - 2.0 * differing) / np.sqrt(np.maximum(compared, 1)))
