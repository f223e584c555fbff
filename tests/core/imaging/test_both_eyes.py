import numpy as np
import pytest

from irisfuse import InputError, UnusableImageError, compare, open_model, render_sample
from irisfuse.core.imaging.both_eyes import split_eyes
from irisfuse.core.imaging.images import Frame

EYES = {unit: render_sample(1, unit, difficulty=0.2).image for unit in ("right", "left")}
BOTH = np.hstack(list(EYES.values()))


def split(source):
    return split_eyes(source, open_model().pipeline)


def test_the_subject_s_right_eye_is_on_the_image_s_left():
    for unit, frame in split(BOTH).items():
        assert (frame.unit, frame.name) == (unit, f"the two eyes' array, {unit} eye")
        np.testing.assert_array_equal(frame.image, EYES[unit])


@pytest.mark.parametrize("margins", [(1, 0), (0, 1), (1.6, 0), (0, 0.7)])
def test_the_cut_avoids_an_iris_in_the_middle(margins):
    width = EYES["left"].shape[1]
    parts = split(np.pad(BOTH, [(0, 0), [round(share * width) for share in margins]], "edge"))
    assert all(compare(EYES[unit], parts[unit]) for unit in EYES)


def test_a_wink_leaves_the_open_eye():
    parts = split(np.hstack([np.full_like(EYES["right"], 150), EYES["left"]]))
    assert compare(EYES["left"], parts["left"])
    with pytest.raises(UnusableImageError, match="right eye: no iris"):
        compare(EYES["right"], parts["right"])


@pytest.mark.parametrize("image", [EYES["left"], np.roll(EYES["left"], 80), np.ones((1, 1))])
def test_a_frame_of_one_eye_or_none_is_refused(image):
    with pytest.raises(UnusableImageError, match="two irises were not found"):
        split(image)


def test_a_frame_that_is_labelled_as_one_eye_is_refused():
    with pytest.raises(InputError, match="labelled as the left eye"):
        split(Frame(BOTH, "a record", "left"))
