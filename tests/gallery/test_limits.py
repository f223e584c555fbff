import re

import cv2
import numpy as np
import pytest

from irisfuse import Scene, UnusableImageError, open_model, render_eye
from irisfuse.core.pipeline import Capture
from irisfuse.core.quality.enrolment_limits import LIMITS, complaint, measures
from irisfuse.core.quality.screening import screen


def true_capture(spoil=lambda image: image, **scene):
    """Segmented by the renderer's labels, so that only the measures are under test."""
    rendered = render_eye(1, Scene(**scene))
    sheet = open_model().pipeline.recipe.sheet
    truth = rendered.truth
    texture, quality = screen(rendered.image, truth, sheet.unwrap(rendered.image, truth))
    return Capture("eye.png", spoil(rendered.image), truth, texture, quality)


def test_a_good_image_passes():
    assert complaint(measures(true_capture())) is None


@pytest.mark.parametrize(
    ("scene", "advice"),
    [
        ({"radius": 30}, "from closer"),
        ({"upper_lid": 0.0, "lower_lid": 0.6}, "wide open"),
        ({"dilation": 0.78}, "brighter"),
        ({"dilation": 0.1}, "dimmer"),
        ({"gaze": (40, 0)}, "straight at the camera"),
        ({"spoil": lambda image: image // 20 + 90}, "more near-infrared light"),
        ({"spoil": lambda image: cv2.GaussianBlur(image, (0, 0), 5)}, "in focus"),
    ],
)
def test_each_fault_says_what_to_retake(scene, advice):
    assert advice in complaint(measures(true_capture(**scene)))


def test_noise_does_not_pass_for_sharpness():
    def spoil(image):
        noise = np.random.default_rng(0).normal(0, 3, image.shape)
        return (cv2.GaussianBlur(image, (0, 0), 6) + noise).clip(0, 255).astype(np.uint8)

    assert "blurred" in complaint(measures(true_capture(spoil)))


def moved(length, degrees):
    """The blur of a straight motion by so many pixels, and then the sensor's noise."""

    def spoil(image):
        way = np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])
        centre, size = (np.array(image.shape[::-1]) - 1) / 2, image.shape[::-1]
        places = centre + np.linspace(-length / 2, length / 2, 25)[:, None] * way
        mean = np.mean([cv2.getRectSubPix(image, size, tuple(at)) for at in places], axis=0)
        return np.random.default_rng(0).normal(mean, 1.5).clip(0, 255).astype(np.uint8)

    return spoil


@pytest.mark.parametrize("degrees", [0, 30, 45, 90, 100, 135])
@pytest.mark.parametrize("radius", [45, 80, 160])
def test_motion_blur_is_refused_in_any_direction_and_at_any_scale(radius, degrees):
    scene = {"radius": radius, "size": (4 * radius, 3 * radius)}
    assert complaint(measures(true_capture(moved(0.05 * radius, degrees), **scene))) is None
    assert "blurred" in complaint(measures(true_capture(moved(0.18 * radius, degrees), **scene)))


@pytest.mark.parametrize("seed", range(3))
def test_vertical_motion_is_refused_when_the_lids_hide_the_pupils_top_and_bottom(seed):
    scene = {"upper_lid": 0.5, "lower_lid": 0.55, "dilation": 0.6, "lashes": 0.1, "seed": seed}
    assert complaint(measures(true_capture(**scene))) is None
    assert "blurred" in complaint(measures(true_capture(moved(17, 90), **scene)))


def test_gaze_is_measured_in_degrees():
    assert measures(true_capture(gaze=(30, 0)))["gaze"] == pytest.approx(30, abs=6)


def test_a_poor_image_is_enrolled_only_on_request(staff):
    small = render_eye(900, Scene(radius=30)).image
    with pytest.raises(UnusableImageError, match="from closer"):
        staff.enroll("dee", small, force=True)
    assert "poor" in staff.enroll("dee", small, accept_poor=True).notes[0]


@pytest.mark.parametrize("limit", LIMITS, ids=lambda limit: limit.measure)
@pytest.mark.parametrize("miss", [1e-12, 1e-3, 0.2])
def test_a_value_that_misses_a_limit_is_never_printed_as_the_limit(limit, miss):
    good = {"diameter": 200, "visible": 0.9, "dilation": 0.4, "gaze": 0, "contrast": 50}
    value = limit.least * (1 - miss) if limit.least else limit.most * (1 + miss)
    message = complaint(
        good | {"sharpness": 0.9, "camera": 0, "reflection": 0, limit.measure: value}
    )
    shown, bound = map(int, re.findall(r"\d+", message))
    assert shown < bound if limit.least else shown > bound
    assert abs(shown - value * (100 if "%" in message else 1)) <= 1


def test_an_iris_just_too_small_to_use_is_not_called_large_enough():
    with pytest.raises(UnusableImageError, match=r"only 39 pixels wide \(40"):
        true_capture(radius=19.9)
