"""The worst pairs as pictures, which show faults of segmentation and wrong labels."""

import io
from dataclasses import dataclass

from PIL import Image

from irisfuse.core.imaging.pictures import overlay
from irisfuse.core.pipeline import Pipeline
from irisfuse.datasets import Photo
from irisfuse.study.experiments.experiment import Experiment
from irisfuse.study.experiments.results import Study

_METHODS = 4
_SIZE = (360, 300)


@dataclass(frozen=True)
class ShownPair:
    """Two images, each as its path and a JPEG with the segmentation drawn on it."""

    heading: str
    score: float
    images: list[tuple[str, bytes]]


def worst_pairs(experiment: Experiment, study: Study) -> list[ShownPair]:
    """Picture the first split's worst pairs, for one method of each recipe, segmenter and eye."""
    shown = []
    seen: set[tuple[str, str, str]] = set()
    rows = zip(experiment.methods, study.trials[0].outcomes, strict=True)
    for method, outcome in sorted(rows, key=lambda row: len(row[0].units)):
        views = {(method.group, method.recipe.segmenter.name, unit) for unit in method.units}
        if views <= seen or len(seen) >= _METHODS:
            continue
        seen |= views
        pipeline = Pipeline.of(method.recipe)
        usable = experiment.captures[outcome.contender.sources[0]].textures
        for kind, pairs in (
            ("lowest genuine", outcome.worst_genuine),
            ("highest impostor", outcome.worst_impostors),
        ):
            assert pairs.samples is not None
            for numbers, (score,) in zip(pairs.samples, pairs.scores, strict=True):
                samples = [experiment.samples[number] for number in numbers]
                photos = [sample.photos.get(unit) for unit in method.units for sample in samples]
                images = [(p.path, _picture(pipeline, p)) for p in photos if p and p in usable]
                shown.append(ShownPair(f"{method.name}: {kind} pairs", float(score), images))
    return shown


def _picture(pipeline: Pipeline, photo: Photo) -> bytes:
    capture = pipeline.capture(photo.file, unit=photo.unit)
    picture = Image.fromarray(overlay(capture.image, capture.segmentation))
    (x, y), reach = capture.segmentation.limbus.centre, 1.3 * capture.segmentation.limbus.radius
    picture = picture.crop((x - 1.2 * reach, y - reach, x + 1.2 * reach, y + reach))
    picture.thumbnail(_SIZE)
    file = io.BytesIO()
    picture.save(file, "JPEG", quality=85)
    return file.getvalue()
