"""The `study` and `fuse` commands, which compare methods on images and on score files."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from irisfuse.cli import options
from irisfuse.cli.options import parse_choice
from irisfuse.cli.output import progress_bars, say, say_json, say_table, warn
from irisfuse.cli.scores import (
    failure_codes_option,
    list_left_out,
    scheduler_option,
    targets_option,
    understood,
    workers_option,
)

if TYPE_CHECKING:
    from irisfuse.study.experiments.results import Study

_out = click.option("--out", type=options.PATH, required=True, help="The folder for the report.")
_baseline = click.option(
    "--baseline",
    metavar="NAME",
    help="The method that the others are tested against. Default: the protocol's, or the first.",
)
_pdf = click.option("--pdf", is_flag=True, help="Write the figures as PDF as well as SVG.")
_export = click.option(
    "--export", is_flag=True, help="Write the first split's test scores in bob's CSV format."
)


@click.command()
@click.argument("dataset", type=options.PATH)
@click.option(
    "--protocol",
    metavar="multi-unit|selective-bits|FILE.toml",
    help="What to compare. Default: multi-unit, or selective-bits if there are only left eyes.",
)
@_out
@options.pattern
@click.option(
    "--train", type=options.PATH, help="Another data set to train on. All of DATASET is tested."
)
@click.option(
    "--by",
    multiple=True,
    metavar="NAME",
    help="Give the errors by a measure, such as dilation, or a manifest's column. May be repeated.",
)
@click.option("--masks", type=options.PATH, help="A folder of true masks, to judge the segmenters.")
@click.option("--seed", type=click.IntRange(0), help="In place of the protocol's.")
@click.option(
    "--different-sessions",
    is_flag=True,
    default=None,
    help="Pair only images from different sessions, as a manifest or a pattern gives them.",
)
@click.option(
    "--cache/--no-cache",
    default=True,
    help="Keep the segmented images in OUT/cache. They are biometric data: delete it when done.",
)
@click.option("--images/--no-images", default=True, help="Picture the worst pairs in the report.")
@_baseline
@_pdf
@_export
@workers_option
@scheduler_option
@options.as_json
def study(dataset: Path, out: Path, pattern: str | None, as_json: bool, **settings: Any) -> None:
    """Compare segmenters, encoders and fusion rules on a data set's images."""
    from irisfuse.study.image_study import run_study

    source = understood(dataset, pattern)
    if settings["train"]:
        settings["train"] = understood(settings["train"], None)
    with progress_bars() as progress:
        found = run_study(source, out=out, progress=progress, **settings)
    _show(found, out, as_json)


@click.command()
@click.argument("files", nargs=-1, required=True, type=options.PATH)
@_out
@click.option(
    "--fuser",
    "fusers",
    multiple=True,
    metavar="'NAME [KEY=VALUE]...'",
    help="A score fuser, such as 'rvm joint=true'. May be repeated. Default: sum, plr, svm, rvm.",
)
@click.option(
    "--eval",
    "evaluation",
    type=options.PATH,
    multiple=True,
    help="One for each of FILES, in their order: fit on FILES and test on these, with no splits.",
)
@click.option(
    "--distance",
    "distances",
    type=options.PATH,
    multiple=True,
    help="One of FILES in which lower is more alike. May be repeated.",
)
@click.option(
    "--similarity",
    "similarities",
    type=options.PATH,
    multiple=True,
    help="One of FILES in which higher is more alike, whatever its scores suggest.",
)
@failure_codes_option
@click.option("--splits", type=int, default=10, show_default=True, help="Splits by subject.")
@click.option("--train-share", type=float, default=0.5, show_default=True, help="Of the subjects.")
@click.option("--seed", type=int, default=0, help="For the splits and the intervals.")
@targets_option
@_baseline
@click.option("--guard/--no-guard", default=True, help="Keep fusers monotone, as a gallery does.")
@click.option(
    "--save", is_flag=True, help="Keep each fuser, fitted on all of FILES, in OUT/fusers."
)
@click.option(
    "--apply",
    type=options.PATH,
    help="A saved fuser to run on FILES, in place of fitting. Its scores go to OUT/scores.",
)
@_pdf
@_export
@workers_option
@options.as_json
def fuse(
    files: tuple[Path, ...], out: Path, fusers: tuple[str, ...], as_json: bool, **settings: Any
) -> None:
    """Compare fusion rules on score files, one for each matcher, joined by id."""
    from irisfuse.study import file_study

    chosen = [parse_choice(text, "--fuser") for text in fusers or file_study.FUSERS]
    with progress_bars() as progress:
        found = file_study.fuse(files, out, fusers=chosen, progress=progress, **settings)
    _show(found, out, as_json)


def _show(found: "Study", out: Path, as_json: bool) -> None:
    from irisfuse.study.report.tables import error_table

    list_left_out(found.failures, found.skipped)
    for note in found.notes:
        warn(note)
    if as_json:
        say_json(found.as_json())
        return
    table = error_table(found)
    say_table(table.header, table.rows)
    say()
    say(table.caption)
    say(f"The report is {out / 'report.html'}.")
