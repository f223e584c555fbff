"""The rendered eyes that plugins are tried on. Half of the subjects train, and half test."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import product

import numpy as np

from irisfuse.core.fusion.separation import SortedScores, auc, d_prime
from irisfuse.core.imaging.sheet import RubberSheet
from irisfuse.core.matching.bank import Bank
from irisfuse.core.pipeline import Pipeline
from irisfuse.core.values import UNITS, Array, Bools, Floats, Segmentation, Texture, Unit
from irisfuse.datasets.rendered import RenderedEye, render_sample

_SUBJECTS, _SAMPLES, _DIFFICULTY = 5, 3, 0.4


@dataclass(frozen=True, eq=False)
class Eyes:
    """Rendered images in order of subject, sample and unit, with their true textures."""

    rendered: Sequence[RenderedEye]
    textures: Sequence[Texture]
    subjects: Array
    units: Sequence[Unit]

    @property
    def identities(self) -> Array:
        """An integer label for each image. Images of the same eye have the same label."""
        return np.asarray(2 * self.subjects + [UNITS.index(unit) for unit in self.units])

    def scores(self, pipeline: Pipeline, unit: Unit) -> tuple[Floats, Floats, Array]:
        """For each pair of that unit's images: the score, the coverage and the two subjects."""
        chosen = [index for index, other in enumerate(self.units) if other == unit]
        probes = [pipeline.probe(self.textures[index], unit) for index in chosen]
        part = Bank.of(probes, pipeline.scorers).compare(probes)[pipeline.parts[0]]
        pairs = np.triu_indices(len(chosen), 1)
        return part.score[pairs], part.coverage[pairs], self.subjects[chosen][np.transpose(pairs)]

    def separation(self, pipeline: Pipeline) -> dict[str, float]:
        """How well the pipeline tells these eyes apart."""
        scores, _, subjects = zip(*(self.scores(pipeline, unit) for unit in UNITS), strict=True)
        return separation(np.concatenate(scores), np.equal(*np.concatenate(subjects).T))

    def segmented(self, found: Sequence[Segmentation | None]) -> "Eyes":
        """Unwrap the first images by the segmentations in `found`. None gives a hidden iris."""
        count = len(found)
        textures = list(map(_texture, self.rendered, found))
        return Eyes(self.rendered[:count], textures, self.subjects[:count], self.units[:count])


@cache
def rendered_eyes(training: bool = False) -> Eyes:
    """The eyes of the test subjects, or with `training` those of the training subjects."""
    subjects = range(training * _SUBJECTS, (training + 1) * _SUBJECTS)
    keys = list(product(subjects, range(_SAMPLES), UNITS))
    eyes = [render_sample(subject, unit, sample, _DIFFICULTY) for subject, sample, unit in keys]
    textures = [_texture(eye, eye.truth) for eye in eyes]
    return Eyes(eyes, textures, np.array([key[0] for key in keys]), [key[2] for key in keys])


def _texture(eye: RenderedEye, found: Segmentation | None) -> Texture:
    hidden = replace(eye.truth, mask=np.zeros(eye.image.shape, bool))
    sheet = RubberSheet()
    return sheet.corrected(sheet.unwrap(eye.image, found or hidden))


def separation(scores: Floats, genuine: Bools) -> dict[str, float]:
    """Measure d' and the AUC, which is how often a genuine score is above an impostor's."""
    classes = SortedScores.of(scores[genuine]), SortedScores.of(scores[~genuine])
    return {"d_prime": d_prime(*classes) or 0.0, "auc": auc(*classes)}
