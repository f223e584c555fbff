import csv
import json
import shutil
import stat
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import irisfuse
from irisfuse import Dataset, InputError, Pipeline, Protocol, Recipe, run_study
from irisfuse.study.comparing import captures
from irisfuse.study.comparing.captures import Captures
from irisfuse.study.experiments.experiment import Experiment

FUSED = Protocol.parse(
    {
        "splits": 1,
        "train_share": 0.5,
        "grid": {
            "encoders": [["masek", "ko"]],
            "template_fusers": ["selective-bits"],
            "score_fusers": ["plr"],
        },
    },
    "test",
)


@pytest.fixture(scope="module")
def data(eyes):
    return irisfuse.open_dataset(eyes).where(lambda photo: int(photo.subject) <= 10)


def test_the_selective_bits_protocol_gives_the_papers_columns_twice(run, data, tmp_path):
    lines = [f"{photo.file},{photo.subject},{photo.unit}\n" for photo in data.photos]
    (tmp_path / "m.csv").write_text("path,subject,unit\n" + "".join(lines))
    result = run("study", tmp_path / "m.csv", "--protocol", "selective-bits", "--out", tmp_path)
    assert result.exit_code == 0, result.stderr
    rows = json.loads((tmp_path / "results.json").read_text())["results"]
    bits = [10240, 2400, 10240, 12640, 12640, 20480, 6336, 6336, 10240, 10240]
    assert [row["bits"] for row in rows] == bits * 2
    assert max(row["eer"] for row in rows[10:]) < 0.05
    page = (tmp_path / "report.html").read_text()
    assert "lowest genuine" in page and "data:image/jpeg" in page


def test_changing_test_subjects_images_changes_nothing_that_is_fitted(
    data, eyes, assert_same_fit, monkeypatch
):
    rankings, scorers = [], Experiment.scorers

    def noted(*given):
        fitted = scorers(*given)
        rankings.append([m.pipeline.template_fusers[m.unit].state for m in fitted])
        return fitted

    monkeypatch.setattr(Experiment, "scorers", noted)
    before = run_study(data, FUSED)

    def swapped(photo):
        other = eyes / f"{int(photo.subject) + 10:03d}" / photo.unit / photo.file.name
        trains = photo.subject in before.setup["training_subjects"][0]
        return photo if trains else replace(photo, file=other)

    assert_same_fit(before, run_study(Dataset("", tuple(map(swapped, data.photos))), FUSED))
    np.testing.assert_equal(*rankings)


def test_results_are_the_same_for_any_number_of_workers(data):
    one, three = (run_study(data, FUSED, workers=workers) for workers in (1, 3))
    assert one.results == three.results


def test_pairs_can_be_limited_to_different_sessions(data):
    plain = Protocol(splits=1, train_share=0)
    with pytest.raises(InputError, match="session is unknown"):
        run_study(data, plain, different_sessions=True)
    photos = (replace(photo, session=str(photo.file.stem == "3")) for photo in data.photos)
    (result,) = run_study(Dataset("", tuple(photos)), plain, different_sessions=True).results
    assert (result.genuine, result.impostor) == (10 * 2, 20 * 10 - 10 * 2)


def test_the_cache_is_private_and_goes_by_content(data, tmp_path, monkeypatch):
    photos = [replace(p, file=Path(shutil.copy(p.file, tmp_path))) for p in data.photos[:3]]
    pipeline, cache, done = Pipeline.of(Recipe()), tmp_path / "cache", []
    capture = captures._capture
    monkeypatch.setattr(captures, "_capture", lambda p, f: done.append(f[0].name) or capture(p, f))
    first = Captures.of(pipeline, photos, 1, cache_folder=cache)
    shutil.copy(data.photos[5].file, photos[1].file)
    second = Captures.of(pipeline, photos, 1, cache_folder=cache)
    assert done == ["1.png", "2.png", "3.png", "2.png"]
    np.testing.assert_equal(vars(first.textures[photos[0]]), vars(second.textures[photos[0]]))
    modes = {stat.S_IMODE(path.stat().st_mode) for path in (cache, *cache.rglob("*.npz"))}
    assert modes == {0o700, 0o600}


PLUGIN = """
import irisfuse
class Blind(irisfuse.Segmenter):
    name = "blind"
    def segment(self, image):
        raise irisfuse.NoIrisError("{}")
"""


def test_an_edited_plugin_is_never_served_stale(eyes, tmp_path, install, monkeypatch):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    (tmp_path / "s.toml").write_text('[[grid]]\nsegmenters = ["blind"]\n')
    command = [
        "-m",
        "irisfuse",
        "study",
        eyes,
        "--protocol",
        tmp_path / "s.toml",
        "--out",
        tmp_path,
    ]
    for reason in ("first reason", "second reason"):
        install("blind", "Blind", PLUGIN.format(reason))
        assert (
            reason
            in subprocess.run([sys.executable, *command], capture_output=True).stderr.decode()
        )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("split = 2", "Did you mean 'splits'"),
        ('[[grid]]\nencoders = ["gabour"]', "Did you mean 'gabor'"),
        ("splits = ", "line 1"),
    ],
)
def test_a_mistake_in_a_study_file_is_named_before_any_work(run, eyes, tmp_path, text, message):
    (tmp_path / "s.toml").write_text(f"\ufeff{text}\r\n")
    result = run("study", eyes, "--protocol", tmp_path / "s.toml", "--out", tmp_path / "out")
    assert result.exit_code == 2 and message in result.stderr and not (tmp_path / "out").exists()


@pytest.mark.parametrize("file", sorted(Path(__file__).parents[2].glob("examples/studies/*.toml")))
def test_an_example_study_runs(data, file):
    assert min(result.eer for result in run_study(data, file).results) < 0.05


def test_a_manifests_split_is_followed_and_other_columns_are_named(data, tmp_path):
    rows = [
        f"{p.file},{p.subject},left,{'Train' if int(p.subject) in (2, 5) else 'test'},x\n"
        for p in data.photos
        if p.unit == "left" and int(p.subject) <= 5
    ]
    manifest, header = tmp_path / "m.csv", "path,subject,unit,split,sensor\n"
    manifest.write_text(header + "".join(rows))
    study = run_study(manifest, Protocol())
    assert study.setup["training_subjects"] == [["002", "005"]]
    assert study.results[0].genuine == 9 and "`study --by`: sensor." in study.setup["reading"]
    for other, message in ((",train", "'001' has images for both"), (",7", "not train or test")):
        manifest.write_text(header + "".join(rows).replace(",test", other, 1))
        with pytest.raises(InputError, match=message):
            run_study(manifest, Protocol())


def test_one_set_trains_and_the_others_errors_are_given_by_a_column_and_a_measure(data, tmp_path):
    left = data.where(lambda photo: photo.unit == "left")
    training = left.where(lambda photo: int(photo.subject) > 4)
    photos = [
        replace(photo, columns=(("sensor", "=new" if photo.file.stem == "3" else "old"),))
        for photo in left.photos
        if int(photo.subject) <= 4
    ]
    photos[2] = replace(photos[2], file=tmp_path / "lost.png")
    test, plan = (
        Dataset("test", tuple(photos)),
        {"train": training, "images": False, "cache": False},
    )
    (result,) = run_study(test, Protocol(by=["dilation"]), tmp_path, by=["Sensor"], **plan).results
    found = {
        tuple(g["classes"]): (
            g["genuine"],
            g["impostor"],
            g["at_training_threshold"]["0.01"]["fnmr"],
        )
        for g in result.by["sensor"]
    }
    assert found == {
        ("=new", "=new"): (0, 6, None),
        ("=new", "old"): (8, 24, 0.25),
        ("old", "old"): (4, 24, 0),
    }
    assert sum(g["genuine"] for g in result.by["dilation"] if "failed" in g["classes"]) == 2
    curve = result.reject_curves["visible"]
    assert (curve["rejected"][:2], curve["fnmr"][:2]) == ([0, 2 / 12], [2 / 12, 0])
    rows = {
        row["path"]: row
        for row in csv.DictReader((tmp_path / "image-measures.csv").read_text().splitlines())
    }
    assert len(rows) == 30 and rows[photos[2].path]["failure"]
    assert 0.1 < float(rows[photos[0].path]["dilation"]) < 0.8
    with pytest.raises(InputError, match="Did you mean 'sensor'"):
        run_study(test, Protocol(), by=["senser"])
    with pytest.raises(InputError, match="in both the training set and the test set"):
        run_study(left, Protocol(), train=training)
