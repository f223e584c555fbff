"""The `score` command, which writes a score file, and `metrics`, which measures one."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from irisfuse.cli import options
from irisfuse.cli.output import progress_bars, say, say_json, say_table, warn

if TYPE_CHECKING:
    from irisfuse.datasets import DatasetSource

workers_option = click.option(
    "--workers", type=click.IntRange(1), help="Cores to use. Default: all of them."
)
scheduler_option = click.option(
    "--scheduler",
    metavar="ADDRESS",
    help="A Dask scheduler whose workers segment and compare. They need the images at these paths.",
)
targets_option = click.option(
    "--fmr",
    type=float,
    multiple=True,
    help="A false match rate to report besides 0.01, 0.001 and 0.0001. May be repeated.",
)
failure_codes_option = click.option(
    "--failure-code",
    "failure_codes",
    type=float,
    multiple=True,
    help="A score that stands for a failed comparison, such as -1. May be repeated.",
)


def understood(dataset: Path, pattern: str | None) -> "DatasetSource":
    """List a data set, and say on stderr how it was understood before the long work starts."""
    from irisfuse.datasets import open_dataset

    listed = open_dataset(dataset, pattern)
    if listed.reading:
        warn(listed.reading)
    return (
        listed if dataset.is_dir() else dataset
    )  # A manifest's path keeps it from being replaced.


def list_left_out(failures: Mapping[str, str], skipped: Mapping[str, str]) -> None:
    """Print a line on stderr for each image that gave no template."""
    for path, reason in skipped.items():
        warn(f"Skipped {path}: {reason}")
    for path, reason in failures.items():
        warn(f"Failed {path}: {reason}")


@click.command()
@click.argument("dataset", type=options.PATH)
@click.option("--out", type=options.PATH, required=True, help="The CSV file to write.")
@options.pattern
@click.option(
    "--pairs",
    type=options.PATH,
    help="A CSV with the columns reference and probe: score these pairs of images alone.",
)
@click.option(
    "--unit",
    type=click.Choice(["left", "right"], case_sensitive=False),
    help="Score this eye only. Default: left with left, and right with right.",
)
@options.model
@options.fmr
@workers_option
@scheduler_option
@options.as_json
def score(dataset: Path, out: Path, pattern: str | None, as_json: bool, **settings: Any) -> None:
    """Score every pair of images of the same eye side. A failed image matches nothing."""
    from irisfuse import scoring

    source = understood(dataset, pattern)
    with progress_bars() as progress:
        done = scoring.score(source, out, progress=progress, **settings)
    list_left_out(done.failures, done.skipped)
    for note in done.notes:
        warn(note)
    if as_json:
        say_json(asdict(done))
        return
    say(f"{done.images:,} images, {len(done.failures):,} failed. The scores are in {out}.")
    say(
        f"At the threshold {done.threshold:.1f}, {done.false_non_matches:,} of {done.genuine:,} "
        f"genuine pairs are refused and {done.false_matches:,} of {done.impostor:,} impostor "
        "pairs match."
    )


@click.command()
@click.argument("file", type=options.PATH, required=False)
@click.option(
    "--trials",
    type=options.PATH,
    help="A Kaldi or VoxCeleb trial list, which labels a FILE of `enrol test score`.",
)
@click.option("--genuine", type=options.PATH, help="A list of genuine scores, in place of FILE.")
@click.option("--impostor", type=options.PATH, help="A list of impostor scores.")
@click.option(
    "--distance/--similarity",
    default=None,
    help="Whether lower or higher is more alike. Default: higher, unless the scores say otherwise.",
)
@failure_codes_option
@targets_option
@click.option("--export", type=options.PATH, help="Also write the scores in bob's CSV format.")
@click.option("--seed", type=click.IntRange(0), default=0, help="For the intervals.")
@options.as_json
def metrics(file: Path | None, as_json: bool, **settings: Any) -> None:
    """Give the error rates of a score file. Failed comparisons count as non-matches."""
    from irisfuse.study import file_metrics
    from irisfuse.study.measures.rates import percent, with_interval

    found = file_metrics.metrics(file, **settings)
    for note in found.notes:
        warn(note)
    if as_json:
        say_json(asdict(found))
        return
    ranges = found.intervals
    say(
        f"{found.genuine:,} genuine and {found.impostor:,} impostor pairs, {found.failed:,} failed."
    )
    separation = "" if found.d_prime is None else f", d' {found.d_prime:.2f}"
    eer = with_interval(found.eer, ranges.eer if ranges else None)
    say(f"EER % {eer} at the threshold {found.eer_threshold:.9g}, AUC {found.auc:.5f}{separation}")
    if found.cmc:
        say("CMC % " + ", ".join(f"rank {at} {100 * rate:.2f}" for at, rate in found.cmc.items()))
    if found.searches and found.fnir_at_fpir:
        unmated = found.searches["non_mated"]
        if measured := [at for at in found.fnir_at_fpir if float(at) * unmated >= 1]:
            rates = (f"{100 * found.fnir_at_fpir[at]:.2f} at FPIR {percent(at)}" for at in measured)
            say(f"FNIR % {', '.join(rates)}")
    say()
    rows = [
        [
            percent(key),
            with_interval(fnmr, ranges.fnmr_at_fmr[key] if ranges else None),
            f"{100 * found.gar_at_fmr[key]:.2f}",
            f"{100 * found.fmr_reached[key]:.4g}",
            f"{found.threshold_at_fmr[key]:.9g}",
        ]
        for key, fnmr in found.fnmr_at_fmr.items()
    ]
    say_table(["At FMR", "FNMR %", "GAR %", "FMR reached %", "Threshold"], rows)
    if ranges:
        say("In brackets: 95% intervals, from resampling subjects.")
