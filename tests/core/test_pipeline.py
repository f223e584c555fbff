import numpy as np
import pytest

import irisfuse
from irisfuse import InputError, Pipeline, PluginError, Recipe, Scene, render_eye
from irisfuse.core.matching.bank import Bank
from irisfuse.core.matching.sketch import Sketcher, shortlist

PIPELINE = irisfuse.open_model().pipeline


@pytest.mark.parametrize("degrees", [-44, -10, 0, 25])
def test_the_rotation_is_found_and_reported_clockwise(degrees):
    upright, turned = (render_eye(4, Scene(rotation=r, seed=r + 50)).image for r in (0, degrees))
    decision = irisfuse.compare(upright, turned)
    assert decision.match and decision.rotation_degrees == pytest.approx(degrees, abs=2.2)


def test_each_rotation_of_a_probe_is_the_code_of_the_turned_texture():
    probe = PIPELINE.probe(PIPELINE.canary, "left").parts["masek"].unpack()
    for row, shift in enumerate(PIPELINE.recipe.shifts):
        code = PIPELINE.encode("masek", PIPELINE.canary.turned(shift))
        assert np.mean(probe.bits[row] != code.bits.ravel()) < 0.001
        np.testing.assert_array_equal(probe.mask[row], code.mask.ravel())


def test_a_default_template_is_small():
    assert len(PIPELINE.reference(PIPELINE.canary, "left").to_bytes()) <= 3300


@pytest.mark.parametrize(
    ("recipe", "error", "message"),
    [
        ({"encoder": ["masek"]}, InputError, "Did you mean 'encoders'"),
        ({"encoders": ["masec"]}, PluginError, "Did you mean 'masek'"),
        ({"encoders": [{"name": "masek", "wavelenght": 9}]}, InputError, "mean 'wavelength'"),
        ({"max_shift": 300}, InputError, "over half"),
    ],
)
def test_a_mistake_in_a_recipe_is_named(recipe, error, message):
    with pytest.raises(error, match=message):
        Pipeline.of(Recipe.parse(recipe, "r.toml"))


@pytest.mark.parametrize("recipe", [{}, {"encoders": ["ko", "ma"], "masks": False}])
def test_sketches_are_an_eighth_of_the_size_and_put_the_owner_first(eyes, recipe):
    pipeline = Pipeline.of(Recipe(**recipe))
    sketcher, people = Sketcher.of(pipeline, "left"), range(1, 14)

    def texture(person, sample):
        return pipeline.capture(eyes / f"{person:03d}/left/{sample}.png").texture

    bank = Bank.of(
        [pipeline.reference(texture(person, 1), "left") for person in people], pipeline.scorers
    )
    probes = [pipeline.probe(texture(person, 2), "left") for person in people]
    small = sketcher.bank(bank)
    for part in pipeline.parts:
        assert small.indexes[part].codes.shape[1] < 0.14 * bank.indexes[part].codes.shape[1]
    scores = sum(part.score for part in small.compare(list(map(sketcher.probe, probes))).values())
    np.testing.assert_array_equal(scores.argmax(axis=1), range(13))


@pytest.mark.parametrize(("count", "size"), [(1, 1), (300, 256), (600_000, 600)])
@pytest.mark.parametrize("absent", [0, 0.5, 0.9999])
def test_a_shortlist_is_the_best_of_those_with_a_score(count, size, absent):
    rng = np.random.default_rng(0)
    scores = np.where(rng.random(count) < absent, np.nan, rng.normal(size=count))
    best = np.argsort(-scores)[: min(size, np.isfinite(scores).sum())]
    np.testing.assert_array_equal(shortlist(scores), best)


def test_a_stored_template_turns_into_the_probe_of_its_texture():
    pipeline = Pipeline.of(Recipe(encoders=["masek"], shift_step=4))
    probe = pipeline.probe(pipeline.canary, "left")
    turned = pipeline.turned(pipeline.reference(pipeline.canary, "left"), "left")
    assert np.array_equal(turned.parts["masek"].words, probe.parts["masek"].words)
    assert np.array_equal(turned.doubts.inner["masek"], probe.doubts.inner["masek"])
