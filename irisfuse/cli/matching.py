"""The `enroll`, `verify` and `identify` commands."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

import click

from irisfuse.cli import MATCH, NO_MATCH, gallery_options, options
from irisfuse.cli.output import say, say_json, say_table, shown_score, warn
from irisfuse.core.values import Unit
from irisfuse.gallery import Gallery
from irisfuse.gallery.identification import DEFAULT_TOP

Paths = tuple[Path, ...]


@click.command()
@click.argument("subject")
@gallery_options.eyes
@click.option(
    "--force",
    is_flag=True,
    help="Store an eye even if it is another subject's, doesn't match this subject's, is given "
    "as both left and right, or comes without the eye that is enrolled.",
)
@gallery_options.accept_poor
@click.option("--until", metavar="DATE", help="The last day on which they match, as 2031-12-31.")
@gallery_options.gallery
@options.as_json
def enroll(
    subject: str,
    left: Paths,
    right: Paths,
    both: Paths,
    record: Paths,
    force: bool,
    accept_poor: bool,
    until: str | None,
    gallery: Gallery,
    as_json: bool,
) -> None:
    """Store a subject's eyes, or add samples to an enrolled subject. Makes the gallery if new."""
    done = gallery.enroll(
        subject,
        left,
        right,
        both=both,
        record=record,
        force=force,
        accept_poor=accept_poor,
        until=until,
    )
    if as_json:
        say_json(asdict(done))
    elif done.created:
        say(f"Enrolled {done.subject}: {_counted(done.added)}.")
    else:
        say(
            f"Added {_counted(done.added)} to the existing subject {done.subject}, who now has "
            f"{_counted(done.samples)}."
        )
    for note in done.notes:
        warn(note)


@click.command()
@click.argument("subject")
@gallery_options.eyes
@gallery_options.gallery
@options.as_json
@click.pass_context
def verify(
    ctx: click.Context,
    subject: str,
    left: Paths,
    right: Paths,
    both: Paths,
    record: Paths,
    gallery: Gallery,
    as_json: bool,
) -> None:
    """Check that eyes belong to a subject. Exits 0 only for a match."""
    decision = gallery.verify(subject, left, right, both=both, record=record)
    if as_json:
        say_json(asdict(decision))
    else:
        say(
            f"{'Match' if decision else 'No match'} for {decision.subject}: score "
            f"{shown_score(decision.score, decision.threshold)}, "
            f"threshold {decision.threshold:.1f}."
        )
        for unit, eye in decision.units.items():
            say(f"  {unit}: score {eye.score:.1f}, {eye.describe()}")
    for note in decision.notes:
        warn(note)
    ctx.exit(MATCH if decision else NO_MATCH)


@click.command()
@gallery_options.eyes
@click.option(
    "--top",
    type=click.IntRange(min=1),
    default=DEFAULT_TOP,
    show_default=True,
    help="How many candidates to list.",
)
@click.option(
    "--staged",
    is_flag=True,
    help="Compare in full only a shortlist: faster in a large gallery, but it can miss a match.",
)
@gallery_options.gallery
@options.as_json
@click.pass_context
def identify(
    ctx: click.Context,
    left: Paths,
    right: Paths,
    both: Paths,
    record: Paths,
    top: int,
    staged: bool,
    gallery: Gallery,
    as_json: bool,
) -> None:
    """Search the gallery for the owner of eyes. Exits 0 only for a match."""
    found = gallery.identify(left, right, both=both, record=record, top=top, staged=staged)
    if as_json:
        say_json(asdict(found))
    else:
        outcome = f"Match: {found.subject}" if found else "No match"
        say(f"{outcome} (threshold {found.threshold:.1f}; subjects searched: {found.searched:,}).")
        rows = [
            (c.subject, shown_score(c.score, found.threshold), "yes" if c.match else "no")
            for c in found.candidates
        ]
        if rows:
            say_table(("Candidate", "Score", "Match"), rows)
    for note in found.notes:
        warn(note)
    ctx.exit(MATCH if found else NO_MATCH)


def _counted(samples: Mapping[Unit, int]) -> str:
    counts = " and ".join(f"{count} {unit}" for unit, count in samples.items() if count)
    return f"{counts or 'no'} sample{'' if sum(samples.values()) == 1 else 's'}"
