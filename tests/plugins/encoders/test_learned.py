import cv2
import numpy as np
import pytest

import irisfuse
from irisfuse import Pipeline, Recipe, Texture, render_sample
from irisfuse.core.matching.bank import Bank
from irisfuse.plugins.encoders.learned import LearnedEncoder

ENCODER = LearnedEncoder()


def texture(person, sample=1):
    return irisfuse.inspect(render_sample(person, "left", sample, 0.4).image).texture


def test_the_default_model_fuses_it_with_masek_in_under_five_kilobytes():
    pipeline = irisfuse.open_model().pipeline
    assert pipeline.parts == ["masek", "learned"]
    assert len(pipeline.reference(texture(1), "left").to_bytes()) <= 5000


@pytest.mark.parametrize("person", range(4))
def test_each_row_has_as_many_ones_as_zeros_and_most_of_the_iris_is_kept(person):
    shown = texture(person)
    code = ENCODER.encode(shown)
    assert np.abs(((2 * code.bits - 1) * code.mask).sum(axis=2)).max() <= 2
    assert 0.6 * shown.mask.mean() < code.mask.mean() <= shown.mask.mean()


def test_a_turn_of_the_texture_rolls_the_code():
    shown = texture(1)
    upright, turned = ENCODER.encode(shown), ENCODER.encode(shown.turned(5 * ENCODER.angular_step))
    assert np.mean(np.roll(upright.bits, 5, axis=2) != turned.bits) < 0.002


def test_hidden_pixels_and_the_level_of_light_change_nothing():
    shown = texture(1)
    other = Texture(np.where(shown.mask, 2 * shown.pixels + 30, 0).astype(np.float32), shown.mask)
    assert np.mean(ENCODER.encode(shown).bits != ENCODER.encode(other).bits) < 0.005


@pytest.mark.parametrize("columns", [256, 512, 720])
def test_it_tells_eyes_apart_and_finds_their_turn_on_any_sheet(columns):
    pipeline = Pipeline.of(Recipe(encoders=["learned"], shift_step=4, sheet={"columns": columns}))
    own, other, again = (
        pipeline.capture(render_sample(person, "left", sample, 0.1).image).texture
        for person, sample in ((1, 1), (2, 1), (1, 2))
    )
    bank = Bank.of([pipeline.reference(t, "left") for t in (own, other)], pipeline.scorers)
    found = bank.compare([pipeline.probe(t, "left") for t in (again, own.turned(40))])["learned"]
    assert found.score[:, 0].min() > 15 and found.score[:, 1].max() < 5
    assert found.shift[1, 0] == -10


def test_version_1_keeps_its_bits():
    golden = np.unpackbits(
        np.frombuffer(bytes.fromhex("f013739c3a1c7fc900dc805d0fc3e278609f0f73"), np.uint8)
    )
    bits = ENCODER.encode(irisfuse.open_model().pipeline.canary).bits[:, 3, :40].ravel()
    assert np.count_nonzero(bits != golden) <= 2


def test_blur_is_charged_to_it_as_it_is_to_masek():
    pipeline, image = irisfuse.open_model().pipeline, render_sample(1, difficulty=0.1).image
    sharp, blurred = (
        pipeline.reference(pipeline.capture(shown).texture, "left").parts["learned"].redundancy
        for shown in (image, cv2.GaussianBlur(image, (0, 0), 3))
    )
    assert blurred > 1.7 * sharp
