"""The `compare` and `inspect` commands, which work on images without a gallery."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import click

import irisfuse
from irisfuse.cli import ERROR, MATCH, NO_MATCH, UNUSABLE_IMAGE, options
from irisfuse.cli.output import say, say_json, shown_score, warn
from irisfuse.core.errors import InputError, UnusableImageError, WriteError
from irisfuse.core.imaging.images import Frame, read_frames
from irisfuse.core.pipeline import Pipeline
from irisfuse.core.runtime.processes import process_map
from irisfuse.core.values import Unit
from irisfuse.inspection import Inspection

_Outcome = tuple[int, dict[str, Any], list[str]]
"""One image's exit code, its JSON entry and its lines of text."""


@click.command()
@click.argument("reference", type=options.PATH)
@click.argument("probe", type=options.PATH)
@click.option(
    "--unit",
    type=click.Choice(["left", "right"], case_sensitive=False),
    help="Which eye both show. It matters only to a record with both eyes, and to a model that "
    "was fitted for each. Default: what a record says, or else left.",
)
@options.model
@options.fmr
@options.as_json
@click.pass_context
def compare(
    ctx: click.Context,
    reference: Path,
    probe: Path,
    unit: Unit | None,
    model: Path | None,
    fmr: float,
    as_json: bool,
) -> None:
    """Check that two images show the same eye."""
    decision = irisfuse.compare(reference, probe, unit, model=model, fmr=fmr)
    (eye,) = decision.units.values()
    if as_json:
        say_json(asdict(eye) | asdict(decision))
    else:
        say(
            f"{'Match' if decision else 'No match'}: score "
            f"{shown_score(decision.score, decision.threshold)}, threshold "
            f"{decision.threshold:.1f}; {eye.describe()}."
        )
    ctx.exit(MATCH if decision else NO_MATCH)


@click.command()
@click.argument("images", nargs=-1, required=True, type=options.PATH)
@click.option("--out", type=options.PATH, help="Folder for the overlay, texture, mask and code.")
@options.model
@options.fmr
@options.as_json
@click.pass_context
def inspect(
    ctx: click.Context,
    images: tuple[Path, ...],
    out: Path | None,
    model: Path | None,
    fmr: float,
    as_json: bool,
) -> None:
    """Show the geometry and quality of the iris in each image, page or frame."""
    chosen = irisfuse.open_model(model)
    threshold = chosen.threshold(fmr)
    reports: list[dict[str, Any]] = []
    failures = set()
    jobs = zip(images, _stems(images), strict=True)
    outcomes = process_map(partial(_inspected, chosen.pipeline, out), jobs, None, len(images), 8)
    for status, report, lines in chain.from_iterable(outcomes):
        if status == MATCH:
            reports.append(report | {"threshold": threshold})
        else:
            warn(report["error"])
            failures.add(status)
            reports.append(report)
        for line in [] if as_json else lines:
            say(line)
    if as_json:
        say_json({"images": reports})
    ctx.exit(min(failures, default=MATCH))


def _stems(images: Sequence[Path]) -> Iterator[str]:
    """Choose a file name for each image's pictures that is unique, even if case is ignored.

    Images with the same name are told apart by their folders, as in 001-left-1.
    """
    taken, uses = set(), Counter(image.stem.lower() for image in images)
    for number, image in enumerate(images, 1):
        folders = image.absolute().parts[1:-1][-2:] if uses[image.stem.lower()] > 1 else ()
        stem = "-".join([*(folder[:20] for folder in folders if folder != ".."), image.stem])
        while stem.lower() in taken:
            stem += f"-{number}"
        taken.add(stem.lower())
        yield stem


def _inspected(pipeline: Pipeline, out: Path | None, job: tuple[Path, str]) -> list[_Outcome]:
    """Inspect each image of one file. A page's or frame's pictures get its number."""
    file, stem = job
    outcomes: list[_Outcome] = []
    try:
        for number, frame in enumerate(read_frames(file), 1):
            own = stem if frame.path else f"{stem}.{number}"
            outcomes.append(_outcome(pipeline, frame, out, own))
    except WriteError:
        raise
    except InputError as error:
        outcomes.append(_failure(str(file), error))
    return outcomes


def _outcome(pipeline: Pipeline, frame: Frame, out: Path | None, stem: str) -> _Outcome:
    try:
        found = Inspection.of(pipeline, frame)
    except (InputError, UnusableImageError) as error:
        return _failure(frame.name, error)
    report, lines = found.summary(), found.describe()
    if frame.unit:
        report["unit"] = frame.unit
        lines.insert(1, f"  label    {frame.unit} eye")
    if out:
        report["pictures"] = [str(file) for file in found.save_pictures(out, stem)]
        lines.append(f"  pictures {out / stem}-*.png")
    return MATCH, report, lines


def _failure(name: str, error: InputError | UnusableImageError) -> _Outcome:
    status = ERROR if isinstance(error, InputError) else UNUSABLE_IMAGE
    return status, {"image": name, "error": str(error), "code": error.code}, []
