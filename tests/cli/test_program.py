import json
import os
import signal
import subprocess
import sys
import time

import pytest

import irisfuse

PROGRAM = [sys.executable, "-m", "irisfuse"]


def test_help_imports_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "irisfuse", "--help"],
        capture_output=True,
        text=True,
    )
    assert "verify" in done.stdout and "click" in done.stderr and "numpy" not in done.stderr


def test_the_version_and_a_mistyped_command(run):
    assert run("--version").stdout.startswith("irisfuse, version ")
    mistyped = run("enrol")
    assert mistyped.exit_code == 2 and "'enroll'" in mistyped.stderr


def test_the_shell_completes_commands(run):
    words = {"COMP_WORDS": "irisfuse ver", "COMP_CWORD": "1"}
    result = run(env=words | {"_IRISFUSE_COMPLETE": "bash_complete"}, prog_name="irisfuse")
    assert result.stdout.split() == ["plain,verify"]


def test_a_crash_is_never_taken_for_no_match(run, monkeypatch):
    monkeypatch.setattr(irisfuse, "compare", lambda *_, **__: sys.exit(1))
    assert run("compare", "a", "b").exit_code == 2


def test_a_closed_pipe_is_quiet():
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([*PROGRAM, "plugins", "list"], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_is_quiet_and_leaves_no_half_written_file(ending, eyes, tmp_path):
    process = subprocess.Popen(
        [*PROGRAM, "score", eyes, "--out", tmp_path / "scores.csv"],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while not any(tmp_path.iterdir()) and process.poll() is None:
        time.sleep(0.01)
    time.sleep(0.1)
    process.send_signal(ending)
    assert process.communicate()[1].endswith(b"Interrupted.\n") and process.returncode == 130
    assert not any(tmp_path.iterdir())


def test_the_demo_verifies_the_owner_refuses_a_stranger_and_writes_a_report(run, tmp_path):
    done = json.loads(run("demo", "--out", tmp_path, "--json").stdout)
    assert done["genuine"]["match"] and not done["impostor"]["match"]
    assert done["identified"]["subject"] == done["enrolled"][-1]
    results = json.loads((tmp_path / "study/results.json").read_text())["results"]
    assert [row["name"] for row in results] == [
        "left",
        "right",
        "sum",
        "plr",
        "svm",
        "rvm",
        "rvm-joint",
    ]
    assert max(row["eer"] for row in results) < 0.05


def test_the_demo_overwrites_nothing_but_its_own(run, tmp_path):
    (tmp_path / "demo.db").write_text("mine")
    assert run("demo", "--out", tmp_path).exit_code == 2
    assert (tmp_path / "demo.db").read_text() == "mine"


def test_a_second_demo_keeps_the_gallery_of_the_first(tmp_path, monkeypatch):
    (tmp_path / ".irisfuse-demo").touch()
    kept = irisfuse.Gallery.create(tmp_path / "demo.db").path
    before = kept.read_bytes()
    monkeypatch.setattr("irisfuse.demo.run_study", lambda *_, **__: None)
    assert irisfuse.run_demo(tmp_path).gallery.name == "demo-2.db" and kept.read_bytes() == before


def test_a_comparison_leaves_nothing_of_onnxruntimes_telemetry(eyes, tmp_path):
    kept = {k: v for k, v in os.environ.items() if k in ("PATH", "NUMBA_CACHE_DIR")}
    command = [*PROGRAM, "compare", eyes / "001/left/1.png", eyes / "001/left/2.png"]
    subprocess.check_output(command, env=kept | {"HOME": str(tmp_path)})
    assert not list(tmp_path.rglob("*onnxruntime*"))


def test_an_image_without_its_side_gets_a_hint(run):
    assert "Put --left or --right" in run("verify", "ann", "a.png", "--gallery", "g.db").stderr
