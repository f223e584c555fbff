import os
from pathlib import Path

import numpy as np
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


@pytest.fixture(scope="session")
def linear_onnx():
    """Makes the ONNX file of a network that flattens its input and multiplies it by `weights`.

    With `location`, the file says that the weights lie there. `key` is how it spells that word.
    """

    def number(value):
        return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + number(value >> 7)

    def message(*fields):
        return b"".join(
            number(tag << 3) + number(value)
            if isinstance(value, int)
            else number(tag << 3 | 2) + number(len(value)) + value
            for tag, value in fields
        )

    def tensor(name, shape):
        sizes = message(*((1, message((1, size))) for size in shape))
        return message((1, name), (2, message((1, message((1, 1), (2, sizes))))))

    def made(weights, shape, location=None, key=b"\x0a\x08location"):
        data = [(9, np.asarray(weights, "<f4").tobytes())]
        if location:
            data = [(13, key + message((2, location.encode()))), (14, 1)]
        graph = message(
            (1, message((1, b"x"), (2, b"flat"), (4, b"Flatten"))),
            (1, message((1, b"flat"), (1, b"w"), (2, b"y"), (4, b"MatMul"))),
            (2, b"linear"),
            (5, message(*((1, size) for size in weights.shape), (2, 1), (8, b"w"), *data)),
            (11, tensor(b"x", shape)),
            (12, tensor(b"y", (shape[0], weights.shape[1]))),
        )
        return message((1, 8), (7, graph), (8, message((2, 13))))

    return made
