"""Options that several commands share, and how KEY=VALUE parameters are read."""

import json
import re
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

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
pattern = click.option(
    "--pattern",
    help="How a folder's paths tell their labels, such as '{subject}_{sample}_{unit}.png'. "
    "Default: the known layouts.",
)

_QUOTED = r"""(?:"(?:\\.|[^"\\])*"|'[^']*')"""


def parse_parameter(setting: str, option: str) -> tuple[str, Any]:
    """Read KEY=VALUE. The value is written as in a TOML recipe, as JSON, or as bare text."""
    key, equals, value = setting.partition("=")
    if not equals:
        raise click.BadParameter(f"{setting!r} is not KEY=VALUE.", param_hint=option)
    with suppress(tomllib.TOMLDecodeError):
        return key, tomllib.loads(f"value = {value}")["value"]
    with suppress(ValueError):
        return key, json.loads(value)
    return key, value


def parse_choice(text: str, option: str) -> dict[str, Any]:
    """Read NAME KEY=VALUE... Spaces inside quotes or brackets belong to the value."""
    words: list[str] = []
    depth = 0
    for word in re.findall(rf"(?:{_QUOTED}|\S)+", text):
        words.append(f"{words.pop()} {word}" if depth > 0 else word)
        bare = re.sub(_QUOTED, "", word)
        depth += sum(map(bare.count, "[{")) - sum(map(bare.count, "]}"))
    if depth:
        raise click.BadParameter(f"The brackets in {text!r} don't pair up.", param_hint=option)
    name, *settings = words or [""]
    return dict(parse_parameter(setting, option) for setting in settings) | {"name": name}
