import json

import cv2
import numpy as np
import pytest
from PIL import Image

import irisfuse


def test_compare_exits_0_only_for_a_match(run, eyes):
    same = run("compare", eyes / "001/left/1.png", eyes / "001/left/2.png", "--json")
    answer = json.loads(same.stdout)
    assert same.exit_code == 0 and answer["match"] and answer["score"] > 6
    assert answer["distance"] < 0.3 and abs(answer["rotation_degrees"]) < 25
    other = run("compare", eyes / "001/left/1.png", eyes / "002/left/1.png")
    assert other.exit_code == 1 and other.stdout.startswith("No match")


@pytest.mark.parametrize(
    ("content", "cause"), [(None, "No such file"), (b"hello", "not an image"), (5000, "truncated")]
)
def test_an_unreadable_file_gets_one_line_and_exit_2(run, eyes, tmp_path, content, cause):
    good, bad = eyes / "001/left/1.png", tmp_path / "bad.png"
    if content:
        bad.write_bytes(good.read_bytes()[:content] if isinstance(content, int) else content)
    result = run("compare", good, bad)
    (line,) = result.stderr.splitlines()
    assert result.exit_code == 2 and str(bad) in line and cause in line and not result.stdout


def test_a_blank_image_gets_exit_3(run, tmp_path):
    Image.fromarray(np.zeros((240, 320), np.uint8)).save(tmp_path / "blank.png")
    result = run("compare", tmp_path / "blank.png", tmp_path / "blank.png")
    assert result.exit_code == 3 and "blank.png: no iris" in result.stderr


def test_inspect_goes_on_past_a_bad_file_and_overwrites_no_picture(run, eyes, tmp_path):
    images = [eyes / "001/left/1.png", tmp_path / "missing.png", eyes / "002/left/1.png"]
    result = run("inspect", *images, "--out", tmp_path / "out", "--json")
    first, missing, last = json.loads(result.stdout)["images"]
    assert result.exit_code == 2 and "error" in missing
    assert first["pupil"]["radius"] < first["limbus"]["radius"] and last["quality"]["visible"] > 0.6
    assert len(list((tmp_path / "out").iterdir())) == 2 * 5


def test_inspect_says_what_enrolment_would(run, eyes, tmp_path):
    near, far = eyes / "001/left/1.png", tmp_path / "far.png"
    scale = 30 / irisfuse.inspect(near).quality.radius
    cv2.imwrite(far, cv2.resize(cv2.imread(near, 0), None, fx=scale, fy=scale, interpolation=3))
    good, small = json.loads(run("inspect", near, far, "--json").stdout)["images"]
    assert good["enrolment_refusal"] is None and good["quality"]["sharpness"] > 0.35
    assert "pixels wide" in small["enrolment_refusal"]
    refusal = run("enroll", "ann", "--left", far, "--gallery", tmp_path / "g.db")
    assert small["enrolment_refusal"] in refusal.stderr
    found = irisfuse.inspect(far)
    assert found.enrolment_refusal == small["enrolment_refusal"]
    assert found.measures == small["quality"]


def test_pictures_of_images_that_share_a_name_show_their_folders(run, eyes, tmp_path):
    images = [eyes / path for path in ("001/left/1.png", "002/left/1.png", "002/left/2.png")]
    run("inspect", *images, "--out", tmp_path)
    names = sorted(file.name.removesuffix("-mask.png") for file in tmp_path.glob("*-mask.png"))
    assert names == ["001-left-1", "002-left-1", "2"]


def test_a_recipe_that_learns_nothing_serves_as_a_model(run, eyes, tmp_path):
    (tmp_path / "r.toml").write_text('segmenter = "hough"\nencoders = ["gabor"]\n')
    codes = [
        run(
            "compare", eyes / "001/left/1.png", eyes / path, "--model", tmp_path / "r.toml"
        ).exit_code
        for path in ("001/left/2.png", "002/left/2.png")
    ]
    assert codes == [0, 1]
