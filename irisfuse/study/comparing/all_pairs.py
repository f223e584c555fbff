"""Every pair of samples, scored a tile at a time so that memory stays bounded."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from irisfuse.core.fusion.separation import FAILED
from irisfuse.core.imaging.sheet import RubberSheet
from irisfuse.core.matching.bank import Bank
from irisfuse.core.pipeline import Encoded, Pipeline
from irisfuse.core.runtime.compiled import prefer_compiled
from irisfuse.core.runtime.parallel import Progress, silent
from irisfuse.core.runtime.processes import process_map
from irisfuse.core.template import Template
from irisfuse.core.values import Array, Bools, Floats, Texture, Unit
from irisfuse.datasets import Photo
from irisfuse.study.comparing.cluster import Cluster, Workers, spread, threads_of
from irisfuse.study.comparing.raw_texture import RawTexture
from irisfuse.study.comparing.samples import PhotoSample
from irisfuse.study.measures.pairs import Pairs, numbered

_TILE_PAIRS = 2**18
_TILE_PROBES = 32
_FEW_SAMPLES = 100  # their pairs are compared before numba would have loaded


@dataclass(frozen=True, eq=False)
class PairScorer:
    """A pipeline and the textures of one unit. Each part of a template is a source of scores."""

    pipeline: Pipeline
    unit: Unit
    textures: Mapping[Photo, RawTexture]

    def textures_of(self, samples: Sequence[PhotoSample]) -> list[RawTexture | None]:
        """Each sample's texture, or None if it lacks this eye or its image failed."""
        photos = (sample.photos.get(self.unit) for sample in samples)
        return [self.textures.get(photo) if photo else None for photo in photos]


@dataclass(frozen=True, eq=False)
class References:
    """One scorer's reference templates, which all tiles share. They can be pickled."""

    pipeline: Pipeline
    unit: Unit
    bank: Bank | None
    shown: Bools
    """For each sample, whether it has an image of the eye."""
    usable: Bools

    @classmethod
    def of(
        cls, scorers: Sequence[PairScorer], samples: Sequence[PhotoSample], workers: int | None
    ) -> list[Self]:
        """Encode the samples for each scorer. The canary stands in for a missing texture."""
        raws = zip(*(scorer.textures_of(samples) for scorer in scorers), strict=True)
        encode = partial(templates_for, [replace(scorer, textures={}) for scorer in scorers], None)
        made, sides = list(process_map(encode, raws, workers, len(samples), _TILE_PROBES)), []
        for at, scorer in enumerate(scorers):
            pipeline, unit, templates = scorer.pipeline, scorer.unit, [row[at] for row in made]
            bank = None
            if any(templates):
                canary = pipeline.reference(pipeline.canary, unit)
                bank = Bank.of([template or canary for template in templates], pipeline.scorers)
            shown = np.array([unit in sample.photos for sample in samples], bool)
            sides.append(cls(pipeline, unit, bank, shown, np.array([*map(bool, templates)], bool)))
        return sides

    def encoded(self, row: int) -> Encoded:
        """The codes that one sample's reference holds."""
        assert self.bank and self.bank.records is not None
        stored = self.pipeline.forms[self.unit].filled(self.bank.records[row])
        return self.pipeline.encoded_in(stored)


@dataclass(frozen=True, eq=False)
class Tile:
    """A run of consecutive samples, each to be compared as a probe with all before it."""

    start: int
    stop: int
    textures: Sequence[Sequence[RawTexture | None]]
    """The probes' textures, as a list for each scorer."""


def all_pairs(
    scorers: Sequence[PairScorer],
    samples: Sequence[PhotoSample],
    subjects: Array | None = None,
    workers: Workers = None,
    progress: Progress = silent,
    sides: Sequence[References] | None = None,
) -> Iterator[Pairs]:
    """Compare each sample with all before it, and yield the scores a tile at a time.

    The tiles are the same for any number of workers. The sources are the scorers' parts, in order.
    `subjects` holds the number of each sample's subject, and `sides` the scorers' references if
    they have been made already.
    """
    owners = numbered(sample.subject for sample in samples) if subjects is None else subjects
    if isinstance(workers, Cluster):
        for scorer in scorers:
            workers.check_plugins(scorer.pipeline)
    sides = sides or References.of(scorers, samples, threads_of(workers))

    def tile(start: int) -> Tile:
        probes = samples[start : start + step]
        return Tile(start, start + len(probes), [m.textures_of(probes) for m in scorers])

    count, done = len(samples), 0
    step = min(max(_TILE_PAIRS // max(count, 1), 1), _TILE_PROBES)
    tiles = map(tile, range(0, max(count, 1), step))
    for pairs in spread(partial(score_tile, sides, owners), tiles, workers, count):
        done += len(pairs)
        progress("Comparing", done, count * (count - 1) // 2)
        yield pairs


def score_tile(sides: Sequence[References], subjects: Array, tile: Tile) -> Pairs:
    """Compare a tile's probes with all the samples before each. One task for a worker."""
    if len(subjects) > _FEW_SAMPLES:
        prefer_compiled()
    earlier = np.tri(tile.stop - tile.start, tile.stop, tile.start - 1, dtype=bool)
    probe, reference = np.nonzero(earlier)
    samples = np.stack([reference, probe + tile.start], axis=1, dtype=np.int32)
    rows = enumerate(zip(*tile.textures, strict=True), tile.start)
    made = [templates_for(sides, row, raws) for row, raws in rows]
    planes = np.concatenate(
        [_planes(side, tile, [row[at] for row in made]) for at, side in enumerate(sides)], axis=1
    )
    scores, coverage = (np.stack([source[earlier] for source in kind], axis=1) for kind in planes)
    owners = subjects[samples]
    return Pairs(owners[:, 0] == owners[:, 1], scores, samples, owners, coverage)


def _planes(side: References, tile: Tile, templates: Sequence[Template | None]) -> Floats:
    """One scorer's scores and qualities for a tile, as (2, parts, probes, references)."""
    pipeline, start, stop = side.pipeline, tile.start, tile.stop
    planes = np.full((2, len(pipeline.parts), stop - start, stop), np.nan, np.float32)
    planes[0][:, side.shown[start:stop, None] & side.shown[:stop]] = FAILED
    if side.bank and (probes := [template for template in templates if template]):
        outcome = side.bank.compare(probes, stop=stop, workers=1)
        rows, usable = side.usable[start:stop], side.usable[:stop]
        for index, part in enumerate(outcome.values()):
            for plane, values in zip(planes[:, index], (part.score, part.coverage), strict=True):
                plane[rows] = np.where(usable, values, plane[rows])
    return planes


def templates_for(
    makers: Sequence[PairScorer | References], row: int | None, raws: Sequence[RawTexture | None]
) -> list[Template | None]:
    """Make one sample's template for each maker, encoding a shared texture only once.

    Scorers make its references. Given the sample's `row`, those references make its probes.
    """
    work: dict[tuple[RawTexture, RubberSheet], tuple[Texture, Encoded]] = {}

    def template(maker: PairScorer | References, raw: RawTexture) -> Template:
        pipeline, sheet = maker.pipeline, maker.pipeline.recipe.sheet
        if (raw, sheet) not in work:
            work[raw, sheet] = raw.corrected(sheet), {}
        texture, encoded = work[raw, sheet]
        if row is None or isinstance(maker, PairScorer):
            return pipeline.reference(texture, maker.unit, encoded)
        encoded.update(maker.encoded(row))
        return pipeline.probe(texture, maker.unit, encoded)

    return [template(m, raw) if raw else None for m, raw in zip(makers, raws, strict=True)]
