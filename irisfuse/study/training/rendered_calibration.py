"""A model for a recipe that learns nothing, calibrated without a data set."""

from functools import cache
from pathlib import Path
from statistics import fmean

import numpy as np

from irisfuse.core.errors import ModelError
from irisfuse.core.extension.contracts import ScoreFuser, is_untrained
from irisfuse.core.fusion import Fusion
from irisfuse.core.imaging.sheet import RubberSheet
from irisfuse.core.model import Model
from irisfuse.core.pipeline import Pipeline
from irisfuse.core.recipe import Recipe
from irisfuse.core.runtime.parallel import ordered_map
from irisfuse.core.values import UNITS, Texture
from irisfuse.datasets import Photo
from irisfuse.datasets.rendered import render_sample
from irisfuse.study.comparing.captures import Captures
from irisfuse.study.comparing.raw_texture import RawTexture
from irisfuse.study.comparing.samples import samples_of
from irisfuse.study.training.impostors import Impostors, by_pattern, calibration_of, two_eye_pairs

MARGIN = 1.5
"""Evidence is divided by this, since no real eye has been seen."""
UNDISCOUNTED_MARGIN = 2.0
"""For a part whose matcher, unlike `hamming`, does not discount a code that repeats itself. Its
impostors vary more from camera to camera."""
_EYES = 64
_CAMERAS = (((160, 120), 0.5), ((280, 210), 0.5))
"""The frame and the difficulty. Coarse images have the fewest independent bits."""


def calibrate_on_rendered_eyes(recipe: Recipe) -> Model:
    """Make a recipe's model. Rendered eyes come with their boundaries, so no segmenter runs."""
    pipeline, fuser = Pipeline.of(recipe), recipe.score_fuser.build(ScoreFuser)
    learners = [stage.name for stage in (*pipeline.components, fuser) if is_untrained(stage)]
    learners += [fuser.name] * (not fuser.monotone)
    if learners:
        raise ModelError(
            f"The recipe can't be used as it is, because {learners[0]!r} learns from data. "
            "Make a model of it first: irisfuse train DATASET --recipe RECIPE --out MODEL."
        )
    sheet = pipeline.recipe.sheet
    textures = [raw.corrected(sheet) for raw in _textures(sheet, *_CAMERAS[-1])[:_EYES]]
    pipeline = pipeline.scaled(textures, np.arange(len(textures)), [UNITS[0]] * len(textures))
    groups = [_impostors(pipeline, *camera) for camera in _CAMERAS]
    margin = fmean(
        MARGIN if s.has_kernel else UNDISCOUNTED_MARGIN for s in pipeline.scorers.values()
    )
    return Model(pipeline, Fusion(fuser), calibration_of(Fusion(fuser), groups, margin))


def _impostors(pipeline: Pipeline, size: tuple[int, int], difficulty: float) -> Impostors:
    """Score one camera's impostors. A texture is one subject's left eye and the next's right."""
    raws = _textures(pipeline.recipe.sheet, size, difficulty)
    textures = {
        Photo("", Path(), str(subject), unit): raws[subject - offset]
        for subject in range(len(raws))
        for offset, unit in enumerate(UNITS)
    }
    captures = Captures(textures, {})
    return by_pattern(two_eye_pairs(pipeline, captures, samples_of(textures)))


@cache
def _textures(sheet: RubberSheet, size: tuple[int, int], difficulty: float) -> list[RawTexture]:
    """Render and unwrap the eyes, and double their number by mirroring them."""

    def unwrapped(subject: int) -> Texture:
        eye = render_sample(subject, "left", size[0], difficulty, size)
        return sheet.unwrap(eye.image, eye.truth)

    first = size[0] * _EYES
    drawn = list(ordered_map(unwrapped, range(first, first + _EYES)))
    columns = (sheet.columns // 2 - np.arange(sheet.columns)) % sheet.columns
    mirrored = [Texture(t.pixels[:, columns], t.mask[:, columns]) for t in drawn]
    return [RawTexture.of(texture) for texture in drawn + mirrored]
