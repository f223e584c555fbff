"""Options that the commands on a gallery share."""

import sys
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from irisfuse.cli.options import PATH
from irisfuse.cli.output import say, say_json, warn
from irisfuse.core.errors import InputError
from irisfuse.gallery import Gallery
from irisfuse.gallery.gallery import LOST_KEY
from irisfuse.gallery.store import KeySource


def _gallery_path(ctx: click.Context, option: click.Parameter, path: str) -> str:
    if path.startswith("-"):  # an id such as -g has swallowed the option that followed it
        raise click.BadParameter(f"{path!r} looks like an option. For a file, write ./{path}.")
    return path


def gallery(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options that name a gallery and its key, and hands the command the `Gallery`."""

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
    @wraps(command)
    def opening(*arguments: Any, gallery: str, key_file: Path | None, **options: Any) -> None:
        asked = asked_key(Path(gallery), KeySource(file=key_file))
        # A command searches once, so it streams the templates and keeps none.
        opened = Gallery(gallery, cache=False, passphrase=asked, key_file=key_file)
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


def given_key_file() -> Path | None:
    """The `--key-file` of the command that is running."""
    file: Path | None = click.get_current_context().params["key_file"]
    return file


def _at_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


left, right = (
    click.option(
        f"--{unit}",
        type=PATH,
        multiple=True,
        metavar="IMAGE",
        help=f"The person's own {unit} eye. May be repeated.",
    )
    for unit in ("left", "right")
)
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


def say_rules(opened: Gallery, as_json: bool) -> None:
    """Print the gallery's rules, and whether it is encrypted."""
    rules = opened.rules
    if as_json:
        say_json({"gallery": str(opened.path), **dict(rules), "encrypted": opened.encrypted})
        return
    eyes = "both eyes must match" if rules.policy == "both" else "any usable eye counts"
    say(f"Gallery: {opened.path}")
    say(f"False matches: at most {rules.fmr:g} per verification and {rules.fpir:g} per search")
    say(f"Policy: {rules.policy} ({eyes})")
    say(f"Encrypted: {'yes' if opened.encrypted else 'no'}")
