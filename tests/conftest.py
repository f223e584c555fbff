import os
from pathlib import Path

import pytest
from click.testing import CliRunner

from irisfuse.cli import cli
from irisfuse.datasets.rendered import render_dataset


@pytest.fixture(scope="session")
def eyes(tmp_path_factory):
    """A folder of 24 rendered subjects: 001/left/1.png to 024/right/3.png. Read only."""
    folder = tmp_path_factory.mktemp("eyes")
    render_dataset(folder, subjects=24, samples=3, difficulty=0.2)
    return folder


@pytest.fixture
def run():
    """Runs the command line in this process."""
    return lambda *arguments, **options: CliRunner().invoke(cli, [*map(str, arguments)], **options)


@pytest.fixture
def real_images():
    """The named data set under $IRISFUSE_DATA; the test is skipped without it."""

    def find(name):
        root = os.environ.get("IRISFUSE_DATA")
        if not root or not Path(root, name).is_dir():
            pytest.skip(f"{name} is not under $IRISFUSE_DATA")
        return Path(root, name)

    return find


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Puts a plugin of one module where child processes find it, as a distribution of its own."""
    site = tmp_path / "site"
    monkeypatch.setenv("PYTHONPATH", str(site))

    def installed(name, component, source):
        about = site / f"{name}-1.0.dist-info"
        about.mkdir(parents=True, exist_ok=True)
        (about / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        (about / "entry_points.txt").write_text(f"[irisfuse]\n{name} = {name}:{component}\n")
        (site / f"{name}.py").write_text(source)

    return installed
