"""`study`: methods compared on a data set's images."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from irisfuse.core.runtime.parallel import Progress, silent
from irisfuse.core.tables import column_name
from irisfuse.core.values import UNITS, Array, Bools
from irisfuse.datasets import DatasetSource, open_dataset
from irisfuse.study.comparing.all_pairs import PairScorer
from irisfuse.study.comparing.cluster import threads_of, working
from irisfuse.study.comparing.true_masks import against_masks
from irisfuse.study.experiments.baselines import baselines
from irisfuse.study.experiments.bit_study import (
    MAX_SAMPLES,
    bit_study,
    reliability_map,
    sliced_scorers,
)
from irisfuse.study.experiments.conditions import Condition, check_names, reject_curves
from irisfuse.study.experiments.experiment import Experiment
from irisfuse.study.experiments.protocol import Protocol
from irisfuse.study.experiments.results import Study, conclude, versions
from irisfuse.study.experiments.splits import across, given_split, leading_split, random_splits
from irisfuse.study.experiments.trial import Judge, SplitOutcome
from irisfuse.study.files.writing import output_folder, replacing
from irisfuse.study.measures.bootstrap import subject_draws
from irisfuse.study.measures.pairs import gathered
from irisfuse.study.measures.rates import targets
from irisfuse.study.report import write_report
from irisfuse.study.report.image_table import image_table
from irisfuse.study.report.tables import HEADLINE
from irisfuse.study.report.worst_pairs import worst_pairs


def run_study(
    dataset: DatasetSource,
    protocol: Protocol | str | Path | None = None,
    out: str | Path | None = None,
    *,
    pattern: str | None = None,
    train: DatasetSource | None = None,
    by: Sequence[str] = (),
    masks: str | Path | None = None,
    seed: int | None = None,
    different_sessions: bool | None = None,
    baseline: str | None = None,
    cache: bool = True,
    images: bool = True,
    pdf: bool = False,
    export: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Study:
    """Compare methods on a data set's images, over splits by subject.

    Parameters
    ----------
    dataset
        A folder of images, a CSV manifest, or a `Dataset`.
    protocol
        What to compare: "multi-unit", "selective-bits", the path of a study file, or a `Protocol`.
        The default is multi-unit, or selective-bits if there are only left eyes.
    out
        A folder for report.html, results.json, the tables and the figures. Without it nothing is
        written.
    pattern
        How a folder's paths tell their labels, as for `open_dataset`.
    train
        Another data set, of other people, to train on. All of `dataset` is then tested.
    by
        Measures, such as "dilation", or columns of a manifest, to give the errors by. They are
        added to the protocol's.
    masks
        A folder of true masks, white on the visible iris, to judge the segmenters against.
    seed, different_sessions, baseline
        If given, they replace the protocol's.
    cache
        Keep the segmented images in `out`/cache for the next run. They are biometric data.
    images
        Show the worst pairs in the report.
    pdf
        Write the figures as PDF as well as SVG.
    export
        Write the first split's test scores to `out`/scores, in bob's CSV format.
    workers
        The number of cores to use. By default, all of them.
    scheduler
        The address of a Dask scheduler, whose workers then segment and compare.
    progress
        A function that is called with a task's name, the work done and the total.

    Returns
    -------
    Study
        The results, which are indexed by the methods' names.

    Raises
    ------
    InputError
        If the protocol has a mistake, or the data set is too small for it.
    """
    data = open_dataset(dataset, pattern)
    if not isinstance(protocol, Protocol):
        both = {photo.unit for photo in data.photos} == set(UNITS)
        protocol = Protocol.open(protocol or ("multi-unit" if both else "selective-bits"))
    if train is not None:
        data = across(open_dataset(train), data)
    overrides = {"seed": seed, "different_sessions": different_sessions, "baseline": baseline}
    overrides = {key: value for key, value in overrides.items() if value is not None}
    protocol = Protocol.parse(dict(protocol) | overrides | {"by": (*protocol.by, *by)}, "study")
    folder = None if out is None else Path(out)
    kept = folder / "cache" if folder and cache else None
    with working(workers, scheduler) as crew:
        experiment = Experiment(protocol, data, kept, crew, progress)
        return _run(experiment, folder, masks, images, pdf, export)


def _run(
    experiment: Experiment,
    folder: Path | None,
    masks: str | Path | None,
    images: bool,
    pdf: bool,
    export: bool,
) -> Study:
    protocol, data, workers = experiment.protocol, experiment.whole, threads_of(experiment.workers)
    splits, notes = _splits(experiment)
    against = baselines({m.name: m.group for m in experiment.methods}, protocol.baseline)
    by = list(dict.fromkeys(map(column_name, protocol.by)))
    check_names(by, experiment.data.photos)
    setup = _setup(experiment, splits)
    if folder:
        output_folder(folder)

    judged = {}
    if masks is not None:
        photos, crew = experiment.data.photos, experiment.workers
        judged = against_masks(
            experiment.segmenters, photos, Path(masks), crew, experiment.progress
        )
    draws = subject_draws(len(experiment.roster.subjects), protocol.seed)
    scores = folder / "scores" if folder and export else None
    tested = ~np.all(splits, axis=0)[experiment.roster.owners]
    conditions = [
        Condition.of(name, experiment.samples, experiment.captures[0], tested) for name in by
    ]
    judge = Judge(experiment.roster, targets(protocol.fmr), draws, workers, scores, conditions)
    fitted = [experiment.scorers(trains) for trains in splits]
    trials = [_trial(experiment, judge, fitted[at], splits, at) for at in range(len(splits))]
    sliced = sliced_scorers(fitted[0])
    bits = [_bits(scorer) for scorer in fitted[0]]
    details: list[dict[str, Any]] = [
        {"group": method.group, "bits": sum(bits[source] for source in contender.sources)}
        for method, contender in zip(experiment.methods, experiment.contenders, strict=True)
    ]
    for own, outcome in zip(details, trials[0].outcomes, strict=True):
        if refusals := outcome.decisions.refusals(HEADLINE):
            own["reject_curves"] = _reject_curves(experiment, outcome.contender.sources, *refusals)
        elif by:
            notes.append(
                f"{outcome.contender.name} has no errors by {by[0]}: nobody trains its threshold."
            )
    failures = {p.path: why for each in experiment.captures for p, why in each.failures.items()}
    study = conclude(
        f"{protocol.title} on {data.name}",
        trials,
        details,
        notes,
        against,
        setup=setup,
        failures=failures,
        segmentation=judged,
        skipped=dict(data.skipped),
        bit_studies=[_bit_study(experiment, scorer, ~splits[0]) for scorer in sliced.values()],
    )
    if folder:
        maps = {part: reliability_map(scorer) for part, scorer in sliced.items()}
        sources = [f"{u} {'+'.join(e.name for e in r.encoders)}" for u, r in experiment.sources]
        shown = worst_pairs(experiment, study) if images else []
        write_report(study, folder, sources, maps, shown, pdf)
        with replacing(folder / "image-measures.csv") as file:
            file.write(image_table(experiment.data.photos, experiment.captures[0]).encode())
    return study


def _splits(experiment: Experiment) -> tuple[list[Bools], list[str]]:
    """Mark the training subjects of each split, and note any departure from the protocol."""
    protocol, subjects = experiment.protocol, len(experiment.roster.subjects)
    if (given := given_split(experiment.data, experiment.roster.subjects)) is not None:
        return [given], ["The subjects are split as the data gives them, not as the protocol says."]
    if protocol.train_first is None:
        return random_splits(subjects, protocol.splits, protocol.train_share, protocol.seed), []
    trains = leading_split(subjects, protocol.train_first)
    note = f"With {subjects} subjects, the first {trains.sum()} train, not {protocol.train_first}."
    return [trains], [note] * int(trains.sum() < protocol.train_first)


def _setup(experiment: Experiment, splits: Sequence[Bools]) -> dict[str, Any]:
    subjects = np.array(experiment.roster.subjects)
    return {
        "images": len(experiment.data.photos),
        "subjects": len(subjects),
        "reading": experiment.whole.reading,
        "protocol": experiment.protocol.model_dump(mode="json", exclude={"recipes", "grid"}),
        "methods": experiment.recipes(),
        "training_subjects": [subjects[trains].tolist() for trains in splits],
        "versions": versions(chain(*experiment.components)),
    }


def _trial(
    experiment: Experiment, judge: Judge, scorers: list[PairScorer], splits: list[Bools], at: int
) -> SplitOutcome:
    def pairs(subjects: Bools, role: str) -> Any:
        task = f"Split {at + 1} of {len(splits)}: {role} pairs"
        return experiment.pairs(scorers, experiment.members(subjects), task)

    contenders = judge.fit(experiment.contenders, gathered(pairs(splits[at], "training")))
    return judge.test(contenders, pairs(~splits[at], "test"), first=at == 0)


def _reject_curves(
    experiment: Experiment, sources: Sequence[int], pairs: Array, refused: Bools
) -> Mapping[str, Any]:
    """One method's curves, by the measures of the eyes that it looks at."""
    units = {experiment.sources[source][0] for source in sources}
    samples = [
        replace(sample, photos={u: photo for u, photo in sample.photos.items() if u in units})
        for sample in experiment.samples
    ]
    return reject_curves(pairs, refused, samples, experiment.captures[sources[0]])


def _bits(scorer: PairScorer) -> int:
    template = scorer.pipeline.reference(scorer.pipeline.canary, scorer.unit)
    return sum(part.bit_count for part in template.parts.values())


def _bit_study(experiment: Experiment, scorer: PairScorer, tests: Bools) -> Mapping[str, Any]:
    """Run the study of bits on the first test subjects, up to about `MAX_SAMPLES` samples."""
    sizes: Array = np.bincount(experiment.roster.owners) * tests
    few = tests & ((np.cumsum(sizes) <= MAX_SAMPLES) | (np.cumsum(tests) <= 2))
    task = f"Blocks of bits: {next(iter(scorer.pipeline.encoders))}"
    blocks = experiment.pairs([scorer], experiment.members(few), task)
    return bit_study(scorer, [replace(block, coverage=None) for block in blocks])
