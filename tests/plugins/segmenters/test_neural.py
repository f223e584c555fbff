import cv2
import numpy as np
import pytest

import irisfuse
from irisfuse import Scene, UnusableImageError, render_eye, render_sample
from irisfuse.plugins.segmenters.neural import NeuralSegmenter

SEGMENTER = NeuralSegmenter()
EYE = render_sample(5, difficulty=0.2).image


def test_the_weights_fit_in_two_megabytes():
    assert sum(weights.nbytes for weights in SEGMENTER.state.values()) <= 2_000_000


def test_boundaries_are_sub_pixel_and_the_mask_finds_the_lids():
    misses, agreement = [], []
    for person in range(12):
        eye = render_sample(10**6 + person, difficulty=0.4)
        found, truth = SEGMENTER.segment(eye.image), eye.truth
        pairs = ((found.pupil, truth.pupil), (found.limbus, truth.limbus))
        misses.append([np.hypot(*(a.points - b.points).T).mean() for a, b in pairs])
        iris = cv2.fillPoly(np.zeros_like(eye.image), [truth.limbus.points.astype(int)], 1) > 0
        agreement.append(np.mean(found.mask[iris] == truth.mask[iris]))
    pupil, limbus = np.median(misses, axis=0)
    assert pupil < 0.5 and limbus < 1.2 and np.mean(agreement) > 0.95


CHANGES = {
    "smaller": lambda image: cv2.resize(image, None, fx=0.6, fy=0.6, interpolation=cv2.INTER_AREA),
    "larger": lambda image: cv2.resize(image, None, fx=3, fy=3),
    "turned": lambda image: cv2.warpAffine(
        image, cv2.getRotationMatrix2D((160, 120), 25, 1), (320, 240)
    ),
    "framed": lambda image: np.pad(image, ((240, 240), (320, 320))),
    "in a corner": lambda image: np.pad(image, ((0, 900), (1400, 0))),
    "jpeg": lambda image: cv2.imdecode(cv2.imencode(".jpg", image, [1, 50])[1], 0),
    "darker": lambda image: (255 * (image / 255) ** 1.8).astype(np.uint8),
    "lighter": lambda image: (255 * (image / 255) ** 0.55).astype(np.uint8),
}


@pytest.mark.parametrize("name", CHANGES)
def test_a_changed_image_matches_its_original(name):
    assert irisfuse.compare(EYE, CHANGES[name](EYE)).match


@pytest.mark.parametrize("factor", [0.7, 1.5])
def test_a_poor_first_guess_of_the_size_is_put_right(factor):
    for person in range(6):
        eye = render_sample(10**6 + person, difficulty=0.5)
        limbus = eye.truth.limbus
        found = SEGMENTER._outline(eye.image, (*limbus.centre, factor * limbus.radius))
        assert found.limbus.radius == pytest.approx(limbus.radius, rel=0.04)


@pytest.mark.parametrize("gap", [0, 300])
@pytest.mark.parametrize("axis", [0, 1])
def test_a_frame_with_two_irises_is_refused(axis, gap):
    left, right = (render_eye(n, Scene(seed=n)).image for n in (1, 2))
    left = np.pad(left, [(0, gap * (axis == a)) for a in (0, 1)], "edge")
    with pytest.raises(UnusableImageError, match="two irises"):
        irisfuse.inspect(np.concatenate([left, right], axis))


def test_real_eyes_of_the_tuning_split_are_told_apart(real_images, tmp_path):
    data = irisfuse.open_dataset(real_images("CASIA-Iris-Interval"))
    some = data.where(lambda photo: photo.unit == "left" and int(photo.subject) <= 30)
    done = irisfuse.score(some, tmp_path / "scores.csv")
    assert done.false_matches == 0 and done.false_non_matches <= 0.005 * done.genuine


@pytest.mark.parametrize("scene", [{"gaze": (30, 0)}, {"gaze": (-25, 5)}, {"radius": 38}])
def test_a_dark_iris_is_not_taken_for_a_pupil(scene):
    for person in range(10**7, 10**7 + 12):
        eye = render_eye(person, Scene(pigment=0.8, seed=person, variety=0.5, **scene))
        found = SEGMENTER.segment(eye.image)
        assert found.limbus.radius == pytest.approx(eye.truth.limbus.radius, rel=0.12)
