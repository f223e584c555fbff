"""The `train` command, which makes a model from a recipe and a data set."""

from pathlib import Path

import click

from irisfuse.cli import options
from irisfuse.cli.output import progress_bars, say, say_json, warn
from irisfuse.cli.scores import list_left_out, understood, workers_option

_TOLERABLE_FNMR = 0.2


@click.command()
@click.argument("dataset", type=options.PATH)
@click.option("--out", type=options.PATH, required=True, help="The model file to write.")
@click.option("--recipe", type=options.PATH, help="A TOML recipe. Default: the shipped model's.")
@options.pattern
@click.option("--seed", type=click.IntRange(0), default=0, help="Chooses the subjects that fit.")
@workers_option
@options.as_json
def train(
    dataset: Path,
    out: Path,
    recipe: Path | None,
    pattern: str | None,
    seed: int,
    workers: int | None,
    as_json: bool,
) -> None:
    """Fit a recipe on some subjects of a data set, and calibrate it on the others."""
    from irisfuse.core.model import DEFAULT_FMR, PATTERNS
    from irisfuse.study.training.train import train as train_model

    source = understood(dataset, pattern)
    with progress_bars() as progress:
        made = train_model(source, recipe, out, seed=seed, workers=workers, progress=progress)
    list_left_out(made.failures, made.skipped)
    for units in PATTERNS:
        if units not in made.model.calibration:
            warn(f"Too few pairs of {' with '.join(units)} eyes: the model will refuse those.")
    if made.lowest_fmr > DEFAULT_FMR:
        warn(
            f"The score fuser saturates, so the model supports false match rates down to "
            f"{made.lowest_fmr:.2g} only. Set such a rate with --fmr wherever it is used."
        )
    rate = max(made.lowest_fmr, DEFAULT_FMR)
    if (worst := max(made.fnmr.values(), default=0)) > _TOLERABLE_FNMR:
        warn(
            f"The model refuses up to {worst:.0%} of genuine pairs at a false match rate of "
            f"{rate:.2g}. Look at any failed images, train on more subjects or with another "
            "recipe, or allow a higher rate."
        )
    if as_json:
        say_json({"out": str(out)} | {k: v for k, v in vars(made).items() if k != "model"})
        return
    pairs = ", ".join(f"{count:,} {units}" for units, count in made.impostors.items())
    if made.fitting_subjects:
        say(f"Fitted on {len(made.fitting_subjects):,} subjects.")
    say(f"Calibrated on {len(made.calibration_subjects):,} subjects; impostor pairs: {pairs}.")
    if refused := ", ".join(f"{share:.1%} {units}" for units, share in made.fnmr.items()):
        say(f"Their genuine pairs refused at a false match rate of {rate:.2g}: {refused}.")
    else:
        say("No eye of theirs has two images, so the model was not tried on genuine pairs.")
    say(f"The model is in {out}.")
