"""Chosen pairs of samples, scored in time that is linear in their number."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise

import numpy as np

from irisfuse.core.fusion.separation import FAILED
from irisfuse.core.matching.bank import Bank
from irisfuse.core.runtime.compiled import prefer_compiled
from irisfuse.core.values import Array, Floats
from irisfuse.study.comparing.all_pairs import References, templates_for
from irisfuse.study.comparing.cluster import Workers, spread
from irisfuse.study.comparing.raw_texture import RawTexture

_PROBES_PER_TASK = 32
_FEW_PAIRS = 5000  # they are compared before numba would have loaded

_Search = tuple[int, RawTexture | None, Array]
"""A probe's number, its texture, and the numbers of its references."""


def listed_pairs(
    side: References, textures: Sequence[RawTexture | None], pairs: Array, workers: Workers
) -> Iterator[tuple[Array, Floats, Floats]]:
    """Compare (rows, 2) references and probes, which number the samples of `side`.

    For one probe after another, this yields its rows, and their (rows, parts) scores and coverage.
    """
    order = np.argsort(pairs[:, 1], kind="stable")
    starts = np.flatnonzero(np.diff(pairs[order, 1], prepend=-1))
    groups = [order[start:stop] for start, stop in pairwise([*starts, len(order)])]
    searches = ((int(pairs[g[0], 1]), textures[pairs[g[0], 1]], pairs[g, 0]) for g in groups)
    search = partial(_search, side, len(pairs) > _FEW_PAIRS)
    found = spread(search, searches, workers, len(groups), _PROBES_PER_TASK)
    for rows, (scores, coverage) in zip(groups, found, strict=True):
        yield rows, scores, coverage


def _search(side: References, compiled: bool, search: _Search) -> Floats:
    """One probe's scores and coverage, as (2, references, parts)."""
    if compiled:
        prefer_compiled()
    row, raw, references = search
    found = np.full((2, len(references), len(side.pipeline.parts)), np.nan, np.float32)
    found[0] = FAILED
    (probe,), usable = templates_for([side], row, [raw]), side.usable[references]
    if probe and usable.any():
        assert side.bank and side.bank.records is not None
        bank = Bank.from_records(side.bank.records[references[usable]], side.pipeline.scorers)
        for at, part in enumerate(bank.compare([probe], workers=1).values()):
            found[0, usable, at], found[1, usable, at] = part.score[0], part.coverage[0]
    return found
