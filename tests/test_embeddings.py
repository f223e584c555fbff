"""Float vectors and matchers from a script, in every place where bits work."""

import csv
from dataclasses import replace
from itertools import product

import cv2
import numpy as np
import pytest
from PIL import Image

import irisfuse
from irisfuse import Encoder, Gallery, InputError, Matcher, Pipeline, PluginError, Recipe
from irisfuse.core.extension.registry import registry
from irisfuse.core.matching.bank import Bank
from irisfuse.core.model_file import model_from_bytes, model_to_bytes


class Slopes(Encoder):
    name = "slopes"
    angular_step = 8

    def encode(self, texture):
        cells = irisfuse.block_mean(texture.pixels[:48], 4, 8)
        return cells - np.roll(cells, 1, axis=1)


class Spectrum(Encoder):
    name = "spectrum"
    rotation_invariant = True

    def encode(self, texture):
        waves = np.fft.rfft(irisfuse.block_mean(texture.pixels[:48], 4, 1))[:, 8:48]
        return np.real(waves[1:] * waves[:-1].conj() / np.abs(waves[1:] * waves[:-1]))


class Shipped(Slopes):
    name = "shipped"

    def shipped_state(self):
        return {"gain": np.array(2.0)}

    def fit(self, textures, eyes):
        return {"gain": self.state["gain"] + 1}

    def encode(self, texture):
        return super().encode(texture) * self.state["gain"]


class Whitened(Matcher):
    name = "whitened"
    scale: float = 1000

    def fit(self, codes, eyes):
        return {"spread": codes.std(axis=0)}

    def prepare(self, vectors):
        white = vectors / self.state["spread"]
        return white / np.linalg.norm(white, axis=1, keepdims=True)

    def compare(self, probes, references):
        return self.scale * (probes @ references.T - 1)


class Agreeing(Matcher):
    name = "agreeing"
    takes = "bits"

    def compare(self, probes, references):
        own, theirs = (np.float32(2 * code.bits - 1) * code.mask for code in (probes, references))
        return own @ theirs.T


OWN = {"name": "slopes", "matcher": "whitened"}
RECIPES = {"alone": [OWN], "fused": ["masek", OWN], "cosine": ["slopes"]}


@pytest.fixture(scope="module", autouse=True)
def registered():
    for component in (Slopes, Spectrum, Shipped, Whitened, Agreeing):
        irisfuse.register(component)
    yield
    registry.cache_clear()


@pytest.fixture(scope="module")
def crowd(tmp_path_factory):
    """Enough subjects to fit on some and calibrate on the others. They are not those of `eyes`."""
    folder = tmp_path_factory.mktemp("crowd")
    for subject, unit, sample in product(range(100, 140), ("left", "right"), (1, 2)):
        (home := folder / str(subject) / unit).mkdir(parents=True, exist_ok=True)
        eye = irisfuse.render_sample(subject, unit, sample, 0.2)
        Image.fromarray(eye.image).save(home / f"{sample}.png", compress_level=0)
    return folder


@pytest.fixture(scope="module", params=RECIPES)
def model(request, registered, crowd):
    trained = irisfuse.train(crowd, Recipe(encoders=RECIPES[request.param], max_shift=36))
    return model_from_bytes(model_to_bytes(trained.model), "a file")


def both(eyes, subject, sample):
    return [eyes / f"{subject:03d}/{unit}/{sample}.png" for unit in ("left", "right")]


def test_a_gallery_verifies_identifies_and_refuses_a_duplicate(model, eyes, tmp_path):
    gallery = Gallery.create(tmp_path / "g.db", model)
    for subject in range(1, 6):
        gallery.enroll(str(subject), *both(eyes, subject, 1))
    verified = gallery.verify("3", *both(eyes, 3, 2))
    assert verified and not gallery.verify("3", *both(eyes, 4, 2))
    for staged in (True, False):
        found = Gallery(gallery.path).identify(*both(eyes, 3, 2), staged=staged)
        assert found.subject == "3"
        assert found.candidates[0].score == pytest.approx(verified.score, rel=1e-4)
    assert not gallery.identify(*both(eyes, 9, 2))
    with pytest.raises(irisfuse.GalleryError, match="already enrolled"):
        gallery.enroll("again", *both(eyes, 3, 3))
    assert gallery.check()


def test_the_false_match_rate_holds_on_other_eyes(model, eyes, tmp_path):
    scored = irisfuse.score(eyes, tmp_path / "s.csv", unit="left", model=model, fmr=0.01)
    assert scored.false_matches <= 0.01 * scored.impostor
    assert scored.false_non_matches <= 0.05 * scored.genuine
    with (tmp_path / "s.csv").open() as file:
        best = max(csv.DictReader(file), key=lambda row: float(row["score"]))
    pair = (eyes / best[side] for side in ("reference", "probe"))
    assert model.compare(*pair).score == pytest.approx(float(best["score"]), rel=1e-3)


def test_blurred_strangers_score_no_higher_than_sharp_ones(model, eyes):
    def high_impostor_score(blur):
        images = [irisfuse.read_image(file) for file in sorted(eyes.glob("*/*/1.png"))]
        images = [cv2.GaussianBlur(image, (0, 0), blur) for image in images]
        probes = [pipeline.probe(pipeline.capture(image).texture, "left") for image in images]
        scores = Bank.of(probes, pipeline.scorers).compare(probes)["slopes"].score
        return np.quantile(scores[np.triu_indices(len(probes), 1)], 0.9)

    pipeline = model.pipeline
    assert high_impostor_score(2.5) < high_impostor_score(0.1) + 0.2
    pipeline = replace(pipeline, scalings={})
    assert high_impostor_score(2.5) > high_impostor_score(0.1) + 0.02 * abs(
        high_impostor_score(0.1)
    )


def test_the_scale_of_a_matchers_scores_changes_no_decision(crowd, eyes):
    def decision(scale):
        own = OWN | {"matcher": {"name": "whitened", "scale": scale}}
        model = irisfuse.train(crowd, Recipe(encoders=["masek", own], max_shift=24)).model
        return model.compare(eyes / "001/left/1.png", eyes / "001/left/2.png")

    small, large = decision(1e-4), decision(1e4)
    assert small.match and small.score == pytest.approx(large.score, rel=1e-3)


def test_a_study_compares_matchers_and_records_them(eyes):
    grid = {"encoders": ["slopes", OWN, ["masek", OWN]], "units": ["left"]}
    protocol = irisfuse.Protocol(splits=1, recipes={"r": {"max_shift": 36}}, grid=[grid])
    study = irisfuse.run_study(eyes, protocol)
    assert [result.eer < 0.02 for result in study.results] == [True] * 3
    recipe = list(study.setup["methods"].values())[1]["recipe"]
    assert recipe["encoders"][0]["matcher"] == {"name": "whitened", "scale": 1000}


@pytest.mark.parametrize(
    "encoder", ["slopes", "shipped", {"name": "masek", "step": 4, "matcher": "agreeing"}], ids=str
)
def test_an_untrained_recipe_finds_the_turn_and_tells_eyes_apart(encoder):
    model = irisfuse.open_model(Recipe(encoders=[encoder], max_shift=24))
    first, turned, other = (
        irisfuse.render_eye(identity, irisfuse.Scene(rotation=turn, seed=turn)).image
        for identity, turn in ((4, 0), (4, 10), (5, 0))
    )
    decision = model.compare(first, turned, fmr=1e-4)
    assert decision and decision.rotation_degrees == pytest.approx(10, abs=2.2)
    assert decision.distance < 0.3 < model.compare(first, other).distance
    assert not model.compare(first, other, fmr=1e-4)


def test_training_starts_from_the_shipped_state(crowd):
    model = irisfuse.train(crowd, Recipe(encoders=["shipped"], max_shift=0)).model
    assert model.pipeline.encoders["shipped"].state == {"gain": 3}


def test_a_vector_costs_no_subjects_if_nothing_learns(eyes):
    trained = irisfuse.train(eyes, Recipe(encoders=["slopes"], max_shift=0))
    assert len(trained.calibration_subjects) == 24 and trained.model.pipeline.scalings


def test_a_matcher_that_learns_must_be_trained():
    with pytest.raises(irisfuse.ModelError, match="'whitened' learns from data"):
        irisfuse.open_model(Recipe(encoders=[OWN]))


def test_inspect_gives_the_vector_and_its_picture(eyes, tmp_path):
    model = replace(irisfuse.open_model(), pipeline=Pipeline.of(Recipe(encoders=["slopes"])))
    found = irisfuse.inspect(eyes / "001/left/1.png", model=model)
    np.testing.assert_array_equal(found.codes["slopes"], Slopes().encode(found.texture))
    assert Image.open(found.save_pictures(tmp_path, "a")[-1]).size == (64, 36)


def test_a_probe_holds_each_turn_of_a_vector_unless_the_encoder_is_invariant():
    pipeline = Pipeline.of(Recipe(encoders=["slopes", "spectrum"]))
    probe = pipeline.probe(pipeline.canary, "left").parts
    turned = [Slopes().encode(pipeline.canary.turned(s)).ravel() for s in pipeline.recipe.shifts]
    np.testing.assert_allclose(probe["slopes"].unpack(), turned, atol=1e-3)
    assert probe["spectrum"].unpack().shape == (1, 11 * 40)


@pytest.mark.parametrize(
    ("changed", "method", "change"),
    [
        (Slopes, "encode", lambda code: code[::-1]),
        (Whitened, "compare", lambda scores: scores / 2),
    ],
)
def test_a_model_refuses_a_plugin_that_gives_other_values(
    crowd, monkeypatch, changed, method, change
):
    stored = model_to_bytes(irisfuse.train(crowd, Recipe(encoders=[OWN], max_shift=0)).model)
    original = getattr(changed, method)
    monkeypatch.setattr(changed, method, lambda *given: original(*given) * 1.0001)
    assert model_from_bytes(stored, "m").pipeline.parts == ["slopes"]
    monkeypatch.setattr(changed, method, lambda *given: change(original(*given)))
    with pytest.raises(PluginError, match=f"'{changed.name}' now gives other values"):
        model_from_bytes(stored, "m")


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        ({"matcher": "cosine"}, "each encoder names its own matcher"),
        (
            {"encoders": [{"name": "masek", "matcher": "cosine"}]},
            "takes vectors, but 'masek' gives",
        ),
        ({"encoders": [OWN | {"matcher": "hamming"}]}, "takes bits, but 'slopes' gives vectors"),
        ({"encoders": [OWN | {"matcher": "cosin"}]}, "Did you mean 'cosine'"),
        ({"encoders": [OWN | {"matcher": 3}]}, "the matcher of 'slopes'"),
        ({"encoders": ["masek", "slopes"], "template_fuser": "concatenate"}, "gives a vector"),
        ({"encoders": [OWN], "template_fuser": "concatenate"}, "name the matcher in it"),
    ],
)
def test_a_mistake_about_matchers_is_named(recipe, message):
    with pytest.raises((InputError, PluginError), match=message):
        irisfuse.open_model(Recipe.parse(recipe, "r.toml"))


def test_a_template_fuser_names_the_matcher_of_its_part(eyes):
    fuser = {"name": "concatenate", "matcher": "agreeing"}
    recipe = Recipe(encoders=["ko", "masek"], template_fuser=fuser, max_shift=12)
    model = model_from_bytes(model_to_bytes(irisfuse.train(eyes, recipe).model), "m")
    assert model.pipeline.scorers["concatenate"].matcher.name == "agreeing"
    assert model.compare(eyes / "001/left/1.png", eyes / "001/left/2.png", fmr=1e-3)
