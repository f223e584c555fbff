"""Where a code's accuracy lies: the EER of its blocks of bits, before and after ranking."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from irisfuse.core.pipeline import Encoded, Pipeline
from irisfuse.core.template import Part, Template
from irisfuse.core.values import Array, IrisCode, Texture, Unit
from irisfuse.study.comparing.all_pairs import PairScorer
from irisfuse.study.measures.curve import Curve
from irisfuse.study.measures.pairs import Pairs

MAX_SAMPLES = 1500
_ORDERS = ("original", "ranked")
_MEASURES = ("eer_by_block", "eer_by_count")
_LONG_CODE = 5000  # The paper cuts its long codes in ten blocks, and its short one in five.


@dataclass(frozen=True, eq=False)
class SlicedPipeline(Pipeline):
    """One encoder, whose parts are the blocks of its code and all runs of leading blocks."""

    ranking: Array
    reliability: Array

    @property
    def edges(self) -> list[int]:
        """Where the blocks start and end."""
        bits = len(self.ranking)
        blocks = min(10 if bits >= _LONG_CODE else 5, bits)
        return [bits * edge // blocks for edge in range(blocks + 1)]

    @property
    def parts(self) -> list[str]:
        """The names of the parts, sorted by the order of the bits, the measure and the block."""
        ends = self.edges[1:]
        return [f"{order} {kind} {end}" for order in _ORDERS for kind in _MEASURES for end in ends]

    def reference(self, texture: Texture, unit: Unit, encoded: Encoded | None = None) -> Template:
        """The template to store."""
        return self._sliced(super().reference(texture, unit, encoded))

    def probe(self, texture: Texture, unit: Unit, encoded: Encoded | None = None) -> Template:
        """The template at every rotation."""
        return self._sliced(super().probe(texture, unit, encoded))

    def _sliced(self, template: Template) -> Template:
        (whole,) = template.bit_parts.values()
        code, edges, parts = whole.unpack(), self.edges, []
        planes = np.stack([code.bits] if code.mask is None else [code.bits, code.mask])
        for ordered in (planes, planes.take(self.ranking, axis=2)):
            pieces = np.split(ordered, edges[1:-1], axis=2)
            blocks = [Part.pack(IrisCode(*piece), whole.redundancy) for piece in pieces]
            words = np.concatenate([block.words for block in blocks], axis=2)
            stops = np.cumsum([block.words.shape[2] for block in blocks])
            parts += blocks + [
                Part(words[..., :stop], bits, whole.redundancy)
                for stop, bits in zip(stops, edges[1:], strict=True)
            ]
        return Template(dict(zip(self.parts, parts, strict=True)))


def sliced_scorers(scorers: Sequence[PairScorer]) -> dict[str, PairScorer]:
    """For each encoder that a fitted template fuser has ranked, the first such scorer, sliced."""
    found: dict[str, PairScorer] = {}
    for scorer in scorers:
        pipeline = scorer.pipeline
        fuser = pipeline.template_fusers.get(scorer.unit)
        for part, encoder in pipeline.encoders.items():
            keys = (f"ranking/{part}", f"reliability/{part}")
            if fuser and part not in found and all(key in fuser.state for key in keys):
                recipe = pipeline.recipe.changed(template_fuser=None)
                stages = (recipe, pipeline.segmenter, {part: encoder})
                sliced = SlicedPipeline(*stages, {}, fuser.state[keys[0]], fuser.state[keys[1]])
                found[part] = replace(scorer, pipeline=sliced)
    return found


def reliability_map(scorer: PairScorer) -> Array:
    """The reliability of a sliced scorer's bits, in the shape of its code."""
    pipeline = scorer.pipeline
    assert isinstance(pipeline, SlicedPipeline)
    (part,) = pipeline.encoders
    code = pipeline.encode(part, pipeline.canary)
    assert isinstance(code, IrisCode)
    return pipeline.reliability.reshape(code.bits.shape)


def bit_study(scorer: PairScorer, blocks: Sequence[Pairs]) -> Mapping[str, Any]:
    """The EERs of a sliced scorer's parts, from its scored pairs."""
    pipeline = scorer.pipeline
    assert isinstance(pipeline, SlicedPipeline)
    genuine, eers = np.concatenate([block.genuine for block in blocks]), []
    for source in range(len(pipeline.parts)):
        scores = np.concatenate([block.scores[:, source] for block in blocks])
        tried = ~np.isnan(scores)
        eers.append(Curve.of(scores[tried & genuine], scores[tried & ~genuine]).eer())
    by_measure = np.reshape(eers, (len(_ORDERS), len(_MEASURES), -1)).swapaxes(0, 1).tolist()
    curves = (dict(zip(_ORDERS, rows, strict=True)) for rows in by_measure)
    about = {"encoder": next(iter(pipeline.encoders)), "unit": scorer.unit}
    return about | {"bits": pipeline.edges[1:]} | dict(zip(_MEASURES, curves, strict=True))
