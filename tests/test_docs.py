import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import click
import numpy as np
import pytest

import irisfuse
from irisfuse.cli import cli

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SHARED_OPTIONS = {"--json", "--gallery", "--key-file", "--actor"}
"""The reference describes these once, for all the commands that take them."""


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def with_blocks(language):
    return [pytest.param(page, id=page.name) for page in PAGES if blocks(page, language)]


def run_beside(eyes, folder, command):
    (folder / "eyes").symlink_to(eyes)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(command, cwd=folder, env=os.environ | {"PATH": path}, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()


@pytest.mark.parametrize("page", with_blocks("python"))
def test_the_python_examples_run(page, eyes, tmp_path):
    run_beside(eyes, tmp_path, [sys.executable, "-c", "\n".join(blocks(page, "python"))])


# Stands in for `pip install FOLDER`, with no network: it announces the folder's entry points.
PIP = """
import pathlib, shutil, sys, tomllib
(folder,) = (pathlib.Path(word) for word in sys.argv if word.startswith("./"))
project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
about = pathlib.Path("site", project["name"].replace("-", "_") + "-1.dist-info")
about.mkdir(parents=True, exist_ok=True)
(about / "METADATA").write_text(f"Metadata-Version: 2.1\\nName: {project['name']}\\nVersion: 1")
points = [f"{name} = {target}" for name, target in project["entry-points"]["irisfuse"].items()]
(about / "entry_points.txt").write_text("\\n".join(["[irisfuse]", *points]))
for module in folder.glob("irisfuse_*.py"):
    shutil.copy(module, "site")
"""


@pytest.mark.parametrize("page", with_blocks("sh"))
def test_the_shell_examples_run(page, eyes, tmp_path, monkeypatch, linear_onnx):
    """But for those that run uv, which .ci/run covers."""
    scripts = [block for block in blocks(page, "sh") if not re.search("^uv ", block, re.MULTILINE)]
    assert scripts, "no example of this page is run"
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    (tmp_path / "stand_in.py").write_text(PIP)
    slopes = np.eye(512) - np.eye(512, k=1)
    (tmp_path / "network.onnx").write_bytes(linear_onnx(slopes, (1, 1, 8, 64)))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    pip = 'pip() { python stand_in.py "$@"; }'
    run_beside(eyes, tmp_path, ["bash", "-ec", "\n".join([pip, *scripts])])


@pytest.mark.parametrize("page", with_blocks("toml"))
def test_the_recipes_and_study_files_are_valid(page):
    for settings in map(tomllib.loads, blocks(page, "toml")):
        if "project" not in settings:
            (irisfuse.Protocol if "grid" in settings else irisfuse.Recipe).parse(settings, page)


def test_the_default_recipe_and_the_shipped_one_are_as_documented():
    default, shipped = (
        irisfuse.Recipe(**tomllib.loads(block))
        for block in blocks(ROOT / "docs/formats.md", "toml")[:2]
    )
    assert default == irisfuse.Recipe()
    assert irisfuse.open_model().pipeline.recipe.changed(score_fuser="sum") == shipped


def commands(group=cli, prefix=""):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if isinstance(command, click.Group):
            yield from commands(command, f"{name} ")
        else:
            yield prefix + name, command


def test_every_command_and_option_is_in_the_reference():
    lines = (ROOT / "docs/commands.md").read_text().splitlines()
    for name, command in commands():
        (line,) = (line for line in lines if re.match(rf"\| `{name}[ `]", line))
        for option in (p for p in command.params if isinstance(p, click.Option)):
            spellings = {*option.opts, *option.secondary_opts}
            assert spellings & {*SHARED_OPTIONS, *re.findall("--[a-z-]+", line)}, name


def test_every_public_name_is_in_the_reference():
    words = set(re.findall(r"`(\w+)", (ROOT / "docs/python.md").read_text()))
    assert set(irisfuse.__all__) - words == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall("^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_every_package_is_in_the_wheel():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    found = {
        ".".join(["irisfuse", *file.parent.relative_to(ROOT).parts[top == "irisfuse" :]])
        for top in ("irisfuse", "core", "gallery", "plugins")
        for file in (ROOT / top).rglob("__init__.py")
    }
    assert set(listed) == found
