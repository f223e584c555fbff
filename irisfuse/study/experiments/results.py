"""What a study found: the means over its splits, and the tests between its methods."""

import platform
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from itertools import combinations
from typing import Any

import numpy as np

from irisfuse.core.extension.contracts import Component
from irisfuse.core.extension.registry import SCRIPT, registry
from irisfuse.core.values import Floats
from irisfuse.study.experiments.decisions import Decisions
from irisfuse.study.experiments.trial import ContenderOutcome, SplitOutcome
from irisfuse.study.measures import bootstrap
from irisfuse.study.measures.curve import CURVE_FMRS
from irisfuse.study.measures.rates import Metrics, scarcity

_LIBRARIES = (
    "irisfuse", "numpy", "scipy", "numba", "scikit-learn", "onnxruntime", "pywavelets", "polars",
)  # fmt: skip
_NOT_AVERAGED = ("intervals", "notes", "curves")
_COUNTS = ("genuine", "impostor", "failed")


@dataclass(frozen=True, kw_only=True)
class Result(Metrics):
    """One method's `Metrics` on the test subjects, as means over the splits."""

    name: str
    group: str = ""
    """The name of the recipe that the method ran under."""
    bits: int | None = None
    """The size of the method's templates, for both eyes together and without masks."""
    vectors: float | None
    at_training_threshold: Mapping[str, Mapping[str, float]]
    """By target FMR, the `fmr` and `fnmr` when the threshold is fixed on training subjects."""
    splits: Sequence[Mapping[str, Any]]
    by: Mapping[str, Sequence[Mapping[str, Any]]] = field(default_factory=dict)
    """For each name in the protocol's `by`, those rates for each two classes of images."""
    reject_curves: Mapping[str, Mapping[str, Sequence[float]]] = field(
        default_factory=dict, repr=False
    )
    """By measure, the `fnmr` in the first split once the worst genuine pairs are `rejected`."""


@dataclass(frozen=True)
class Difference:
    """One method's rate minus another's, with the paired test's two-sided p-value."""

    difference: float
    p: float
    corrected_p: float
    """The p-value after Holm's correction for the other comparisons in the same list."""


@dataclass(frozen=True)
class PairedTest:
    """The differences between two methods, tested on the same resampled subjects."""

    methods: tuple[str, str]
    eer: Difference
    fnmr_at_fmr: Mapping[str, Difference]


@dataclass(frozen=True, eq=False)
class Study:
    """The result of `run_study` or `fuse`. `study["sum"]` is the result of that name.

    Attributes
    ----------
    results
        Each method's error rates, as means over the splits.
    paired_tests
        For each two methods, their differences with p-values.
    baseline_tests
        The same for each method against its baseline, which is the second of the `methods`. The
        p-values are corrected for these comparisons alone.
    notes
        Reasons to doubt a figure, and how the input was read.
    segmentation
        Given true masks, each segmenter's `iou`, `nice1`, `nice2`, `failure_rate` and `images`.
    failures, skipped
        The images that gave no template or were left out, by path, with the reasons.
    """

    title: str
    results: Sequence[Result]
    paired_tests: Sequence[PairedTest]
    baseline_tests: Sequence[PairedTest]
    timings: Mapping[str, Mapping[str, float]]
    """Each fuser's CPU time to fit and to fuse. Nothing else differs between runs."""
    notes: Sequence[str]
    setup: Mapping[str, Any]
    """The protocol, the exact recipes and the versions."""
    trials: Sequence[SplitOutcome] = field(repr=False)
    """What was fitted in each split, and the data behind the figures."""
    failures: Mapping[str, str] = field(default_factory=dict)
    skipped: Mapping[str, str] = field(default_factory=dict)
    bit_studies: Sequence[Mapping[str, Any]] = ()
    segmentation: Mapping[str, Mapping[str, float]] = field(default_factory=dict)

    def __getitem__(self, name: str) -> Result:
        return {result.name: result for result in self.results}[name]

    def as_json(self) -> dict[str, Any]:
        """The content of results.json."""
        rows = [{"name": result.name} | asdict(result) for result in self.results]
        plain = {key: value for key, value in vars(self).items() if key != "trials"}
        tests = {key: list(map(asdict, plain[key])) for key in ("paired_tests", "baseline_tests")}
        return plain | {"results": rows} | tests


def conclude(
    title: str,
    trials: Sequence[SplitOutcome],
    details: Sequence[Mapping[str, Any]],
    notes: Sequence[str],
    baselines: Mapping[str, str],
    **more: Any,
) -> Study:
    """Sum up the splits as a `Study`. `details` holds further `Result` fields for each method."""
    methods = list(zip(*(trial.outcomes for trial in trials), strict=True))
    drawn = [_mean_replicates(outcomes) for outcomes in methods]
    results = [_result(*row) for row in zip(methods, drawn, details, strict=True)]
    testable = {r.name: (r, d) for r, d in zip(results, drawn, strict=True) if d is not None}
    tests = _paired(testable, list(combinations(testable, 2)))
    planned = [(a, b) for a, b in baselines.items() if a != b and {a, b} <= testable.keys()]
    timings = {o.contender.name: o.timing for o in trials[0].outcomes if o.timing}
    notes = [*notes, *_notes(trials, results)]
    return Study(
        title, results, tests, _paired(testable, planned), timings, notes, trials=trials, **more
    )


def versions(components: Iterable[Component]) -> dict[str, str]:
    """The versions of Python, of the numeric libraries, and of the plugins that were used."""
    found = {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES}
    for component in components:
        package = registry().package(component.kind, component.name)
        origin = package if package == SCRIPT else f"{package} {version(package)}"
        found[f"{component.kind} {component.name}"] = f"{component.version}, from {origin}"
    return found


def _mean_replicates(outcomes: Sequence[ContenderOutcome]) -> Floats | None:
    drawn = [outcome.replicates for outcome in outcomes if outcome.replicates is not None]
    return np.mean(drawn, axis=0) if len(drawn) == len(outcomes) else None


def _mean(values: Sequence[Any]) -> Any:
    """Average numbers, or mappings key by key. A value that some split lacks has no mean."""
    if any(value is None for value in values):
        return None
    if isinstance(values[0], Mapping):
        shared = [key for key in values[0] if all(key in value for value in values)]
        return {key: _mean([value[key] for value in values]) for key in shared}
    return float(np.sum(np.divide(values, len(values))))


def _result(
    outcomes: Sequence[ContenderOutcome], drawn: Floats | None, more: Mapping[str, Any]
) -> Result:
    splits = [
        {key: value for key, value in vars(o.metrics).items() if key not in _NOT_AVERAGED}
        | {"vectors": o.contender.vectors, "at_training_threshold": o.at_training_threshold}
        for o in outcomes
    ]
    mean = _mean(splits)
    mean |= {count: round(mean[count]) for count in _COUNTS}
    fmrs = [float(key) for key in mean["fnmr_at_fmr"]]
    if drawn is not None:
        estimates = [mean["eer"], *mean["fnmr_at_fmr"].values()]
        mean["intervals"] = bootstrap.intervals(drawn, estimates, fmrs)
    mean["curves"] = {
        "det": _points("fmr", "fnmr", [o.fnmr_curve for o in outcomes], mean["impostor"])
    }
    if searches := mean["searches"]:
        drawn_curves = [o.fnir_curve for o in outcomes if o.fnir_curve is not None]
        mean["curves"]["open_set"] = _points("fpir", "fnir", drawn_curves, searches["non_mated"])
    mean["by"] = Decisions.by_condition([outcome.decisions for outcome in outcomes])
    notes = scarcity(mean["impostor"], fmrs)
    return Result(name=outcomes[0].contender.name, splits=splits, notes=notes, **mean, **more)


def _points(x: str, y: str, splits: Sequence[Floats], chances: float) -> dict[str, list[float]]:
    """The mean of the splits' curves, starting at the rate of one false match in `chances`."""
    measured = CURVE_FMRS * chances >= 1
    return {x: CURVE_FMRS[measured].tolist(), y: np.mean(splits, axis=0)[measured].tolist()}


def _paired(
    methods: Mapping[str, tuple[Result, Floats]], family: Sequence[tuple[str, str]]
) -> list[PairedTest]:
    """Test each pair of names in `family`, given each method's result and its replicates."""
    p = np.array([bootstrap.paired_p(methods[a][1], methods[b][1]) for a, b in family])
    tests = []
    for names, own, corrected in zip(family, p.tolist(), bootstrap.holm(p).tolist(), strict=True):
        results = [methods[name][0] for name in names]
        first, second = np.array([[each.eer, *each.fnmr_at_fmr.values()] for each in results])
        eer, *others = map(Difference, (first - second).tolist(), own, corrected)
        tests.append(PairedTest(names, eer, dict(zip(results[0].fnmr_at_fmr, others, strict=True))))
    return tests


def _notes(trials: Sequence[SplitOutcome], results: Sequence[Result]) -> list[str]:
    fmrs = [float(key) for key in results[0].fnmr_at_fmr]
    notes = [*scarcity(min(result.impostor for result in results), fmrs, "test ")]
    if trained := min(outcome.contender.training_impostors for outcome in trials[0].outcomes):
        notes += scarcity(trained, fmrs, "training ")
    if any(result.intervals is None for result in results):
        notes.append(
            f"Intervals and paired tests need {bootstrap.MIN_SUBJECTS} test subjects with genuine "
            "pairs in every split, and are left out where there are fewer."
        )
    if any(r.intervals and 0 in (r.eer, *r.fnmr_at_fmr.values()) for r in results):
        notes.append(
            "Some rates are 0. Resampling can't show errors that were never seen, so their "
            "intervals are too narrow: the data set is too easy or too small to bound them."
        )
    if any(o.contender.patterns.known for trial in trials for o in trial.outcomes):
        notes.append(
            "Pairs that lack a source get fused scores on another scale. The test curve, and the "
            "paired tests on it, have one threshold for all pairs, which can make a fuser such as "
            "plr look worse than it is. The rates in use have one for each pattern of sources."
        )
    fusions = {o.contender.name: o.contender.fusion for o in trials[0].outcomes}
    if capped := [name for name, fusion in fusions.items() if fusion and fusion.saturates]:
        notes.append(
            f"d' is left out where scores level off, as it means nothing: {', '.join(capped)}."
        )
    return notes
