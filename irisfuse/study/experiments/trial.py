"""One split of a study: contenders are fitted, then measured in one pass over the test pairs."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from irisfuse.core.errors import InputError
from irisfuse.core.runtime.parallel import ordered_map
from irisfuse.core.values import Array, Floats
from irisfuse.study.experiments.conditions import Condition
from irisfuse.study.experiments.contender import Contender
from irisfuse.study.experiments.decisions import Decisions
from irisfuse.study.experiments.thresholds import PatternThresholds
from irisfuse.study.files.bob import BobWriter
from irisfuse.study.files.writing import file_stem, replacing
from irisfuse.study.measures.curve import CURVE_FMRS, Curve
from irisfuse.study.measures.pairs import Pairs, Reservoir, Roster
from irisfuse.study.measures.rates import FMRS, Metrics
from irisfuse.study.measures.tally import Measurement, Tally

_BINS = 80
_PLOTTED_IMPOSTORS = 100_000


@dataclass(frozen=True, eq=False)
class ContenderOutcome:
    """One contender's metrics on one split, with what the report needs to plot them."""

    contender: Contender
    metrics: Metrics
    at_training_threshold: Mapping[str, Mapping[str, float]]
    """By target FMR, the `fmr` and `fnmr` of the test pairs."""
    decisions: Decisions
    replicates: Floats | None
    fnmr_curve: Floats
    """The FNMR at each of `CURVE_FMRS`."""
    fnir_curve: Floats | None
    """Likewise the FNIR, where those are FPIRs."""
    histogram: tuple[Floats, Array]
    """The bins' edges, and the (2, bins) shares of the genuine and of the impostor pairs."""
    boundary: float
    """The threshold of the test pairs at the last of `FMRS`."""
    worst_genuine: Pairs
    worst_impostors: Pairs
    timing: Mapping[str, float]


@dataclass(frozen=True, eq=False)
class SplitOutcome:
    """One split's outcomes, in the contenders' order."""

    outcomes: Sequence[ContenderOutcome]
    sample: Pairs | None
    """Some test pairs with all their sources, for plotting. Only the first split has them."""


@dataclass(frozen=True, eq=False)
class Judge:
    """Fits and measures contenders, with the settings that all the splits of a study share."""

    roster: Roster
    fmrs: Sequence[float]
    draws: Floats
    workers: int | None
    export: Path | None
    """The folder to write the first split's scores to, if they are wanted."""
    conditions: Sequence[Condition] = ()

    def fit(self, contenders: Sequence[Contender], training: Pairs) -> list[Contender]:
        """Fit each contender on the training pairs."""
        return list(ordered_map(lambda c: c.fitted(training, self.fmrs), contenders, self.workers))

    def test(
        self, contenders: Sequence[Contender], blocks: Iterable[Pairs], first: bool
    ) -> SplitOutcome:
        """Measure fitted contenders. The `first` split of a study is also timed and exported."""

        def scored(block: Pairs) -> tuple[Pairs, list[Pairs], list[Array]]:
            columns = [contender.scored(block) for contender in contenders]
            matches = [c.decided(block, own) for c, own in zip(contenders, columns, strict=True)]
            return block, columns, matches

        tallies, plotted = [Tally(self.roster) for _ in contenders], Reservoir(_PLOTTED_IMPOSTORS)
        decisions = [Decisions(list(c.thresholds), self.conditions) for c in contenders]
        with ExitStack() as stack:
            writers = []
            for number, contender in enumerate(contenders, 1):
                if self.export and first:
                    path = self.export / f"{file_stem(number, contender.name)}.csv"
                    writers.append(BobWriter(stack.enter_context(replacing(path)), self.roster))
            for block, columns, matches in ordered_map(scored, blocks, self.workers):
                for counted, column, own in zip(decisions, columns, matches, strict=True):
                    counted.add(column, own)
                if first:
                    plotted.add(block)
                for tally, column in zip(tallies, columns, strict=True):
                    tally.add(column)
                for writer, column in zip(writers, columns, strict=False):
                    writer.write(column)
        sample = plotted.pairs() if first else None
        timings = [contender.timing(sample) if sample else {} for contender in contenders]

        def outcome(at: int) -> ContenderOutcome:
            try:
                measurement = tallies[at].measure(self.fmrs, self.draws)
            except InputError as error:
                raise InputError(f"{contenders[at].name}, on the test subjects: {error}") from error
            return _outcome(contenders[at], measurement, decisions[at], timings[at])

        return SplitOutcome(
            list(ordered_map(outcome, range(len(contenders)), self.workers)), sample
        )


def _outcome(
    contender: Contender, found: Measurement, decisions: Decisions, timing: Mapping[str, float]
) -> ContenderOutcome:
    curve, open_set, metrics = found.curve, found.open_set, found.metrics
    if contender.fusion and contender.fusion.saturates:
        metrics = replace(metrics, d_prime=None)  # It would measure the ceiling.
    return ContenderOutcome(
        contender=replace(contender, patterns=PatternThresholds(contender.patterns.known)),
        metrics=metrics,
        at_training_threshold=decisions.rates(metrics.genuine, metrics.impostor),
        decisions=decisions,
        replicates=found.replicates,
        fnmr_curve=curve.fnmr(curve.threshold(CURVE_FMRS)),
        fnir_curve=open_set.fnmr(open_set.threshold(CURVE_FMRS)) if open_set else None,
        histogram=_histogram(curve),
        boundary=float(curve.threshold(FMRS[-1])),
        worst_genuine=found.worst_genuine,
        worst_impostors=found.worst_impostors,
        timing=timing,
    )


def _histogram(curve: Curve) -> tuple[Floats, Array]:
    rankings = (curve.genuine, curve.impostor)
    finite = [ranking.scores[np.isfinite(ranking.scores)] for ranking in rankings]
    ends = [scores[end] for scores in finite if len(scores) for end in (0, -1)] or [0]
    edges = np.histogram_bin_edges(ends, 1)
    edges = np.linspace(edges[0], np.nextafter(edges[1], np.inf), _BINS + 1)
    return edges, np.array([np.diff(r.under(edges)) / r.total for r in rankings])
