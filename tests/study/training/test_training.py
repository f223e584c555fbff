import pytest
from PIL import Image

import irisfuse
from irisfuse import InputError, ModelError, Recipe


@pytest.mark.parametrize("fuser", ["logistic", "rvm"])
def test_a_trained_model_runs_a_gallery(run, eyes, tmp_path, fuser):
    (tmp_path / "r.toml").write_text(
        f'encoders = ["masek", "ma"]\ntemplate_fuser = "selective-bits"\nscore_fuser = "{fuser}"\n'
    )
    folder = tmp_path / "training"
    irisfuse.render_dataset(folder, subjects=30, samples=3, difficulty=0.2, size=(200, 150))
    made = run("train", folder, "--recipe", tmp_path / "r.toml", "--out", tmp_path / "m.model")
    assert made.exit_code == 0, made.stderr
    gallery = ["--gallery", tmp_path / "g.db"]
    assert run("gallery", "init", "--model", tmp_path / "m.model", *gallery).exit_code == 0

    def eyes_of(person, sample):
        return [f"--{unit}={eyes / person / unit / f'{sample}.png'}" for unit in ("left", "right")]

    assert run("enroll", "ann", *eyes_of("001", 1), *gallery).exit_code == 0
    for command in (["verify", "ann"], ["identify"], ["identify", "--staged"]):
        assert [run(*command, *eyes_of(p, 2), *gallery).exit_code for p in ("001", "002")] == [0, 1]


def test_training_says_how_many_genuine_pairs_the_model_refuses(run, tmp_path):
    data = irisfuse.render_dataset(tmp_path / "eyes", 24, 2, difficulty=0.3, size=(200, 150))
    Image.new("L", (200, 150), 128).save(tmp_path / "eyes/001/left/2.png")
    (tmp_path / "r.toml").write_text("encoders = ['ko']\nmax_shift = 0")
    made = run("train", tmp_path / "eyes", "--recipe", tmp_path / "r.toml", "--out", tmp_path / "m")
    model = irisfuse.open_model(tmp_path / "m")
    left = [photo.file for photo in data.photos if photo.unit == "left"]
    usable = zip(left[2::2], left[3::2], strict=True)
    refused = [True, *(not model.compare(*pair) for pair in usable)]
    assert f"{sum(refused) / len(refused):.1%} left," in made.stdout
    assert "The model refuses up to" in made.stderr


def test_too_few_subjects_and_an_unfitted_recipe_are_refused(eyes):
    few = irisfuse.open_dataset(eyes).where(lambda photo: int(photo.subject) < 9)
    with pytest.raises(InputError, match="calibration needs 10 subjects"):
        irisfuse.train(few)
    with pytest.raises(ModelError, match="irisfuse train"):
        irisfuse.open_model(Recipe(score_fuser="rvm"))
