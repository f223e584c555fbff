"""The `gallery` group, and its commands on the file as a whole."""

from dataclasses import asdict
from datetime import UTC, datetime, timedelta
from pathlib import Path

import click

import irisfuse
from irisfuse.cli import ERROR, gallery_options, options
from irisfuse.cli.gallery import moves, rights, subjects
from irisfuse.cli.gallery_options import Days
from irisfuse.cli.output import say, say_json, say_table, warn
from irisfuse.core.errors import InputError
from irisfuse.gallery import Gallery
from irisfuse.gallery.gallery import LOST_KEY
from irisfuse.gallery.rules import Policy, Retention
from irisfuse.gallery.store import KeySource


@click.group(
    commands=[
        subjects.import_dataset,
        subjects.list_subjects,
        subjects.show,
        subjects.remove,
        subjects.rename,
        subjects.duplicates,
        subjects.join,
        subjects.dismiss,
        moves.upgrade,
        moves.merge,
        rights.export,
        rights.expire,
        rights.purge,
    ]
)
def gallery() -> None:
    """Set up and look after a gallery."""


@gallery.command()
@options.model
@click.option(
    "--encrypt",
    is_flag=True,
    help=f"Encrypt it, as happens anyway if a key is set. {LOST_KEY}",
)
@gallery_options.fmr
@gallery_options.fpir
@gallery_options.policy
@click.option(
    "--keep-images", is_flag=True, help="Store a crop of each enrolled eye, for `gallery upgrade`."
)
@gallery_options.keep_subjects
@gallery_options.keep_log
@gallery_options.gallery
@options.as_json
def init(
    model: Path | None,
    encrypt: bool,
    fmr: float | None,
    fpir: float | None,
    policy: Policy | None,
    keep_images: bool,
    keep_subjects: Days,
    keep_log: Days,
    gallery: Gallery,
    as_json: bool,
) -> None:
    """Make an empty gallery."""
    key: str | bytes | None = KeySource(file=gallery_options.given("key_file")).secret()
    if encrypt and key is None:
        key = gallery_options.chosen_key("IRISFUSE_", "--key-file")
    chosen = irisfuse.open_model(model)
    kept = Retention().changed(keep_images, keep_subjects, keep_log)
    made = Gallery.create(
        gallery.path,
        chosen,
        fmr=fmr,
        fpir=fpir,
        policy=policy,
        passphrase=key,
        actor=gallery_options.given("actor"),
        **dict(kept),
    )
    gallery_options.say_rules(made, as_json)
    if key:
        warn(f"Keep a copy of the key in a safe place. {LOST_KEY}")
    if model and model.suffix.lower() == ".toml":
        warn("The recipe was calibrated on rendered eyes. `irisfuse train` does it on real ones.")


@gallery.command("set")
@gallery_options.fmr
@gallery_options.fpir
@gallery_options.policy
@click.option(
    "--keep-images/--no-keep-images",
    default=None,
    help="Store a crop of each eye that is enrolled from now on, or erase all that are stored.",
)
@gallery_options.keep_subjects
@gallery_options.keep_log
@gallery_options.gallery
@options.as_json
def set_rules(
    fmr: float | None,
    fpir: float | None,
    policy: Policy | None,
    keep_images: bool | None,
    keep_subjects: Days,
    keep_log: Days,
    gallery: Gallery,
    as_json: bool,
) -> None:
    """Change the false match rates, the policy, or what is kept."""
    images = ... if keep_images is None else keep_images
    rules, kept = (fmr, fpir, policy), (images, keep_subjects, keep_log)
    if rules == (None,) * 3 and kept == (...,) * 3:
        raise InputError("Nothing to set. Give --fmr, --fpir, --policy or a --keep option.")
    Retention().changed(*kept)  # a mistake here must not leave the rules changed
    if rules != (None,) * 3:
        gallery.set(fmr=fmr, fpir=fpir, policy=policy)
    if kept != (...,) * 3:
        gallery.set_retention(keep_images=images, keep_subjects=keep_subjects, keep_log=keep_log)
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
        state = "It has the gallery's key" if gallery.encrypted else "It is not encrypted"
        say(f"Backed up to {file}. {state}. It holds biometric data: guard it like the gallery.")


@gallery.command()
@click.option(
    "--new-key-file",
    type=options.PATH,
    metavar="FILE",
    help="Holds the new key. Default: IRISFUSE_NEW_KEY_FILE or IRISFUSE_NEW_PASSPHRASE, or else it "
    f"is asked for. {LOST_KEY}",
)
@click.option("--decrypt", is_flag=True, help="Make it a plain file again.")
@gallery_options.gallery
@options.as_json
def rekey(new_key_file: Path | None, decrypt: bool, gallery: Gallery, as_json: bool) -> None:
    """Change the gallery's key, or encrypt a plain gallery."""
    gallery.log(last=0)  # a wrong key is refused before any question
    key: str | bytes | None = KeySource(file=new_key_file, prefix="IRISFUSE_NEW_").secret()
    if key is None and not decrypt:
        if not gallery.encrypted:
            key = KeySource(file=gallery_options.given("key_file")).secret()
        key = key or gallery_options.chosen_key("IRISFUSE_NEW_", "--new-key-file")
    gallery.rekey(key, decrypt=decrypt)
    if as_json:
        say_json({"gallery": str(gallery.path), "encrypted": not decrypt})
    else:
        state = "a plain file" if decrypt else "encrypted with the new key"
        say(f"{gallery.path} is now {state}. Earlier backups are as they were.")
    if not decrypt:
        warn(f"Keep a copy of the key in a safe place. {LOST_KEY}")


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
        (
            e.time,
            e.event,
            e.subject or (f"(removed, number {e.key})" if e.key else ""),
            e.detail,
            e.actor or "",
        )
        for e in entries
    ]
    say_table(("Time", "Event", "Subject", "Detail", "By"), rows)
