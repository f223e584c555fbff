import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from irisfuse import open_model, save_model
from irisfuse.cli.gallery import gallery
from irisfuse.gallery import Gallery


@pytest.fixture
def ask(run):
    def answer(*arguments):
        result = run("gallery", *arguments, "--json")
        assert result.exit_code == 0, result.stderr
        return json.loads(result.stdout)

    return answer


@pytest.fixture
def imported(run, eyes, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("IRISFUSE_GALLERY", "staff.db")
    for subject, unit, image in [
        ("007", "left", "001/left/1.png"),
        ("007", "right", "001/right/1.png"),
        ("twin", "left", "001/left/2.png"),
    ]:
        Path("in", subject, unit).mkdir(parents=True)
        shutil.copy(eyes / image, Path("in", subject, unit))
    Path("in/007/left/bad.png").touch()
    return run("gallery", "import", "in")


def test_import_reports_skips_and_duplicates_and_resumes(imported, ask, run):
    assert imported.exit_code == 0
    assert "Skipped 007/left/bad.png: not an image" in imported.stdout
    assert "007 (left eye) matches twin (left)" in imported.stdout
    assert ask("import", "in")["already_enrolled"] == 3
    assert [row["subject"] for row in ask("list")["subjects"]] == ["007", "twin"]
    assert [pair["subjects"] for pair in ask("duplicates")["pairs"]] == [["007", "twin"]]
    Path("list.csv").write_text("path,subject,unit\nmissing.png,bob,left\n")
    assert run("gallery", "import", "list.csv").exit_code == 2


def test_removal_needs_a_yes(imported, ask, run):
    refused = run("gallery", "remove", "007")
    assert refused.exit_code == 2 and "--yes" in refused.stderr
    sample = ask("show", "007")["samples"][0]["sample"]
    assert ask("remove", "007", "--sample", sample, "--yes")["remaining"] == 1
    assert ask("remove", "007", "--unit", "right", "--yes")["remaining"] == 0
    assert "(removed, number 1)" in run("gallery", "log").stdout


def test_upkeep(imported, ask, run):
    ask("rename", "twin", "\u202eevil")
    assert "\u202e" not in run("gallery", "list").stdout
    assert "other eye is enrolled: 1" in run("gallery", "set", "--policy", "both").stderr
    assert ask("set", "--fmr", "1e-4") == ask("show") and ask("show")["policy"] == "both"
    assert run("gallery", "set", "--fmr", "5").exit_code == run("gallery", "set").exit_code == 2
    assert [e["event"] for e in ask("log", "--last", 3)["entries"]] == ["rename", "set", "set"]
    assert ask("log", "--prune", 1) == {"pruned": 0}
    assert ask("log", "--prune", 0) == {"pruned": 8}
    ask("backup", "copy.db")
    assert ask("check", "--gallery", "copy.db")["samples"] == 3
    for command in (["show"], ["show", "007"], ["duplicates"], ["check"], ["backup", "other.db"]):
        result = run("gallery", *command)
        assert result.exit_code == 0 and result.stdout


def test_check_exits_two_on_damage(imported, run):
    file = Path("staff.db")
    file.write_bytes(file.read_bytes().replace(b"twin", b"twit"))
    result = run("gallery", "check")
    assert result.exit_code == 2 and "has changed" in result.stdout


def test_init_embeds_the_model_and_never_overwrites(ask, run, tmp_path):
    model = open_model()
    left_only = replace(model, calibration={("left",): model.calibration["left",]})
    save_model(left_only, tmp_path / "own.model")
    where = ["--gallery", tmp_path / "new.db"]
    assert ask("init", "--model", tmp_path / "own.model", "--fmr", 1e-5, *where)["fmr"] == 1e-5
    assert list(Gallery(tmp_path / "new.db").model.calibration) == [("left",)]
    assert run("gallery", "init", *where).exit_code == 2


@pytest.mark.parametrize("command", gallery.commands)
def test_the_guide_covers_every_command(command):
    assert f"gallery {command}" in (Path(__file__).parents[2] / "docs/operators.md").read_text()
