from contextlib import suppress

import cv2
import numpy as np
import pytest

import irisfuse
from irisfuse import Gallery, SharedPatternError, render_sample
from irisfuse.core.matching.bank import Bank


def grain(sigma, seed=0):
    noise = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=(240, 320)), (0, 0), sigma)
    return noise / noise.std()


def across(eye):
    """Each pixel's place from the iris's centre, in its radii."""
    (x, y), radius = eye.truth.limbus.centre, eye.truth.limbus.radius
    rows, columns = np.indices(eye.image.shape, np.float32)
    return (columns - x) / radius, (rows - y) / radius


def lens(eye, cover=0.7, clear=0.6):
    u, v = across(eye)
    ink = cv2.remap(np.sign(grain(3)), 100 * u + 160, 100 * v + 120, cv2.INTER_LINEAR)
    printed = (np.hypot(u, v) > clear) & (np.hypot(u, v) < 1) & eye.truth.mask
    dyed = eye.image[printed].mean() * (1 + 0.4 * ink)
    return eye.image + printed * cover * (dyed - eye.image)


def blinds(eye):
    u, v = across(eye)
    return eye.image + 35 * (np.hypot(u, v) < 1) * (v > -0.4) * ((u + 0.3 * v) % 0.27 < 0.1)


PATTERNS = {
    "lens": lens,
    "faint lens": lambda eye: lens(eye, 0.35, 0.68),
    "blinds": blinds,
    "fixed noise": lambda eye: eye.image + 12 * grain(1.5),
}


def shown(name, person, sample=1):
    eye = render_sample(person, "left", sample, 0.1)
    return np.clip(PATTERNS[name](eye), 0, 255).astype(np.uint8)


def test_clean_eyes_have_little_that_is_foreign():
    images = (render_sample(person, difficulty=0.3).image for person in range(20))
    shares = [sum(irisfuse.inspect(image).texture.foreign) for image in images]
    assert np.median(shares) < 0.08 and max(shares) < 0.3


@pytest.mark.parametrize(
    ("image", "advice"),
    [
        (lambda eye: lens(eye, 1, 0.45), "Take the patterned lens out"),
        (blinds, "a reflection covers the iris"),
        (PATTERNS["fixed noise"], "camera adds the same pattern to every image"),
    ],
)
def test_a_covered_iris_is_refused_with_the_cause(image, advice):
    covered = np.clip(image(render_sample(1, difficulty=0.1)), 0, 255).astype(np.uint8)
    with pytest.raises(SharedPatternError, match=advice):
        irisfuse.compare(covered, covered)


@pytest.mark.parametrize("name", PATTERNS)
def test_strangers_who_share_a_pattern_do_not_match(name, tmp_path):
    for person in range(24):
        (tmp_path / f"{person}/left").mkdir(parents=True)
        cv2.imwrite(tmp_path / f"{person}/left/1.png", shown(name, person))
    assert irisfuse.score(tmp_path, tmp_path / "scores.csv").false_matches == 0


def test_two_people_in_a_faint_lens_are_told_apart_and_still_get_in(tmp_path):
    gallery = Gallery(tmp_path / "two.db")
    for person in (1, 2):
        gallery.enroll(str(person), shown("faint lens", person))
    assert not any(gallery.identify(shown("faint lens", person)) for person in range(3, 15))
    assert gallery.identify(irisfuse.render_sample(1, "left", 2, 0.1).image).subject == "1"


@pytest.mark.parametrize("kernel", [(1, 19), (19, 1)])
def test_strangers_who_moved_alike_keep_to_the_promised_rate(kernel):
    model = irisfuse.open_model()
    images = [render_sample(person, difficulty=0.1).image for person in range(40)]
    assert model.pipeline.capture(images[0]).texture.foreign.streaks == 0
    textures = []
    for image in images:
        with suppress(SharedPatternError):
            textures.append(model.pipeline.capture(cv2.blur(image, kernel)).texture)
    probes = [model.pipeline.probe(texture, "left") for texture in textures]
    evidence = model.pair_evidence(probes, "left", Bank.of(probes, model.pipeline.scorers))
    assert len(probes) > 35 and np.mean(evidence[np.tril_indices(len(probes), -1)] >= 2) <= 0.01
