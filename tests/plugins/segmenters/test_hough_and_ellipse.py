from functools import cache

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from irisfuse.core.errors import NoIrisError
from irisfuse.core.extension.checked import checked_segmentation
from irisfuse.core.imaging.sheet import RubberSheet
from irisfuse.core.values import Segmentation
from irisfuse.datasets.rendered import Scene, render_eye
from irisfuse.plugins.segmenters.ellipse import EllipseSegmenter
from irisfuse.plugins.segmenters.hough import HoughSegmenter

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
both = pytest.mark.parametrize(
    "segmenter", [HoughSegmenter(), EllipseSegmenter()], ids=lambda segmenter: segmenter.name
)


@cache
def eye(**scene):
    return render_eye(3, Scene(**scene))


def miss(found, true, scale=1.0):
    """How far the boundary is off, in centre and radius, in the true one's pixels."""
    centre = (np.add(found.centre, 0.5) / scale - 0.5) - true.centre
    return np.hypot(*centre) + abs(found.radius / scale - true.radius)


@both
@pytest.mark.parametrize(
    "scene",
    [
        {},
        {"dilation": 0.22},
        {"dilation": 0.65},
        {"glints": 8},
        {"upper_lid": 0.45, "lashes": 0.8},
        {"radius": 45.0, "offset": (1.2, -0.6)},
    ],
    ids=str,
)
def test_boundaries_are_found_without_settings(segmenter, scene):
    found, true = segmenter.segment(eye(**scene).image), eye(**scene).truth
    assert miss(found.pupil, true.pupil) < 0.02 * true.limbus.radius
    assert miss(found.limbus, true.limbus) < 0.05 * true.limbus.radius


@both
@pytest.mark.parametrize("scale", [0.5, 3, 12])
def test_the_size_of_the_image_does_not_matter(segmenter, scale):
    found = segmenter.segment(cv2.resize(eye().image, None, fx=scale, fy=scale))
    assert miss(found.pupil, eye().truth.pupil, scale) < 1.6
    assert miss(found.limbus, eye().truth.limbus, scale) < 4


def test_ellipses_follow_a_flattened_eye_and_circles_stay_round():
    image = cv2.resize(eye().image, None, fx=0.8, fy=1)
    for segmenter, ratio in ((EllipseSegmenter(), 0.8), (HoughSegmenter(), 1)):
        found = segmenter.segment(image)
        for contour in (found.pupil, found.limbus):
            width, height = np.ptp(contour.points, axis=0)
            assert width / height == pytest.approx(ratio, abs=0.05)


@both
def test_lids_are_masked_and_the_iris_is_not(segmenter):
    squint = eye(upper_lid=0.5, lower_lid=0.7)
    mask = segmenter.segment(squint.image).mask
    found = Segmentation(squint.truth.pupil, squint.truth.limbus, mask)
    kept, clear = (RubberSheet().unwrap(squint.image, s).mask for s in (found, squint.truth))
    assert kept[clear].mean() > 0.85
    assert kept[~clear].mean() < 0.2


@both
def test_a_reflection_on_the_iris_is_masked(segmenter):
    x, y = np.rint(eye().truth.limbus.centre).astype(int).tolist()
    mask = segmenter.segment(cv2.circle(eye().image.copy(), (x + 55, y), 5, 255, -1)).mask
    assert not mask[y - 3 : y + 4, x + 52 : x + 59].any()
    assert mask[y - 3 : y + 4, x - 58 : x - 51].all()


@both
def test_two_eyes_are_refused(segmenter):
    with pytest.raises(NoIrisError, match="two pupils"):
        segmenter.segment(np.hstack([eye().image, eye(dilation=0.4, seed=1).image]))


@both
@pytest.mark.parametrize("kind", ["black", "white", "noise"])
@pytest.mark.parametrize(
    "shape", [(1, 1), (2, 3), (24, 24), (240, 320), (1, 40000), (40000, 30), (2100, 33000)], ids=str
)
def test_an_image_without_an_eye_is_refused(segmenter, kind, shape):
    image = np.full(shape, 255 * (kind == "white"), np.uint8)
    if kind == "noise":
        cv2.setRNGSeed(0)
        cv2.randu(image[:500], 0, 256)
    with pytest.raises(NoIrisError):
        segmenter.segment(image)


@both
@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.integers(1, 300), st.integers(1, 300), st.integers(0, 2**32))
def test_no_drawing_crashes_it(segmenter, height, width, seed):
    rng = np.random.default_rng(seed)
    image = np.full((height, width), rng.integers(100, 256), np.uint8)
    x, y = rng.integers(0, [width, height]).tolist()
    for radius in sorted(rng.integers(1, 120, rng.integers(1, 5)).tolist(), reverse=True):
        centre, axes = (
            (x + int(rng.integers(-4, 5)), y),
            (radius, int(radius * rng.uniform(0.6, 1))),
        )
        cv2.ellipse(
            image, centre, axes, rng.uniform(0, 180), 0, 360, rng.uniform(0, 2 * radius), -1
        )
    image = cv2.add(image, rng.integers(0, rng.choice([1, 9, 99]), image.shape, np.uint8))
    try:
        found = checked_segmentation(segmenter, image, None)
    except NoIrisError:
        return
    assert found.mask.shape == image.shape
