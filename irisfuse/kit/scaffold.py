"""Writes a new plugin's package."""

import re
from importlib.resources import files
from pathlib import Path

from irisfuse.core.errors import InputError
from irisfuse.core.extension.registry import registry
from irisfuse.core.writing import write_file
from irisfuse.kit.catalogue import contract_of

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*")
_LONGEST = 40


def new_plugin(name: str, kind: str = "encoder", out: str | Path | None = None) -> Path:
    """Write an installable package with a working plugin and its test.

    Parameters
    ----------
    name
        What recipes will call the plugin.
    kind
        "segmenter", "encoder", "template-fuser", "matcher" or "score-fuser".
    out
        A new or empty folder. The default is ./`name`.

    Returns
    -------
    Path
        The package's folder.
    """
    from jinja2 import Template

    contract = contract_of(kind)
    if len(name) > _LONGEST or not _NAME.fullmatch(name):
        raise InputError(
            f"{name!r} can't name a plugin. Start with a letter, and use up to {_LONGEST} ASCII "
            "letters, digits and single hyphens or underscores."
        )
    if taken := registry().entries.get((kind, name)):
        raise InputError(f"The {kind} name {name!r} is taken by {taken.package}. Choose another.")
    folder = Path(name if out is None else out)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder}: already exists and is not an empty folder. Choose another.")
    words = re.split("[-_]", name.lower())
    module = "_".join(["irisfuse", *words])
    names = {
        "name": name,
        "kind": kind,
        "module": module,
        "package": module.replace("_", "-"),
        "cls": "".join(map(str.capitalize, words)) + contract.__name__,
    }
    templates = {
        "pyproject.toml": "pyproject.toml",
        "README.md": "README.md",
        f"{module}.py": f"{kind}.py",
        f"test_{module}.py": "test.py",
    }
    for file, template in templates.items():
        text = files("irisfuse.kit").joinpath("templates", f"{template}.jinja").read_text("utf-8")
        write_file(folder / file, Template(text, keep_trailing_newline=True).render(names).encode())
    return folder
