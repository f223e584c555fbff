"""`train`: a recipe fitted and calibrated on a data set."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from irisfuse.core.errors import InputError
from irisfuse.core.extension.contracts import ScoreFuser
from irisfuse.core.fusion import Fusion
from irisfuse.core.model import DEFAULT_FMR, Model
from irisfuse.core.model_file import default_model, model_to_bytes
from irisfuse.core.pipeline import Pipeline
from irisfuse.core.recipe import Recipe
from irisfuse.core.runtime.parallel import Progress, silent
from irisfuse.datasets import DatasetSource, open_dataset
from irisfuse.study.comparing.captures import Captures
from irisfuse.study.comparing.samples import samples_of
from irisfuse.study.files.writing import replacing
from irisfuse.study.measures.pairs import Pairs
from irisfuse.study.training.fitting import fit_fusion, fit_pipeline, learns
from irisfuse.study.training.impostors import by_pattern, calibration_of, tried_with, two_eye_pairs

MARGIN = 1.5
"""Evidence is divided by this, for cameras and conditions that the data set did not show."""
MIN_CALIBRATION_SUBJECTS = 10
_FITTING_SHARE = 0.4


@dataclass(frozen=True, eq=False)
class Trained:
    """The result of `train`: the model, the subjects that made it, and how it did on them."""

    model: Model
    fitting_subjects: tuple[str, ...]
    calibration_subjects: tuple[str, ...]
    impostors: Mapping[str, int]
    """The number of impostor pairs behind the calibration of left, right and left+right."""
    lowest_fmr: float
    """The lowest false match rate that the model supports; 0 if its tails can be extended."""
    fnmr: Mapping[str, float]
    """For each pattern that has genuine pairs among the calibration subjects, the share that the
    model refuses at the default false match rate, or at `lowest_fmr` if that is higher. A pair
    with no usable eye counts as refused."""
    failures: Mapping[str, str]
    skipped: Mapping[str, str]


def train(
    dataset: DatasetSource,
    recipe: Recipe | str | Path | None = None,
    out: str | Path | None = None,
    *,
    pattern: str | None = None,
    seed: int = 0,
    workers: int | None = None,
    progress: Progress = silent,
) -> Trained:
    """Make a model from a recipe and a data set.

    If the recipe learns anything, 40% of the subjects fit it. The others calibrate its scores.

    Parameters
    ----------
    dataset
        A folder of images, a CSV manifest, or a `Dataset`.
    recipe
        A `Recipe`, or the path of a TOML recipe. By default, that of the shipped model.
    out
        The model file to write, if one is wanted.
    pattern
        How a folder's paths tell their labels, as for `open_dataset`.
    seed
        Chooses which subjects fit.
    workers
        The number of cores to use. By default, all of them.
    progress
        A function that is called with a task's name, the work done and the total.

    Returns
    -------
    Trained
        The `model`, and the share of genuine pairs that it refuses.

    Raises
    ------
    InputError, ModelError
        If there are too few subjects or pairs. Calibration needs 10 subjects and 1,000 impostor
        pairs.
    """
    chosen = Recipe.read(recipe) if isinstance(recipe, str | Path) else recipe
    chosen = chosen or default_model().pipeline.recipe
    pipeline, fuser = Pipeline.of(chosen), chosen.score_fuser.build(ScoreFuser)
    data = open_dataset(dataset, pattern)
    subjects = data.subjects
    count = round(_FITTING_SHARE * len(subjects)) * (pipeline.learns or learns(fuser))
    if len(subjects) - count < MIN_CALIBRATION_SUBJECTS:
        raise InputError(
            f"{data.name}: calibration needs {MIN_CALIBRATION_SUBJECTS} subjects that fitting has "
            f"not seen, and {len(subjects) - count} of {len(subjects)} are left. Use more subjects."
        )
    seen = {subjects[at] for at in np.random.default_rng(seed).permutation(len(subjects))[:count]}
    fitting = [photo for photo in data.photos if photo.subject in seen]
    unseen = samples_of(photo for photo in data.photos if photo.subject not in seen)

    captures = Captures.of(pipeline, data.photos, workers, progress)
    # If nothing learns, there is at most the scale of a matcher's scores to set: any eyes will do.
    pipeline = fit_pipeline(pipeline, captures.textures, fitting or data.photos)
    fusion = Fusion(fuser)
    if learns(fuser):
        rows = two_eye_pairs(pipeline, captures, samples_of(fitting), workers, progress)
        fusion = fit_fusion(fuser, rows.labelled(), unbounded=True)
    pairs = two_eye_pairs(pipeline, captures, unseen, workers, progress)
    impostors = by_pattern(pairs)
    model = Model(pipeline, fusion, calibration_of(fusion, [impostors], MARGIN))
    if out is not None:
        with replacing(Path(out), sources=[dataset, recipe]) as file:
            file.write(model_to_bytes(model))
    return Trained(
        model=model,
        fitting_subjects=tuple(subject for subject in subjects if subject in seen),
        calibration_subjects=tuple(subject for subject in subjects if subject not in seen),
        impostors={"+".join(units): len(impostors[units].scores) for units in model.calibration},
        lowest_fmr=float(10.0**-model.limit),
        fnmr=_refused(model, pairs.where(pairs.genuine)),
        failures={photo.path: reason for photo, reason in captures.failures.items()},
        skipped=dict(data.skipped),
    )


def _refused(model: Model, genuine: Pairs) -> dict[str, float]:
    shares, threshold = {}, min(-np.log10(DEFAULT_FMR), model.limit)
    for units in model.calibration:
        if len(own := tried_with(units, genuine)):
            matched = model.evidence(own.usable, own.coverage) >= threshold
            shares["+".join(units)] = float(np.mean(~matched))
    return shares
