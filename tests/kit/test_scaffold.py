import os
import runpy
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest

import irisfuse
from irisfuse import InputError
from irisfuse.core.extension.registry import registry
from irisfuse.kit.catalogue import KINDS
from irisfuse.kit.checking import check_plugin
from irisfuse.kit.scaffold import new_plugin

EXAMPLE = Path(__file__).parents[2] / "examples" / "ordinal-encoder"


def entry_point(folder):
    """The class that the package offers, and its project table."""
    project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
    ((module, name),) = (point.split(":") for point in project["entry-points"]["irisfuse"].values())
    return runpy.run_path(str(folder / f"{module}.py"))[name], project


@pytest.mark.parametrize("kind", KINDS)
def test_a_new_plugin_keeps_its_contract(tmp_path, kind):
    component, project = entry_point(new_plugin("My_first-1", kind, tmp_path))
    report = check_plugin(component)
    assert report, report.checks
    assert (report.name, report.kind) == ("My_first-1", kind)
    assert project["name"] == "irisfuse-my-first-1"
    assert "irisfuse" not in str(project["dependencies"]), "PyPI's irisfuse would not be ours"


def test_a_new_plugins_own_test_passes(tmp_path):
    folder = new_plugin("fresh", out=tmp_path)
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    command = [sys.executable, "-m", "pytest", "-q"]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert "7 passed" in done.stdout
    assert done.returncode == 0


@pytest.mark.parametrize(
    "name", ["", "../up", "a/b", "1st", "a b", 'a"', "a\n", "é", "a-", "x" * 41]
)
def test_a_name_cannot_choose_a_path_or_write_code(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="can't name a plugin"):
        new_plugin(name)
    assert not list(tmp_path.iterdir())


def test_nothing_is_overwritten_and_no_name_is_repeated(tmp_path):
    (tmp_path / "README.md").write_text("mine")
    with pytest.raises(InputError, match="already exists"):
        new_plugin("fresh", out=tmp_path)
    with pytest.raises(InputError, match="taken by irisfuse"):
        new_plugin("masek", out=tmp_path / "other")
    with pytest.raises(InputError, match="Did you mean 'encoder'"):
        new_plugin("fresh", "encoders", tmp_path / "other")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


def test_the_example_encoder_takes_fifteen_lines_and_keeps_its_contract():
    assert len((EXAMPLE / "irisfuse_ordinal.py").read_text().splitlines()) <= 15
    assert check_plugin(entry_point(EXAMPLE)[0])


def test_the_example_of_a_network_runs_a_gallery_without_its_file(eyes, tmp_path, linear_onnx):
    folder, file = EXAMPLE.with_name("onnx-encoder"), tmp_path / "network.onnx"
    assert len((folder / "irisfuse_onnx.py").read_text().splitlines()) <= 28
    slopes = np.eye(8 * 64) - np.roll(np.eye(8 * 64), 1, axis=1)
    file.write_bytes(linear_onnx(slopes, (1, 1, 8, 64)))
    assert check_plugin(irisfuse.register(entry_point(folder)[0]), parameters={"path": str(file)})
    recipe = irisfuse.Recipe(encoders=[{"name": "onnx", "path": str(file)}], max_shift=24)
    irisfuse.Gallery.create(tmp_path / "g.db", irisfuse.open_model(recipe), fmr=1e-3)
    file.unlink()
    gallery = irisfuse.Gallery(tmp_path / "g.db")
    gallery.enroll("ann", eyes / "001/left/1.png")
    assert gallery.verify("ann", eyes / "001/left/2.png")
    assert not gallery.verify("ann", eyes / "002/left/2.png")
    registry.cache_clear()
