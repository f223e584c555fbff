"""`compare` and `inspect`: images without a gallery."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

import irisfuse
from irisfuse.cli import ERROR, MATCH, NO_MATCH, UNUSABLE_IMAGE, options
from irisfuse.cli.output import say, say_json, warn
from irisfuse.core.errors import InputError, UnusableImageError


@click.command()
@click.argument("reference", type=options.PATH)
@click.argument("probe", type=options.PATH)
@click.option(
    "--unit",
    type=click.Choice(["left", "right"], case_sensitive=False),
    default="left",
    help="Which eye both show. It matters only to a model that was fitted for each eye.",
)
@options.model
@options.fmr
@options.as_json
@click.pass_context
def compare(
    ctx: click.Context,
    reference: Path,
    probe: Path,
    unit: str,
    model: Path | None,
    fmr: float,
    as_json: bool,
) -> None:
    """Check that two images show the same eye."""
    decision = irisfuse.compare(
        reference, probe, "left" if unit == "left" else "right", model=model, fmr=fmr
    )
    if as_json:
        say_json(asdict(*decision.units.values()) | asdict(decision))
    else:
        say(
            f"{'Match' if decision else 'No match'}: score {decision.score:.1f}, threshold "
            f"{decision.threshold:.1f}; Hamming distance {decision.distance:.3f}, rotation "
            f"{decision.rotation_degrees:+.1f} degrees."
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
    """Show the geometry and quality of the iris in each image."""
    chosen = irisfuse.open_model(model)
    threshold = chosen.threshold(fmr)
    reports: list[dict[str, Any]] = []
    failures, stems = set(), set()
    for number, image in enumerate(images, 1):
        try:
            found = irisfuse.inspect(image, model=chosen)
        except (InputError, UnusableImageError) as error:
            warn(error)
            failures.add(ERROR if isinstance(error, InputError) else UNUSABLE_IMAGE)
            reports.append({"image": str(image), "error": str(error)})
            continue
        report = found.summary() | {"threshold": threshold}
        if out:
            stem = image.stem
            while stem.lower() in stems:
                stem += f"-{number}"
            stems.add(stem.lower())
            report["pictures"] = [str(file) for file in found.save_pictures(out, stem)]
        reports.append(report)
        if not as_json:
            for line in found.describe():
                say(line)
            if out:
                say(f"  pictures {out / stem}-*.png")
    if as_json:
        say_json({"images": reports})
    ctx.exit(min(failures, default=MATCH))
