"""The `gallery` group, and its commands on the file as a whole."""

from dataclasses import asdict
from datetime import UTC, datetime, timedelta
from pathlib import Path

import click

import irisfuse
from irisfuse.cli import ERROR, gallery_options, gallery_subjects, options
from irisfuse.cli.output import say, say_json, say_table, warn
from irisfuse.core.errors import InputError
from irisfuse.gallery import Gallery
from irisfuse.gallery.rules import Policy


@click.group(
    commands=[
        gallery_subjects.import_dataset,
        gallery_subjects.list_subjects,
        gallery_subjects.show,
        gallery_subjects.remove,
        gallery_subjects.rename,
        gallery_subjects.duplicates,
    ]
)
def gallery() -> None:
    """Set up and look after a gallery."""


@gallery.command()
@options.model
@gallery_options.fmr
@gallery_options.fpir
@gallery_options.policy
@gallery_options.gallery
@options.as_json
def init(
    model: Path | None,
    fmr: float | None,
    fpir: float | None,
    policy: Policy | None,
    gallery: Gallery,
    as_json: bool,
) -> None:
    """Make an empty gallery. It keeps its model for good."""
    Gallery.create(gallery.path, irisfuse.open_model(model), fmr=fmr, fpir=fpir, policy=policy)
    gallery_options.say_rules(gallery, as_json)
    if model and model.suffix.lower() == ".toml":
        warn("The recipe was calibrated on rendered eyes. `irisfuse train` does it on real ones.")


@gallery.command("set")
@gallery_options.fmr
@gallery_options.fpir
@gallery_options.policy
@gallery_options.gallery
@options.as_json
def set_rules(
    fmr: float | None, fpir: float | None, policy: Policy | None, gallery: Gallery, as_json: bool
) -> None:
    """Change the false match rates or the policy."""
    if (fmr, fpir, policy) == (None, None, None):
        raise InputError("Nothing to set. Give --fmr, --fpir or --policy.")
    gallery.set(fmr=fmr, fpir=fpir, policy=policy)
    gallery_options.say_rules(gallery, as_json)
    if policy == "both" and (count := sum(not (s.left and s.right) for s in gallery.subjects())):
        warn(f"Subjects who can't match until their other eye is enrolled: {count:,}.")


@gallery.command()
@click.argument("file", type=options.PATH)
@gallery_options.gallery
@options.as_json
def backup(file: Path, gallery: Gallery, as_json: bool) -> None:
    """Copy the gallery to a new file, even while it is in use."""
    gallery.backup(file)
    if as_json:
        say_json({"backup": str(file)})
    else:
        say(f"Backed up to {file}. It holds biometric data: guard it like the gallery.")


@gallery.command()
@gallery_options.gallery
@options.as_json
@click.pass_context
def check(ctx: click.Context, gallery: Gallery, as_json: bool) -> None:
    """Look for damage, and for a pattern that the camera adds. Exits 2 if there is either."""
    report = gallery.check()
    remedy = "Restore a backup." if report.code == "damaged" else "The file itself is sound."
    failure = f"{gallery.path}: the check failed. {remedy}"
    if as_json:
        say_json(asdict(report) | ({} if report else {"error": failure, "code": report.code}))
    elif report:
        say(f"The gallery is sound. Subjects: {report.subjects:,}; samples: {report.samples:,}.")
    else:
        for problem in report.problems:
            say(problem)
    if not report:
        warn(failure)
        ctx.exit(ERROR)


@gallery.command()
@click.argument("subject", required=False)
@click.option("--last", type=click.IntRange(min=1), help="Only so many of the newest entries.")
@click.option(
    "--prune",
    type=click.IntRange(0, 36500),
    metavar="DAYS",
    help="Delete everybody's entries that are older than this, and list nothing.",
)
@gallery_options.gallery
@options.as_json
def log(
    subject: str | None, last: int | None, prune: int | None, gallery: Gallery, as_json: bool
) -> None:
    """List changes, decisions, refusals and backups, of one subject or of all."""
    if prune is not None:
        if subject is not None or last:
            raise InputError("--prune works on the whole log. Leave out the subject and --last.")
        count = gallery.prune_log(datetime.now(UTC) - timedelta(days=prune))
        if as_json:
            say_json({"pruned": count})
        else:
            say(f"Entries deleted: {count:,}.")
        return
    entries = gallery.log(subject, last=last)
    if as_json:
        say_json({"entries": [vars(entry) for entry in entries]})
        return
    rows = [
        (e.time, e.event, e.subject or (f"(removed, number {e.key})" if e.key else ""), e.detail)
        for e in entries
    ]
    say_table(("Time", "Event", "Subject", "Detail"), rows)
