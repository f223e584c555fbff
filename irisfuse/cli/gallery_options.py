"""Options that the commands on a gallery share."""

import sys
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from types import EllipsisType
from typing import Any

import click

from irisfuse.cli.options import PATH
from irisfuse.cli.output import say, say_json, warn
from irisfuse.core.errors import InputError
from irisfuse.gallery import Gallery
from irisfuse.gallery.gallery import LOST_KEY
from irisfuse.gallery.store import KeySource

Days = int | EllipsisType | None
"""A retention period: None is for ever, and `...` is not given."""


def _gallery_path(ctx: click.Context, option: click.Parameter, path: str) -> str:
    if path.startswith("-"):  # an id such as -g has swallowed the option that followed it
        raise click.BadParameter(f"{path!r} looks like an option. For a file, write ./{path}.")
    return path


def gallery(command: Callable[..., None], cache: bool = False) -> Callable[..., None]:
    """Adds the options that name a gallery, key and actor, and hands the command the `Gallery`."""

    @click.option(
        "--gallery",
        "-g",
        type=click.Path(readable=False),
        required=True,
        envvar="IRISFUSE_GALLERY",
        show_envvar=True,
        callback=_gallery_path,
        metavar="FILE",
        help="The gallery file.",
    )
    @click.option(
        "--key-file",
        type=PATH,
        metavar="FILE",
        help="Holds the key of an encrypted gallery. Default: IRISFUSE_KEY_FILE or "
        "IRISFUSE_PASSPHRASE, or else it is asked for.",
    )
    @click.option(
        "--actor",
        metavar="NAME",
        help="Whom the log names, such as a door. Default: IRISFUSE_ACTOR, or else your user name.",
    )
    @wraps(command)
    def opening(
        *arguments: Any, gallery: str, key_file: Path | None, actor: str | None, **options: Any
    ) -> None:
        asked = asked_key(Path(gallery), KeySource(file=key_file))
        # Most commands search once, so they stream the templates and keep none.
        opened = Gallery(gallery, cache=cache, passphrase=asked, key_file=key_file, actor=actor)
        command(*arguments, gallery=opened, **options)

    return opening


def asked_key(path: Path, key: KeySource) -> str | None:
    """Asks at the terminal for the key of an encrypted gallery, if none is set."""
    if _at_terminal() and Gallery(path).encrypted and key.secret() is None:
        return str(click.prompt(f"Passphrase of {path.name}", hide_input=True, err=True))
    return None


def chosen_key(prefix: str, option: str) -> str:
    """Asks twice at the terminal for a new key. `prefix` and `option` name the other ways."""
    if not _at_terminal():
        raise InputError(
            f"No key was given to encrypt with. Set {prefix}PASSPHRASE, give {option}, or run this "
            f"at a terminal. {LOST_KEY}"
        )
    warn(LOST_KEY)
    return str(click.prompt("New passphrase", hide_input=True, confirmation_prompt=True, err=True))


def given(option: str) -> Any:
    """The `key_file` or the `actor` of the command that is running."""
    return click.get_current_context().params[option]


def confirm(question: str, otherwise: str) -> None:
    """Asks at the terminal before something is erased. `otherwise` says that nothing was."""
    if not (_at_terminal() and click.confirm(question, err=True)):
        raise InputError(f"{otherwise} Confirm at a terminal, or pass --yes.")


def _days(ctx: click.Context, option: click.Parameter, text: str | None) -> Days:
    if text is None:
        return ...
    if text.lower() == "forever":
        return None
    if not text.isdecimal():
        raise click.BadParameter(f"{text!r} is neither a number of days nor 'forever'.")
    return int(text)


def _at_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def eyes(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the four options that give a person's eyes."""
    for name, metavar, meaning in (
        ("record", "FILE", "A standard iris record that names its eyes."),
        ("both", "IMAGE", "An image or video of both eyes, with the person's right on its left."),
        ("right", "IMAGE", "An image or video of the person's own right eye."),
        ("left", "IMAGE", "An image or video of the person's own left eye."),
    ):
        described = f"{meaning} May be repeated."
        option = click.option(
            f"--{name}", type=PATH, multiple=True, metavar=metavar, help=described
        )
        command = option(command)
    return command


accept_poor = click.option(
    "--accept-poor", is_flag=True, help="Store images that fail the quality checks."
)
fmr = click.option(
    "--fmr", type=float, help="False matches to allow per verification; at first 1e-6."
)
fpir = click.option("--fpir", type=float, help="False matches to allow per search; at first 1e-3.")
policy = click.option(
    "--policy",
    type=click.Choice(["any", "both"], case_sensitive=False),
    help="Decide on any usable eyes, as at first, or demand that both match.",
)
keep_subjects = click.option(
    "--keep-subjects",
    callback=_days,
    metavar="DAYS",
    help="`gallery purge` erases a subject so long after their end date or, without one, their "
    "last enrolment or match. At first, forever.",
)
keep_log = click.option(
    "--keep-log",
    callback=_days,
    metavar="DAYS",
    help="`gallery purge` deletes older log entries. At first, forever.",
)
workers = click.option(
    "--workers", type=click.IntRange(min=1), help="Cores to use. Default: all of them."
)
yes = click.option("--yes", "-y", is_flag=True, help="Don't ask first.")


def say_rules(opened: Gallery, as_json: bool) -> None:
    """Print the gallery's rules, its encoders, what it keeps, and whether it is encrypted."""
    rules, kept, encoders = opened.rules, opened.retention, opened.encoders
    if as_json:
        more = {"encoders": encoders, "encrypted": opened.encrypted}
        say_json({"gallery": str(opened.path), **dict(rules), **more, **dict(kept)})
        return
    eyes = "both eyes must match" if rules.policy == "both" else "any usable eye counts"
    subjects, log = (
        "forever" if days is None else f"{days:,} days"
        for days in (kept.keep_subjects, kept.keep_log)
    )
    say(f"Gallery: {opened.path}")
    say(f"False matches: at most {rules.fmr:g} per verification and {rules.fpir:g} per search")
    say(f"Policy: {rules.policy} ({eyes})")
    say(f"Encoders: {', '.join(encoders)}")
    say(f"Encrypted: {'yes' if opened.encrypted else 'no'}")
    say(f"Keeps images: {'yes' if kept.keep_images else 'no'}; subjects: {subjects}; log: {log}")
