import math

import cv2
import numpy as np
import pytest

import irisfuse
from irisfuse import Scene, Texture, UnusableImageError, render_eye, render_sample
from irisfuse.core.imaging.sheet import RubberSheet
from irisfuse.core.quality.stripes import destriped
from irisfuse.core.quality.survey import Survey, featureless


def disc(seed):
    """A black disc in a grey one: sharp or soft, shaded or not, with grain or through JPEG."""
    rng = np.random.default_rng(seed)
    image = np.full((240, 320), rng.integers(170, 256), np.uint8)
    centre, radius = (160 + int(rng.integers(-20, 20)), 120), int(rng.integers(50, 110))
    for size, low, high in ((1, 60, 140), (rng.uniform(0.25, 0.55), 0, 30)):
        cv2.circle(image, centre, int(size * radius), int(rng.integers(low, high)), -1, cv2.LINE_AA)
    image = cv2.GaussianBlur(image, (0, 0), rng.choice([0.1, 1, 2, 5]))
    image = image * np.linspace(rng.choice([0.8, 1]), 1, 320)
    image = np.clip(rng.normal(image, rng.choice([0, 0.5, 2, 6])), 0, 255).astype(np.uint8)
    return image if seed % 3 else cv2.imdecode(cv2.imencode(".jpg", image, [1, 75])[1], 0)


def noise(seed):
    coarse = np.random.default_rng(seed).integers(0, 256, (240 >> seed, 320 >> seed), np.uint8)
    return cv2.resize(coarse, (320, 240), interpolation=cv2.INTER_CUBIC)


NOT_EYES = {
    **{f"blank-{level}": np.full((240, 320), level, np.uint8) for level in (0, 128, 255)},
    **{f"noise-{seed}": noise(seed) for seed in range(5)},
    **{f"disc-{seed}": disc(seed) for seed in range(60)},
    "ramp": np.tile(np.arange(256, dtype=np.uint8), (200, 1)),
    "pixel": np.zeros((1, 1), np.uint8),
    "line": noise(0)[:1],
    "shut": render_eye(1, Scene(upper_lid=-0.9, lower_lid=0.91)).image,
}


@pytest.mark.parametrize("name", NOT_EYES)
def test_what_is_no_eye_does_not_even_match_itself(name):
    with pytest.raises(UnusableImageError):
        irisfuse.compare(NOT_EYES[name], NOT_EYES[name])


SPOILS = {
    "blur": lambda image: cv2.GaussianBlur(image, (0, 0), 3),
    "overexposure": lambda image: image * 1.5,
    "half grey": lambda image: np.where(np.arange(240)[:, None] < 120, 128, image),
    "stripes": lambda image: image + 8 * np.sin(np.arange(320) * np.pi / 12),
}


@pytest.mark.parametrize("name", SPOILS)
def test_strangers_who_are_spoiled_alike_do_not_match(name, eyes, tmp_path):
    for file in eyes.glob("*/*/1.png"):
        spoiled = np.clip(SPOILS[name](irisfuse.read_image(file)), 0, 255).astype(np.uint8)
        folder = tmp_path / f"{file.parts[-3]} {file.parts[-2]}" / "left"
        folder.mkdir(parents=True)
        cv2.imwrite(folder / "1.png", spoiled)
    done = irisfuse.score(tmp_path, tmp_path / "scores.csv", fmr=0.01)
    usable = math.comb(done.images - len(done.failures), 2)
    assert usable > 300 and done.false_matches <= 0.01 * usable


def test_stripes_are_taken_out_so_that_the_owner_still_matches():
    first, second = (render_sample(3, sample=sample, difficulty=0.1).image for sample in (1, 2))
    striped = np.clip(SPOILS["stripes"](second), 0, 255).astype(np.uint8)
    assert irisfuse.compare(first, striped).score > 0.75 * irisfuse.compare(first, second).score


@pytest.mark.parametrize("lid", [1.1, 0.4])
def test_the_visible_share_follows_the_lid(lid):
    eye = render_eye(1, Scene(upper_lid=lid, lashes=0))
    true = RubberSheet().unwrap(eye.image, eye.truth).mask.mean()
    assert irisfuse.inspect(eye.image).quality.visible == pytest.approx(true, abs=0.06)


@pytest.mark.parametrize("seed", range(8))
def test_a_bright_iris_full_of_burnt_out_spots_keeps_its_brightness(seed):
    eye = render_eye(seed, Scene(seed=seed))
    image = np.clip(eye.image.astype(int) + 135, 0, 255).astype(np.uint8)
    texture = RubberSheet().unwrap(image, eye.truth)
    texture = Texture(texture.pixels, texture.mask & ~featureless(texture.pixels))
    cleaned, _ = destriped(Survey(image, eye.truth, texture), texture)
    assert np.abs(cleaned.pixels - texture.pixels).max() < 10
