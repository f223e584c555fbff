import json
import os
import subprocess
import sys

import pytest
from PIL import Image

from irisfuse import Scene, render_eye
from irisfuse.cli.output import shown_score


@pytest.fixture
def both(eyes):
    def options(person, sample):
        left, right = (eyes / f"{person:03d}/{unit}/{sample}.png" for unit in ("left", "right"))
        return ["--left", left, "--right", right]

    return options


@pytest.fixture(autouse=True)
def enrolled(run, both, tmp_path, monkeypatch):
    monkeypatch.setenv("IRISFUSE_GALLERY", str(tmp_path / "staff.db"))
    assert run("enroll", "007", *both(1, 1)).stdout == "Enrolled 007: 1 left and 1 right samples.\n"


@pytest.mark.parametrize(("person", "code"), [(1, 0), (2, 1)])
def test_only_a_match_exits_zero(run, both, person, code):
    verified = run("verify", "007", *both(person, 2), "--json")
    answer = json.loads(verified.stdout)
    assert verified.exit_code == code and answer["match"] is (code == 0)
    assert answer["threshold"] == 6 and list(answer["units"]) == ["left", "right"]
    identified = run("identify", *both(person, 2), "--json")
    (candidate,) = json.loads(identified.stdout)["candidates"]
    assert identified.exit_code == code and json.loads(identified.stdout)["match"] is (code == 0)
    assert (candidate["subject"], candidate["score"]) == ("007", answer["score"])
    assert candidate["match"] is (code == 0)
    for command in (["verify", "007"], ["identify"]):
        assert run(*command, *both(person, 2)).stdout.startswith("No match" if code else "Match")


@pytest.mark.parametrize("command", [["enroll", "bob"], ["verify", "007"], ["identify"]])
def test_bad_images_get_one_line_and_their_code(run, tmp_path, command):
    Image.new("L", (320, 240), 128).save(tmp_path / "blank.png")
    for name, code in [("blank.png", 3), ("missing.png", 2)]:
        result = run(*command, "--left", tmp_path / name)
        assert (result.exit_code, result.stdout) == (code, "")
        assert name in result.stderr and result.stderr.count("\n") == 1
    assert run(*command).exit_code == 2


def test_an_unknown_subject_or_gallery_is_an_error(run, both, tmp_path):
    assert run("verify", "7", *both(1, 2)).exit_code == 2
    assert run("verify", "007", *both(1, 2), "--gallery", tmp_path / "typo.db").exit_code == 2
    assert not (tmp_path / "typo.db").exists()


def test_adding_and_overriding_are_said(run, both):
    assert "to the existing subject 007" in run("enroll", "007", *both(1, 2)).stdout
    refused = run("enroll", "bob", *both(1, 3))
    assert refused.exit_code == 2 and "'007'" in refused.stderr
    forced = run("enroll", "bob", *both(1, 3), "--force", "--json")
    assert json.loads(forced.stdout)["created"] and "Stored although" in forced.stderr


def test_swapped_eyes_are_said(run, both):
    _, left, _, right = both(1, 2)
    result = run("verify", "007", "--left", right, "--right", left)
    assert result.exit_code == 1 and "swapped" in result.stderr


@pytest.mark.parametrize("subject", ["-h", "--help", "--json", "--version", "-hh", "--", "-g", "-"])
def test_an_id_that_looks_like_an_option_never_exits_zero(run, both, subject):
    for command in (["verify"], ["enroll"], ["gallery", "remove"]):
        rest = ["--yes"] if "remove" in command else both(1, 2)
        assert run(*command, subject, *rest).exit_code == 2
        assert run(*command, *rest, subject).exit_code == 2
        assert run(*command, "--help").exit_code == 0
    assert run("compare", subject, both(1, 2)[1]).exit_code == 2


def test_a_failure_prints_its_code_as_json(run, both, tmp_path):
    Image.fromarray(render_eye(900, Scene(radius=30)).image).save(tmp_path / "small.png")
    (tmp_path / "cut.db").write_bytes((tmp_path / "staff.db").read_bytes()[:50_000])
    for command, status, code in [
        (["verify", "bob", *both(1, 2)], 2, "unknown_subject"),
        (["enroll", "bob", *both(1, 2)], 2, "duplicate"),
        (["enroll", "007", *both(2, 2)], 2, "identity_conflict"),
        (["enroll", "bob", "--left", tmp_path / "small.png"], 3, "poor_image"),
        (["gallery", "list", "-g", tmp_path / "cut.db"], 2, "damaged"),
        (["gallery", "list", "-g", tmp_path / "typo.db"], 2, "no_gallery"),
        (["compare", "a.png", "b.png"], 2, "invalid_input"),
        (["verify"], 2, "usage"),
    ]:
        result = run(*command, "--json")
        answer = json.loads(result.stdout)
        assert (result.exit_code, answer["code"]) == (status, code)
        assert answer["error"] in result.stderr


def test_a_match_exits_zero_though_stdout_cannot_spell_the_id(run, both):
    run("gallery", "rename", "007", "李")
    command = [sys.executable, "-m", "irisfuse", "identify", *both(1, 2)]
    done = subprocess.run(
        command, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, capture_output=True
    )
    assert done.returncode == 0 and done.stdout.startswith(b"Match: \\u674e")


def test_a_new_gallery_is_announced_once(run, both, tmp_path):
    where = ["--gallery", tmp_path / "stafff.db"]
    assert f"new gallery at {where[1]}" in run("enroll", "bob", *both(2, 1), *where).stderr
    assert not run("enroll", "cy", *both(3, 1), *where).stderr


@pytest.mark.parametrize(("score", "threshold", "shown"), [(5.97, 6, "5.9"), (6.03, 6, "6.0")])
def test_a_score_that_misses_the_threshold_is_not_printed_as_reaching_it(score, threshold, shown):
    assert shown_score(score, threshold) == shown
