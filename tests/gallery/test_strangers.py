import cv2
import numpy as np
import pytest

from irisfuse import Gallery, Scene, render_eye

NOISE = cv2.GaussianBlur(np.random.default_rng(0).normal(size=(240, 320)), (0, 0), 3)


def through_the_camera(person, seed=0):
    """A camera that holds the eye in the middle, and has blotches much like an iris's own."""
    eye = render_eye(person, Scene(seed=100 * seed + person)).image
    return np.clip(eye + 4.5 * NOISE / NOISE.std(), 0, 255).astype(np.uint8)


@pytest.fixture(scope="module")
def flawed(tmp_path_factory):
    gallery = Gallery(tmp_path_factory.mktemp("flawed") / "flawed.db")
    for person in range(16):
        gallery.enroll(str(person), through_the_camera(person), force=True, accept_poor=True)
    return gallery


def test_check_says_that_the_camera_adds_a_pattern(flawed, run):
    report = flawed.check()
    assert (report.ok, report.code, report.subjects) == (False, "shared_pattern", 16)
    result = run("gallery", "check", "--gallery", flawed.path)
    assert result.exit_code == 2 and "this camera adds the same pattern" in result.output
    assert "backup" not in result.output


def test_strangers_stay_out_and_the_decision_says_why_scores_are_low(flawed):
    for person in range(16, 28):
        found = flawed.identify(through_the_camera(person))
        assert not found and any("same pattern" in note for note in found.notes)


def test_scores_are_lowered_until_the_flawed_samples_are_gone(flawed, tmp_path):
    flawed.backup(tmp_path / "copy.db")
    gallery, probe = Gallery(tmp_path / "copy.db"), through_the_camera(0, seed=1)
    lowered = gallery.verify("0", probe).score
    assert gallery.verify("0", probe).score == lowered
    for person in range(1, 16):
        gallery.remove(str(person))
    assert gallery.verify("0", probe).score > 1.5 * lowered and gallery.check()


def test_people_under_two_ids_lower_nobodys_score(staff, eye):
    before = staff.verify("annabel", eye(1, "left", 3)).score
    for person in range(1, 9):
        staff.enroll(f"twin {person}", eye(person, "left", 2), force=True)
        assert staff.verify("annabel", eye(1, "left", 3)).score == before
    assert staff.check()


def test_a_twin_who_was_enrolled_with_a_tilted_head_is_no_pattern_either(tmp_path):
    gallery, probe = Gallery(tmp_path / "two.db"), render_eye(1, Scene(seed=9)).image
    gallery.enroll("ann", render_eye(1, Scene(seed=1)).image)
    before = gallery.verify("ann", probe).score
    for turn in range(2, 8):
        gallery.enroll(f"twin {turn}", render_eye(1, Scene(rotation=turn)).image, force=True)
        assert gallery.verify("ann", probe).score == before
        gallery.remove(f"twin {turn}")
