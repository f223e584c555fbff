"""`fuse`: score fusers compared on the score files of any matchers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from irisfuse.core.errors import InputError
from irisfuse.core.extension.contracts import ScoreFuser
from irisfuse.core.recipe import Choice
from irisfuse.core.runtime.parallel import Progress, silent
from irisfuse.core.settings import Settings
from irisfuse.study.experiments.baselines import baselines
from irisfuse.study.experiments.contender import Contender
from irisfuse.study.experiments.protocol import MAX_SPLITS, label
from irisfuse.study.experiments.results import Study, conclude, versions
from irisfuse.study.experiments.saved_fuser import SavedFuser, load_fuser
from irisfuse.study.experiments.splits import random_splits
from irisfuse.study.experiments.trial import Judge, SplitOutcome
from irisfuse.study.files.conventions import Convention
from irisfuse.study.files.matchers import MatcherFiles, source_names
from irisfuse.study.files.writing import file_stem, output_folder
from irisfuse.study.measures.bootstrap import subject_draws
from irisfuse.study.measures.rates import error_rates, targets
from irisfuse.study.report import write_report

FUSERS = ("sum", "plr", "svm", "rvm")

Paths = Sequence[str | Path]


class _Plan(Settings):
    fusers: tuple[Choice, ...] = Field(min_length=1)
    splits: int = Field(ge=1, le=MAX_SPLITS)
    train_share: float = Field(gt=0, lt=1)
    seed: int = Field(ge=0)
    guard: bool
    failure_codes: tuple[float, ...]


def fuse(
    files: Paths,
    out: str | Path | None = None,
    *,
    fusers: Sequence[str | dict[str, Any] | ScoreFuser] = FUSERS,
    evaluation: Paths = (),
    distances: Paths = (),
    similarities: Paths = (),
    failure_codes: Iterable[float] = (),
    splits: int = 10,
    train_share: float = 0.5,
    seed: int = 0,
    fmr: Iterable[float] = (),
    baseline: str | None = None,
    guard: bool = True,
    save: bool = False,
    apply: str | Path | None = None,
    pdf: bool = False,
    export: bool = False,
    workers: int | None = None,
    progress: Progress = silent,
) -> Study:
    """Compare matchers and score fusers on score files, over splits by subject.

    Parameters
    ----------
    files
        One score file for each matcher. Their rows are joined by id.
    out
        A folder for the report. Without it nothing is written.
    fusers
        The score fusers, each as a name, a dict of `name` and parameters, or an instance.
    evaluation
        One more file for each of `files`. The fusers are then fitted on `files` and tested on
        these, with no splits.
    distances, similarities
        Those of the files in which lower scores, or higher scores, are more alike.
    failure_codes
        Scores that stand for a failed comparison, such as -1.
    splits, train_share
        The number of random splits, and the share of the subjects that trains in each.
    seed
        For the splits and the intervals.
    fmr
        False match rates to report besides 0.01, 0.001 and 0.0001.
    baseline
        The fuser or file that the others are tested against. By default, the first fuser.
    guard
        Keep the fusers monotone, as a gallery does.
    save
        Fit each fuser on all of `files`, and keep it in `out`/fusers.
    apply
        A saved fuser to test on `files`, in place of fitting any.
    pdf
        Write the figures as PDF as well as SVG.
    export
        Write the first split's test scores to `out`/scores, in bob's CSV format.
    workers
        The number of cores to use. By default, all of them.
    progress
        A function that is called with a task's name, the work done and the total.

    Returns
    -------
    Study
        The results, which are indexed by the names of the files and the fusers.

    Raises
    ------
    InputError
        If a file can't be read, has no subject ids, or seems to run the wrong way.
    """
    given = {"fusers": fusers, "splits": splits, "train_share": train_share, "seed": seed}
    plan = _Plan.parse(given | {"guard": guard, "failure_codes": tuple(failure_codes)}, "fuse")
    paths, tested = [Path(file) for file in files], [Path(file) for file in evaluation]
    if not paths or len(tested) not in (0, len(paths)):
        raise InputError(
            "Give a score file for each matcher, and as many evaluation files or none."
        )
    if apply and (tested or save):
        raise InputError("--apply fits nothing, so it goes with neither --eval nor --save.")
    if (save or export) and out is None:
        raise InputError("Saving and exporting need an output folder.")
    ways = _conventions(paths, tested, distances, similarities, plan.failure_codes)
    notes = []
    if apply:
        saved = load_fuser(apply)
        order = saved.order_of(source_names(paths))
        paths, rivals = [paths[at] for at in order], [saved.contender]
        ways = [_merged(w, ways[at]) for w, at in zip(saved.sources.values(), order, strict=True)]
        notes += [
            f"{path} stands for {name}." for path, name in zip(paths, saved.sources, strict=True)
        ]
    else:
        rivals = _rivals(plan, len(paths))
    names = source_names(paths, [rival.name for rival in rivals])
    contenders = [Contender(name, (at,)) for at, name in enumerate(names)] + rivals
    against = baselines({c.name: "" for c in contenders}, baseline or rivals[0].name)

    development = MatcherFiles.read(paths, ways)
    test = MatcherFiles.read(tested, ways) if tested else development
    folder = None if out is None else output_folder(Path(out))
    draws = subject_draws(len(test.roster.subjects), plan.seed)
    scores = folder / "scores" if folder and (export or apply) else None
    run = _Run(Judge(test.roster, targets(fmr), draws, workers, scores), contenders, development)
    setup: dict[str, Any] = {"subjects": len(test.roster.subjects), "seed": plan.seed}
    if apply:
        pairs, _ = test.among()
        trials = [run.judge.test(contenders, [pairs], first=True)]
        notes += filter(None, [saved.doubt_about(pairs.scores)])
    elif tested:
        trials = [run.fixed(test)]
        if shared := set(development.roster.subjects) & set(test.roster.subjects):
            notes.append(
                f"{len(shared):,} subjects are in both the development and the evaluation files, "
                "so the figures may be too good."
            )
    else:
        trials, setup["training_subjects"] = run.split(plan, progress)
    fused = {c.name: c.fusion.fuser for c in rivals if c.fusion}
    setup |= {
        "sources": _described(names, paths, development),
        "evaluation": list(map(str, tested)),
        "methods": {name: Choice.model_validate(f).model_dump() for name, f in fused.items()},
        "guard": all(rival.guarded for rival in rivals),
        "versions": versions(fused.values()),
    }
    notes = list(dict.fromkeys([*development.notes, *test.notes, *notes]))
    title = f"Score fusion of {', '.join(names)}"
    study = conclude(title, trials, [{}] * len(contenders), notes, against, setup=setup)
    if folder:
        if save:
            run.save(names, folder / "fusers")
        write_report(study, folder, names, pdf=pdf)
    return study


@dataclass(frozen=True, eq=False)
class _Run:
    judge: Judge
    contenders: list[Contender]
    development: MatcherFiles

    def fixed(self, evaluation: MatcherFiles) -> SplitOutcome:
        training, ways = self.development.among()
        fitted = self.judge.fit(self.contenders, training)
        return self.judge.test(fitted, [evaluation.among(known=ways)[0]], first=True)

    def split(self, plan: _Plan, progress: Progress) -> tuple[list[SplitOutcome], list[list[str]]]:
        subjects = np.array(self.development.roster.subjects)
        splits = random_splits(len(subjects), plan.splits, plan.train_share, plan.seed)
        trials: list[SplitOutcome] = []
        for trains in splits:
            training, ways = self.development.among(trains)
            test, _ = self.development.among(~trains, ways)
            fitted = self.judge.fit(self.contenders, training)
            trials.append(self.judge.test(fitted, [test], first=not trials))
            progress("Splits", len(trials), len(splits))
        return trials, [subjects[trains].tolist() for trains in splits]

    def save(self, names: Sequence[str], folder: Path) -> None:
        training, ways = self.development.among()
        rivals = [contender for contender in self.contenders if contender.fusion]
        for number, fitted in enumerate(self.judge.fit(rivals, training), 1):
            saved = SavedFuser(fitted, dict(zip(names, ways, strict=True)))
            saved.save(folder / f"{file_stem(number, fitted.name)}.fuser")


def _rivals(plan: _Plan, sources: int) -> list[Contender]:
    """Build the fusers to compare. Parameters appear in a name only if its plugin is used twice."""
    rivals = {}
    for choice in plan.fusers:
        fuser = choice.build(ScoreFuser)
        # Matchers have scales of their own, so our fixed rules need them normalised. A parameter
        # of that name in another package's fuser may mean anything, and is left alone.
        unset = set(type(fuser).model_fields) - fuser.model_fields_set
        if "normalisation" in unset and type(fuser).__module__.startswith("irisfuse."):
            scaled = choice.model_dump() | {"normalisation": "z-score"}
            fuser = Choice.model_validate(scaled).build(ScoreFuser)
        name = label(choice, plan.fusers)
        rivals[name] = Contender.of(name, range(sources), fuser, plan.guard)
    return list(rivals.values())


def _conventions(
    paths: list[Path], tested: list[Path], down: Paths, up: Paths, codes: tuple[float, ...]
) -> list[Convention]:
    places = {path.resolve(): at for group in (tested, paths) for at, path in enumerate(group)}
    distance: dict[int, bool] = {}
    for is_distance, named in ((True, down), (False, up)):
        for file in named:
            if (at := places.get(Path(file).resolve())) is None:
                raise InputError(f"{file}: its direction is given, but it is not among the files.")
            if distance.setdefault(at, is_distance) != is_distance:
                raise InputError(f"{file}: it is declared as both distances and similarities.")
    return [Convention(distance=distance.get(at), failure_codes=codes) for at in range(len(paths))]


def _merged(saved: Convention, given: Convention) -> Convention:
    if given.distance is not None and given.distance != bool(saved.distance):
        raise InputError("The saved fuser was fitted on scores that run the other way.")
    return saved.with_codes(given.failure_codes)


def _described(names: list[str], paths: list[Path], files: MatcherFiles) -> dict[str, Any]:
    """Say how each file was read, and give its error rates on all of its pairs."""
    pairs, ways = files.among()
    described = {}
    for at, (name, path, way) in enumerate(zip(names, paths, ways, strict=True)):
        own = pairs.of_sources([at])
        rates = error_rates(own.scores[own.genuine], own.scores[~own.genuine])
        whole = {"eer": rates.eer, "fnmr_at_fmr": rates.fnmr_at_fmr}
        described[name] = {"file": str(path), **way.model_dump(), "all_pairs": whole}
    return described
