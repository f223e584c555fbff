"""The `gallery` commands that move to another model, and bring in another gallery."""

from dataclasses import asdict
from pathlib import Path

import click

import irisfuse
from irisfuse.cli import ERROR, gallery_options, options
from irisfuse.cli.gallery.subjects import sharing
from irisfuse.cli.output import progress_bars, say, say_json, warn
from irisfuse.core.errors import GalleryKeyError, UpgradeError
from irisfuse.gallery import Gallery
from irisfuse.gallery.store import KeySource
from irisfuse.gallery.upkeep.merging import MergeReport
from irisfuse.gallery.upkeep.upgrading import LostSample


@click.command()
@options.model
@click.option(
    "--images",
    type=options.PATH,
    metavar="FOLDER",
    help="The enrolled images, in a folder of any layout or a CSV. Default: the kept ones.",
)
@click.option(
    "--drop",
    is_flag=True,
    help="Erase the samples that can't be carried over, and the subjects who then have none.",
)
@gallery_options.workers
@gallery_options.gallery
@options.as_json
@click.pass_context
def upgrade(
    ctx: click.Context,
    model: Path | None,
    images: Path | None,
    drop: bool,
    workers: int | None,
    gallery: Gallery,
    as_json: bool,
) -> None:
    """Move to another model, by encoding every sample's image anew."""
    new = irisfuse.open_model(model)
    try:
        with progress_bars() as progress:
            done = gallery.upgrade(new, images, drop=drop, workers=workers, progress=progress)
    except UpgradeError as error:
        if as_json:
            lost = list(map(asdict, error.lost))
            say_json({"lost": lost, "error": str(error), "code": error.code})
        else:
            for sample in error.lost:
                say(f"Can't carry over {_described(sample)}")
        warn(error)
        ctx.exit(ERROR)
    if as_json:
        say_json(asdict(done) | {"encoders": gallery.encoders})
        return
    for sample in done.dropped:
        say(f"Dropped {_described(sample)}")
    for subject in done.erased:
        say(f"Erased {subject}, who had no sample left. Enrol them again.")
    say(
        f"Upgraded to {', '.join(gallery.encoders)}. Subjects: {done.subjects:,}; samples: "
        f"{done.samples:,}; dropped: {len(done.dropped):,}."
    )


@click.command()
@click.argument("other", type=options.PATH)
@click.option(
    "--other-key-file",
    type=options.PATH,
    metavar="FILE",
    help="Holds the key of OTHER. Default: IRISFUSE_OTHER_KEY_FILE or IRISFUSE_OTHER_PASSPHRASE, "
    "or else this gallery's key, or else it is asked for.",
)
@gallery_options.workers
@gallery_options.gallery
@options.as_json
def merge(
    other: Path, other_key_file: Path | None, workers: int | None, gallery: Gallery, as_json: bool
) -> None:
    """Bring in the subjects of another gallery with the same model. It can be run again."""

    def merged(key: str | bytes | None) -> MergeReport:
        source = Gallery(other, passphrase=key) if key else other
        with progress_bars() as progress:
            return gallery.merge(source, workers=workers, progress=progress)

    gallery.log(last=0)  # from here on, a wrong key is the other gallery's
    own_key = KeySource(file=other_key_file, prefix="IRISFUSE_OTHER_")
    try:
        done = merged(own_key.secret())
    except GalleryKeyError as error:
        if not (asked := gallery_options.asked_key(other, own_key)):
            raise GalleryKeyError(
                f"{other}: encrypted, and its key is missing or wrong. Set "
                "IRISFUSE_OTHER_PASSPHRASE, or give --other-key-file."
            ) from error
        done = merged(asked)
    if as_json:
        say_json(asdict(done))
    else:
        _say_merged(done)
    for note in done.notes:
        warn(note)


def _say_merged(done: MergeReport) -> None:
    for clash in done.conflicts:
        say(f"Left out {clash.subject}, whose id is taken here: {clash.reason}")
    for subject in done.erased_here:
        say(f"Left out {subject}, who was erased here.")
    for subject in done.erased_there:
        say(f"Kept {subject}, although the other gallery has erased samples of theirs.")
    for pair in done.duplicates:
        say(f"Kept, but perhaps one person: {sharing(pair)}.")
    left_out = len(done.conflicts) + len(done.erased_here)
    say(
        f"New subjects: {len(done.created):,}; with more samples: {len(done.extended):,}; "
        f"left out: {left_out:,}. Samples stored: {done.stored:,}."
    )


def _described(lost: LostSample) -> str:
    return f"sample {lost.sample} of {lost.subject} ({lost.unit} eye): {lost.reason}"
