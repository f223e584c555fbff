"""A protocol's methods on a data set's images, split by split."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from irisfuse.core.errors import InputError
from irisfuse.core.extension.contracts import Component, ScoreFuser, Segmenter
from irisfuse.core.pipeline import Pipeline
from irisfuse.core.recipe import Recipe
from irisfuse.core.runtime.parallel import Progress, ordered_map
from irisfuse.core.values import UNITS, Array, Bools, Unit
from irisfuse.datasets import Dataset
from irisfuse.study.comparing.all_pairs import PairScorer, all_pairs
from irisfuse.study.comparing.captures import Captures
from irisfuse.study.comparing.cluster import Workers, threads_of
from irisfuse.study.comparing.samples import PhotoSample, samples_of
from irisfuse.study.experiments.contender import Contender
from irisfuse.study.experiments.protocol import Method, Protocol, label
from irisfuse.study.measures.pairs import Pairs, Roster, numbered
from irisfuse.study.training.fitting import fit_pipeline


@dataclass(frozen=True, eq=False)
class Experiment:
    """Makes the scores of a study on images, and does no work twice.

    Methods that have a source in common share its scores, and each segmenter sees an image once.
    """

    protocol: Protocol
    whole: Dataset
    cache: Path | None
    workers: Workers
    progress: Progress

    @cached_property
    def methods(self) -> list[Method]:
        """The rows of the study."""
        units = [unit for unit in UNITS if any(p.unit == unit for p in self.whole.photos)]
        methods = self.protocol.methods(units)
        for method in methods:
            for unit in set(method.units) - set(units):
                raise InputError(
                    f"{self.whole.name}: it has no {unit} eyes, which the method {method.name!r} "
                    "needs. Choose another protocol, or name other units in a study file."
                )
        return methods

    @cached_property
    def data(self) -> Dataset:
        """The photos that any method looks at."""
        units = {unit for method in self.methods for unit in method.units}
        data = self.whole.where(lambda photo: photo.unit in units)
        for photo in data.photos if self.protocol.different_sessions else ():
            if photo.session is None:
                raise InputError(
                    f"{photo.path}: its session is unknown, so pairs can't be limited to different "
                    "sessions. List the images in a CSV with a session column."
                )
        return data

    @cached_property
    def samples(self) -> list[PhotoSample]:
        """All samples, with each subject's first at the front, as the CMC's tally needs them."""
        samples = samples_of(self.data.photos)
        enrolled = {sample.subject: sample for sample in reversed(samples)}
        return sorted(samples, key=lambda sample: enrolled[sample.subject] is not sample)

    @cached_property
    def roster(self) -> Roster:
        """The samples and subjects by number."""
        subjects = self.data.subjects
        number = {subject: at for at, subject in enumerate(subjects)}
        owners = np.array([number[sample.subject] for sample in self.samples], np.int32)
        enrolled = np.arange(len(owners)) < len(subjects)
        return Roster([sample.name for sample in self.samples], subjects, owners, enrolled)

    @cached_property
    def sources(self) -> list[tuple[Unit, Recipe]]:
        """The unit and recipe of each distinct source of scores, over all the methods."""
        sources = [source for method in self.methods for source in method.scorers]
        return [source for at, source in enumerate(sources) if source not in sources[:at]]

    @cached_property
    def contenders(self) -> list[Contender]:
        """An unfitted contender for each method."""
        contenders = []
        for method in self.methods:
            sources = tuple(map(self.sources.index, method.scorers))
            fuser = method.recipe.score_fuser.build(ScoreFuser)
            fused = Contender.of(method.name, sources, fuser, method.guard)
            contenders.append(fused if len(sources) > 1 else Contender(method.name, sources))
        return contenders

    @cached_property
    def components(self) -> list[list[Component]]:
        """Each method's stages, built, so that a mistake in one shows before any work is done."""
        found = []
        for method, contender in zip(self.methods, self.contenders, strict=True):
            fusers = [contender.fusion.fuser] if contender.fusion else []
            found.append([*Pipeline.of(method.recipe).components, *fusers])
        return found

    @cached_property
    def captures(self) -> list[Captures]:
        """The segmented images for each source. Sources with one segmenter and sheet share them."""
        keys = [(r.segmenter, r.sheet.model_dump(exclude={"brightness"})) for _, r in self.sources]
        made: dict[int, Captures] = {}
        for at in dict.fromkeys(map(keys.index, keys)):
            pipeline, photos = Pipeline.of(self.sources[at][1]), self.data.photos
            made[at] = Captures.of(pipeline, photos, self.workers, self.progress, self.cache)
            if not made[at].textures:
                photo, reason = next(iter(made[at].failures.items()))
                raise InputError(f"{self.data.name}: no image is usable. {photo.path}: {reason}")
        return [made[keys.index(key)] for key in keys]

    @property
    def segmenters(self) -> dict[str, Segmenter]:
        """The methods' distinct segmenters, by name."""
        chosen = [method.recipe.segmenter for method in self.methods]
        return {label(choice, chosen): choice.build(Segmenter) for choice in chosen}

    def scorers(self, trains: Bools) -> list[PairScorer]:
        """Each source's scorer, fitted on the subjects that `trains` marks."""
        training = [self.samples[at] for at in self.members(trains)]

        def fitted(job: tuple[tuple[Unit, Recipe], Captures]) -> PairScorer:
            (unit, recipe), captures = job
            photos = [sample.photos[unit] for sample in training if unit in sample.photos]
            pipeline = fit_pipeline(Pipeline.of(recipe), captures.textures, photos)
            return PairScorer(pipeline, unit, captures.textures)

        jobs = zip(self.sources, self.captures, strict=True)
        return list(ordered_map(fitted, jobs, threads_of(self.workers)))

    def members(self, subjects: Bools) -> Array:
        """The numbers of the marked subjects' samples."""
        return np.flatnonzero(subjects[self.roster.owners]).astype(np.int32)

    def pairs(self, scorers: Sequence[PairScorer], members: Array, task: str) -> Iterator[Pairs]:
        """The pairs among these samples that the protocol allows."""

        def progress(_: str, done: int, total: int) -> None:
            self.progress(task, done, total)

        samples, owners = [self.samples[at] for at in members], self.roster.owners[members]
        sessions = numbered(sample.session for sample in samples)
        for block in all_pairs(scorers, samples, owners, self.workers, progress):
            assert block.samples is not None
            pairs = replace(block, samples=members[block.samples])
            if self.protocol.different_sessions:
                pairs = pairs.where(np.not_equal(*sessions[block.samples.T]))
            yield pairs

    def recipes(self) -> dict[str, Any]:
        """Each method's recipe, with every parameter written out."""
        recipes = {}
        for method, contender in zip(self.methods, self.contenders, strict=True):
            fuser = contender.fusion.fuser if contender.fusion else method.recipe.score_fuser
            recipe = Pipeline.of(method.recipe).exact_recipe.changed(score_fuser=fuser)
            exact = recipe.model_dump(mode="json")
            recipes[method.name] = {"units": method.units, "guard": method.guard, "recipe": exact}
        return recipes
