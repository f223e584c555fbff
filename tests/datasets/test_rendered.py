import numpy as np
import pytest

import irisfuse
from irisfuse import Scene, render_eye, render_sample
from irisfuse.core.matching.bank import Bank

PIPELINE = irisfuse.open_model().pipeline


def test_the_same_arguments_give_the_same_image():
    np.testing.assert_array_equal(*(render_sample(3, "right", 2).image for _ in range(2)))
    assert (render_sample(3, "right", 2).image != render_sample(3, "right", 1).image).any()


def test_the_labels_are_where_the_scene_says():
    eye = render_eye(1, Scene(radius=70, offset=(0.5, 0), dilation=0.5, variety=0, glints=0))
    assert eye.truth.limbus.centre == pytest.approx((194.5, 119.5), abs=0.1)
    assert (eye.truth.limbus.radius, eye.truth.pupil.radius) == pytest.approx((70, 35), rel=0.01)
    assert eye.image[120, 194 + 32] < 0.5 * eye.image[120, 194 + 39]


@pytest.mark.parametrize(
    "change",
    [
        {"dilation": 0.55},
        {"rotation": 20},
        {"gaze": (15, -8)},
        {"upper_lid": 0.45, "lashes": 0.8},
        {"glints": 8, "glasses": True},
        {"blur": 1.8, "noise": 5},
    ],
    ids=str,
)
def test_an_iris_keeps_its_identity_in_another_scene(change):
    def probe(eye):
        sheet = PIPELINE.recipe.sheet
        return PIPELINE.probe(sheet.corrected(sheet.unwrap(eye.image, eye.truth)), "left")

    bank = Bank.of([probe(render_eye(identity)) for identity in (1, 2)], PIPELINE.scorers)
    shown = probe(render_eye(1, Scene(seed=1, **change)))
    own, other = bank.compare([shown])["masek"].distance[0]
    assert own < 0.3 and other > 0.42
