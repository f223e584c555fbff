import os
import subprocess
import sys
from pathlib import Path

from irisfuse.core.runtime import compiled

SCRIPT = """
from numba import int64
from irisfuse.core.runtime.compiled import compiled
print(compiled(int64)(lambda x: x + 1)(1))
"""


def run(folder, **variables):
    (folder / "script.py").write_text(SCRIPT)
    os.utime(folder / "script.py", (0, 0))
    command = [sys.executable, folder / "script.py"]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert done.stdout == "2\n", done.stderr
    return done.stderr


def test_the_first_use_says_what_it_waits_for_and_the_second_is_silent(tmp_path):
    assert "Compiling" in run(tmp_path)
    assert run(tmp_path) == ""


def test_it_works_with_nowhere_to_keep_the_result(tmp_path):
    blocked = tmp_path / "__pycache__"
    blocked.touch()
    homes = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(blocked))
    assert "set NUMBA_CACHE_DIR" in run(tmp_path, **homes)


def test_the_first_use_compiles_every_function(tmp_path):
    core = Path(compiled.__file__).parents[1]
    sources = [path for path in core.rglob("*.py") if "\n@compiled(" in path.read_text()]
    modules = sorted(".".join(path.relative_to(core).with_suffix("").parts) for path in sources)
    assert modules == list(compiled.MODULES)
    run(tmp_path, NUMBA_CACHE_DIR=str(tmp_path / "kept"))
    kept = {path.name.split(".")[0] for path in tmp_path.glob("kept/*/*.nbc")}
    assert kept == {*(module.split(".")[-1] for module in modules), "script"}
