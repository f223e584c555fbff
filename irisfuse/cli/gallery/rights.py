"""The `gallery` commands for people's rights: a copy of their data, an end date, and retention."""

from dataclasses import asdict
from pathlib import Path

import click

from irisfuse.cli import gallery_options, options
from irisfuse.cli.output import say, say_json
from irisfuse.gallery import Gallery
from irisfuse.gallery.subjects import as_date


@click.command()
@click.argument("subject")
@click.option(
    "--out", type=options.PATH, required=True, metavar="DIR", help="A new or empty folder."
)
@click.option(
    "--records", is_flag=True, help="Write kept images as ISO/IEC 19794-6:2011 records too."
)
@gallery_options.gallery
@options.as_json
def export(subject: str, out: Path, records: bool, gallery: Gallery, as_json: bool) -> None:
    """Write all that is held about one person, in readable form."""
    files = gallery.export(subject, out, records=records)
    if as_json:
        say_json({"subject": subject, "files": list(map(str, files))})
    else:
        say(f"Wrote {len(files)} files to {out}. They hold biometric data, and are not encrypted.")


@click.command()
@click.argument("subject")
@click.argument("date")
@gallery_options.gallery
@options.as_json
def expire(subject: str, date: str, gallery: Gallery, as_json: bool) -> None:
    """Set the last day on which a subject matches, as 2031-12-31, or lift it with `never`."""
    until = as_date(None if date.lower() == "never" else date)
    gallery.expire(subject, until)
    if as_json:
        say_json({"subject": subject, "until": until and until.isoformat()})
    else:
        say(f"{subject} doesn't match after {until}." if until else f"{subject} has no end date.")


@click.command()
@click.option("--dry-run", is_flag=True, help="Only list what would go.")
@gallery_options.yes
@gallery_options.gallery
@options.as_json
def purge(dry_run: bool, yes: bool, gallery: Gallery, as_json: bool) -> None:
    """Erase the subjects and log entries whose retention period has passed."""
    if not (yes or dry_run):
        due = gallery.purge(dry_run=True)
        gallery_options.confirm(
            f"Erase {len(due.subjects):,} subjects and {due.log_entries:,} log entries?",
            "Nothing was erased.",
        )
    done = gallery.purge(dry_run=dry_run)
    if as_json:
        say_json(asdict(done))
        return
    verb = "Would erase" if dry_run else "Erased"
    for subject in done.subjects:
        say(f"{verb} {subject}.")
    say(f"{verb} subjects: {len(done.subjects):,}; log entries: {done.log_entries:,}.")
