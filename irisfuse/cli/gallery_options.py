"""Options that the commands on a gallery share."""

import click

from irisfuse.cli.options import PATH
from irisfuse.cli.output import say, say_json
from irisfuse.gallery import Gallery


def _open(ctx: click.Context, option: click.Parameter, path: str) -> Gallery:
    if path.startswith("-"):  # an id such as -g has swallowed the option that followed it
        raise click.BadParameter(f"{path!r} looks like an option. For a file, write ./{path}.")
    # A command searches once, so it streams the templates and keeps none.
    return Gallery(path, cache=False)


gallery = click.option(
    "--gallery",
    "-g",
    type=click.Path(readable=False),
    required=True,
    envvar="IRISFUSE_GALLERY",
    show_envvar=True,
    callback=_open,
    metavar="FILE",
    help="The gallery file.",
)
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
    """Print the gallery's current `fmr`, `fpir` and `policy`."""
    rules = opened.rules
    if as_json:
        say_json({"gallery": str(opened.path), **dict(rules)})
        return
    eyes = "both eyes must match" if rules.policy == "both" else "any usable eye counts"
    say(f"Gallery: {opened.path}")
    say(f"False matches: at most {rules.fmr:g} per verification and {rules.fpir:g} per search")
    say(f"Policy: {rules.policy} ({eyes})")
