"""Impostor scores for each pattern of eyes, and the calibration that they give."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from irisfuse.core.errors import ModelError
from irisfuse.core.extension.contracts import LabelledScores
from irisfuse.core.fusion import Fusion
from irisfuse.core.fusion.calibration import MIN_IMPOSTORS, Tail
from irisfuse.core.fusion.separation import FAILED
from irisfuse.core.model import PATTERNS, Units
from irisfuse.core.pipeline import Pipeline
from irisfuse.core.runtime.parallel import Progress, silent
from irisfuse.core.values import UNITS, Floats
from irisfuse.datasets import DatasetSource, open_dataset
from irisfuse.study.comparing.all_pairs import PairScorer, all_pairs
from irisfuse.study.comparing.captures import Captures
from irisfuse.study.comparing.samples import PhotoSample, samples_of
from irisfuse.study.measures.pairs import Pairs, gathered

Impostors = Mapping[Units, LabelledScores]
"""For each pattern, rows in the order of `sources_of` that have those eyes and no other."""

_EXTENSION = np.arange(1, 13.0)
_DIRECTIONS = 20


def impostor_rows(
    pipeline: Pipeline,
    dataset: DatasetSource,
    workers: int | None = None,
    progress: Progress = silent,
) -> Impostors:
    """The impostor rows of a data set, for `calibration_of`."""
    photos = open_dataset(dataset).photos
    captures = Captures.of(pipeline, photos, workers, progress)
    return by_pattern(two_eye_pairs(pipeline, captures, samples_of(photos), workers, progress))


def two_eye_pairs(
    pipeline: Pipeline,
    captures: Captures,
    samples: Sequence[PhotoSample],
    workers: int | None = None,
    progress: Progress = silent,
) -> Pairs:
    """Score all pairs of `samples` as a model does: the left eye's parts, then the right's."""
    scorers = [PairScorer(pipeline, unit, captures.textures) for unit in UNITS]
    return gathered(all_pairs(scorers, samples, None, workers, progress))


def tried_with(units: Units, pairs: Pairs) -> Pairs:
    """The pairs that have images of all these eyes, usable or not, as if they had no other."""
    assert pairs.coverage is not None
    shown = np.isin(np.repeat(UNITS, pairs.scores.shape[1] // len(UNITS)), units)
    scores, coverage = (np.where(shown, m, np.nan) for m in (pairs.scores, pairs.coverage))
    tried = np.asarray(~np.isnan(scores[:, shown]).any(axis=1))
    return replace(pairs, scores=scores, coverage=coverage).where(tried)


def by_pattern(pairs: Pairs) -> Impostors:
    """Sort out the impostors for each pattern of eyes. A two-eye pair serves all three patterns."""
    rows = {}
    for units in PATTERNS:
        own = tried_with(units, pairs)
        rows[units] = own.where(~own.genuine & (own.scores != FAILED).all(axis=1)).labelled()
    return rows


def calibration_of(fusion: Fusion, groups: Sequence[Impostors], margin: float) -> dict[Units, Tail]:
    """For each pattern, the tail that holds in every group with enough impostors to show one."""
    tails = {}
    for units in PATTERNS:
        enough = [group[units] for group in groups if len(group[units].scores) >= MIN_IMPOSTORS]
        if enough:
            fused = [fusion.fuse(rows.scores, rows.quality) for rows in enough]
            tail = Tail.fit(fused, margin, extrapolate=not fusion.saturates)
            tails[units] = tail if fusion.saturates else _extended(tail, fusion, enough, margin)
    if not tails:
        most = max(len(rows.scores) for group in groups for rows in group.values())
        raise ModelError(
            f"Calibration needs {MIN_IMPOSTORS:,} pairs of usable images of different subjects, "
            f"and the subjects kept for it give {most:,}. Use more subjects or more images of each."
        )
    return tails


def _extended(tail: Tail, fusion: Fusion, groups: Sequence[LabelledScores], margin: float) -> Tail:
    """`tail`, made safe for a fuser whose output climbs faster than its sources do.

    A likelihood ratio is flat among the impostors and steep just past them, so its own tail says
    nothing of what lies beyond. The tail of the sources' mean is extended instead, the highest
    impostors are pushed out along it, and the fuser shows what they would score there.
    """
    means = [np.nanmean(rows.scores, axis=1) for rows in groups]
    plain = Tail.fit(means, margin)
    if not plain.slope:
        return tail
    pace = 1 / tail.slope if tail.slope else 0  # a fuser may be level among the impostors
    straight = tail.thresholds[-1] + _EXTENSION * pace
    reach = plain.thresholds[-1] + _EXTENSION / plain.slope
    pushed = [_pushed(fusion, rows, mean, reach) for rows, mean in zip(groups, means, strict=True)]
    thresholds = np.maximum.accumulate(np.max([straight, *pushed], axis=0))
    pace = max(thresholds[-1] - thresholds[-2], pace)
    if not pace or np.allclose(thresholds, straight, rtol=1e-4):
        return tail
    return Tail(
        thresholds=(*tail.thresholds, *thresholds.tolist()),
        evidence=(*tail.evidence, *(tail.evidence[-1] + _EXTENSION).tolist()),
        slope=1 / pace,
    )


def _pushed(fusion: Fusion, rows: LabelledScores, mean: Floats, reach: Floats) -> Floats:
    """For each `reach`, the best fused score of the highest rows, once raised to that mean."""
    top = np.argpartition(mean, -_DIRECTIONS)[-_DIRECTIONS:]
    quality = None if rows.quality is None else rows.quality[top]
    raised = (rows.scores[top] + (level - mean[top, None]) for level in reach)
    return np.array([fusion.fuse(scores, quality).max() for scores in raised])
