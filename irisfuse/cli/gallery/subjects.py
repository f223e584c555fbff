"""The `gallery` commands that import, list, show, remove, rename and join subjects."""

from dataclasses import asdict
from pathlib import Path

import click

from irisfuse.cli import ERROR, gallery_options, options
from irisfuse.cli.output import progress_bars, say, say_json, say_table, warn
from irisfuse.cli.scores import understood
from irisfuse.core.errors import InputError, ModelError, PluginError
from irisfuse.core.values import UNITS, Unit
from irisfuse.gallery import Gallery
from irisfuse.gallery.enrolment.duplicates import Duplicate, false_alarm_rate


@click.command("import")
@click.argument("dataset", type=options.PATH)
@options.pattern
@gallery_options.accept_poor
@gallery_options.workers
@gallery_options.gallery
@options.as_json
@click.pass_context
def import_dataset(
    ctx: click.Context,
    dataset: Path,
    pattern: str | None,
    accept_poor: bool,
    workers: int | None,
    gallery: Gallery,
    as_json: bool,
) -> None:
    """Enrol a folder or a CSV of images. Run it again to resume."""
    listed = understood(dataset, pattern)
    with progress_bars() as progress:
        done = gallery.import_dataset(
            listed, accept_poor=accept_poor, workers=workers, progress=progress
        )
    failure = f"{dataset}: no image could be enrolled."
    failed = not (done.stored or done.already_enrolled or done.removed)
    if as_json:
        say_json(asdict(done) | ({"error": failure, "code": InputError.code} if failed else {}))
    else:
        for skipped in done.skipped:
            say(f"Skipped {skipped.path}: {skipped.reason}")
        for subject in done.extended:
            say(f"Added to the existing subject {subject}.")
        for pair in done.duplicates:
            say(f"Kept, but perhaps one person: {sharing(pair)}.")
        say(
            f"New subjects: {len(done.created):,}. Images stored: {done.stored:,}; already "
            f"enrolled: {done.already_enrolled:,}; skipped: {len(done.skipped):,}."
        )
    for note in done.notes:
        warn(note)
    if failed:
        warn(failure)
        ctx.exit(ERROR)


@click.command("list")
@gallery_options.gallery
@options.as_json
def list_subjects(gallery: Gallery, as_json: bool) -> None:
    """List the subjects, with their numbers of samples."""
    header = ("subject", "left", "right", "enrolled", "until")
    rows = [(s.subject, s.left, s.right, s.enrolled, s.until) for s in gallery.subjects()]
    if as_json:
        say_json({"subjects": [dict(zip(header, row, strict=True)) for row in rows]})
    else:
        say_table([word.title() for word in header], [(*row[:-1], row[-1] or "") for row in rows])


@click.command()
@click.argument("subject", required=False)
@gallery_options.gallery
@options.as_json
def show(subject: str | None, gallery: Gallery, as_json: bool) -> None:
    """Show a subject's samples or, with no subject, the gallery's rules and encoders."""
    if subject is None:
        gallery_options.say_rules(gallery, as_json)
        return
    samples = gallery.samples(subject)
    if as_json:
        say_json({"subject": subject, "samples": [asdict(sample) for sample in samples]})
    else:
        rows = [
            (s.sample, s.unit, f"{s.visible:.0%}", s.enrolled, "kept" if s.image else "")
            for s in samples
        ]
        say_table(("Sample", "Eye", "Visible", "Enrolled", "Image"), rows)


@click.command()
@click.argument("subject")
@click.option("--unit", type=click.Choice(UNITS, case_sensitive=False), help="Only this eye.")
@click.option("--sample", type=int, help="Only this sample, as `gallery show` numbers it.")
@gallery_options.yes
@gallery_options.gallery
@options.as_json
def remove(
    subject: str, unit: Unit | None, sample: int | None, yes: bool, gallery: Gallery, as_json: bool
) -> None:
    """Erase a subject, an eye or a sample for good."""
    if not yes:
        gallery.log(subject, last=0)  # an unknown subject is refused before any question
        part = f"sample {sample}" if sample is not None else f"the {unit} eye" if unit else "all"
        gallery_options.confirm(f"Erase {part} of {subject!r}?", "Nothing was removed.")
    done = gallery.remove(subject, unit=unit, sample=sample)
    if as_json:
        say_json(asdict(done))
    elif done.remaining:
        say(f"Samples of {done.subject} erased: {done.removed}; remaining: {done.remaining}.")
    else:
        say(f"Erased {done.subject} and all their samples. Earlier backups still hold them.")


@click.command()
@click.argument("subject")
@click.argument("new")
@gallery_options.gallery
@options.as_json
def rename(subject: str, new: str, gallery: Gallery, as_json: bool) -> None:
    """Give a subject another id."""
    gallery.rename(subject, new)
    if as_json:
        say_json({"subject": new, "was": subject})
    else:
        say(f"Renamed {subject} to {new}.")


@click.command()
@gallery_options.gallery
@options.as_json
def duplicates(gallery: Gallery, as_json: bool) -> None:
    """List the subjects who were found to share an eye."""
    pairs, rate, unknown = gallery.duplicates(), None, "The model's fuser saturates."
    try:
        rate = false_alarm_rate(gallery.model)
    except (ModelError, PluginError) as error:  # listing needs no plugin
        unknown = str(error)
    if as_json:
        say_json({"pairs": list(map(asdict, pairs)), "false_alarm_rate": rate})
        return
    for pair in pairs:
        say(f"{sharing(pair)}.")
    if rate is None:
        say(f"Pairs: {len(pairs):,}. No false-alarm rate can be stated. {unknown}")
    else:
        say(f"Pairs: {len(pairs):,}. At most {rate:.1%} of enrolments raise a false alarm.")


@click.command()
@click.argument("keep")
@click.argument("other")
@click.option("--force", is_flag=True, help="Join them even if their eyes don't match.")
@gallery_options.gallery
@options.as_json
def join(keep: str, other: str, force: bool, gallery: Gallery, as_json: bool) -> None:
    """Make one subject of two. KEEP gets the samples of OTHER, whose id is erased."""
    done = gallery.join(keep, other, force=force)
    if as_json:
        say_json(asdict(done))
    else:
        say(f"Joined {done.joined} to {done.subject}. Samples: {sum(done.samples.values())}.")
    for note in done.notes:
        warn(note)


@click.command()
@click.argument("first")
@click.argument("second")
@gallery_options.gallery
@options.as_json
def dismiss(first: str, second: str, gallery: Gallery, as_json: bool) -> None:
    """Take a false alarm off the list of duplicates."""
    gallery.dismiss(first, second)
    if as_json:
        say_json({"dismissed": [first, second]})
    else:
        say(f"{first} and {second} are no longer listed as duplicates.")


def sharing(pair: Duplicate) -> str:
    """Describe a pair of duplicates."""
    (first, second), (first_unit, second_unit) = pair.subjects, pair.units
    return f"{first} ({first_unit} eye) matches {second} ({second_unit}), score {pair.score:.1f}"
