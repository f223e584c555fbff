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
