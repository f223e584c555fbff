"""Options that several commands share."""

from pathlib import Path

import click

PATH = click.Path(path_type=Path, readable=False)

as_json = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
model = click.option(
    "--model",
    type=PATH,
    help="A model file, or a TOML recipe that needs no fitting. Default: the shipped model.",
)
fmr = click.option(
    "--fmr",
    type=float,
    default=1e-6,
    show_default=True,
    help="The false match rate to allow, as a fraction.",
)
