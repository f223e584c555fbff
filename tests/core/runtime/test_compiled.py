import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import irisfuse.core

SCRIPT = """
from irisfuse.core.runtime.compiled import compiled
from piece import step

@compiled("int64")
def stepped(x):
    return step(x)

print(stepped(1))
"""
PIECE = """
from irisfuse.core.runtime.compiled import inlined

@inlined
def step(x):
    return x + {}
"""


def run(folder, step=1, **variables):
    for name, text in (("script.py", SCRIPT), ("piece.py", PIECE.format(step))):
        (folder / name).write_text(text)
        os.utime(folder / name, (0, 0))
    command = [sys.executable, "-B", folder / "script.py"]
    variables = {"NUMBA_CACHE_DIR": str(folder / "kept")} | variables
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert done.stdout == f"{1 + step}\n", done.stderr
    return done.stderr


def test_code_is_compiled_once_and_again_when_a_piece_of_it_changes(tmp_path):
    assert "Compiling" in run(tmp_path)
    assert run(tmp_path) == ""
    assert "Compiling" in run(tmp_path, step=2)


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_an_emptied_cache_file_is_replaced(tmp_path, suffix):
    run(tmp_path)
    (file,) = tmp_path.glob(f"kept/*/*.{suffix}")
    file.write_bytes(b"")
    assert "Compiling" in run(tmp_path)
    assert run(tmp_path) == ""


def test_it_works_with_nowhere_to_keep_the_result(tmp_path):
    blocked = tmp_path / "__pycache__"
    blocked.touch()
    homes = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(blocked))
    assert "set NUMBA_CACHE_DIR" in run(tmp_path, **homes)


def test_comparing_two_images_loads_no_numba(eyes):
    script = "import sys, irisfuse; assert irisfuse.compare(*sys.argv[1:]); print(*sys.modules)"
    command = [sys.executable, "-c", script, eyes / "001/left/1.png", eyes / "001/left/2.png"]
    assert "numba" not in subprocess.check_output(command, text=True).split()


def test_only_numbas_public_modules_are_used():
    sources = [path.read_text() for path in Path(irisfuse.core.__file__).parent.rglob("*.py")]
    used = set(re.findall(r"(?:from|import) (numba[\w.]*)", "".join(sources)))
    assert used == {"numba", "numba.extending"}
