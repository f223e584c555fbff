import json
from dataclasses import replace

import pytest

from irisfuse import GalleryError, ModelError, Recipe, open_model
from irisfuse.core.pipeline import Pipeline
from irisfuse.gallery import Gallery
from irisfuse.plugins.encoders.masek import MasekEncoder


def test_a_gallery_keeps_its_own_model_of_several_parts(tmp_path, pair):
    recipe = Recipe().changed(encoders=[{"name": "masek", "wavelength": w} for w in (20, 36)])
    path = tmp_path / "own.db"
    Gallery.create(path, replace(open_model(), pipeline=Pipeline.of(recipe)))
    gallery = Gallery(path)
    for person in (1, 2, 3):
        gallery.enroll(str(person), *pair(person))
    assert gallery.model.pipeline.parts == ["masek", "masek-2"]
    best = gallery.identify(*pair(2, 2), top=1).candidates[0]
    assert best.match and best.score == gallery.verify("2", *pair(2, 2)).score
    with pytest.raises(GalleryError, match="already"):
        Gallery.create(path)


def test_a_rate_beyond_the_model_is_neither_taken_nor_promised(run, tmp_path):
    model = open_model()
    tails = {
        units: tail.model_copy(update={"slope": 0.0}) for units, tail in model.calibration.items()
    }
    saturating = replace(model, calibration=tails)
    with pytest.raises(ModelError, match="can't support"):
        Gallery.create(tmp_path / "new.db", saturating, fmr=1e-30)
    assert not list(tmp_path.iterdir())
    gallery = Gallery.create(tmp_path / "new.db", saturating, fmr=1e-3)
    with pytest.raises(ModelError, match="can't support"):
        gallery.set(fmr=1e-30)
    listed = run("gallery", "duplicates", "--gallery", gallery.path, "--json")
    assert json.loads(listed.stdout)["false_alarm_rate"] is None


def test_duplicates_are_listed_though_the_model_cannot_be_loaded(run, tmp_path, monkeypatch):
    command = ["gallery", "duplicates", "--gallery", Gallery.create(tmp_path / "g.db").path]
    assert json.loads(run(*command, "--json").stdout)["false_alarm_rate"] == 1e-3
    monkeypatch.setattr(MasekEncoder, "version", 99)
    assert json.loads(run(*command, "--json").stdout) == {"pairs": [], "false_alarm_rate": None}
    assert "'masek'" in run(*command).stdout


def test_a_model_of_left_eyes_refuses_right_ones(tmp_path, pair):
    model = open_model()
    left_only = replace(model, calibration={("left",): model.calibration["left",]})
    gallery = Gallery.create(tmp_path / "left.db", left_only)
    with pytest.raises(ModelError, match="right eyes"):
        gallery.enroll("ann", *pair(1))
    gallery.enroll("ann", pair(1)[0])
    assert gallery.verify("ann", pair(1, 2)[0]) and gallery.identify(*pair(1, 2))
