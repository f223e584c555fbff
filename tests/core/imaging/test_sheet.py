import numpy as np
import pytest

from irisfuse import Contour, IrisCode, Segmentation, Texture
from irisfuse.core.imaging.sheet import NEUTRAL, RubberSheet
from irisfuse.core.matching.redundancy import redundancy
from irisfuse.core.values import turn

Y, X = np.indices((200, 240))
RINGS = Segmentation(Contour.circle(120, 100, 20), Contour.circle(120, 100, 84), Y > 99.5)


def test_rows_run_from_the_pupil_and_columns_clockwise():
    radial = RubberSheet().unwrap(np.rint(np.hypot(X - 120, Y - 100)).astype("u1"), RINGS)
    np.testing.assert_allclose(radial.pixels.mean(axis=1), 20.5 + np.arange(64), atol=0.3)
    height = RubberSheet().unwrap(Y.astype("u1"), RINGS)
    np.testing.assert_allclose(height.pixels[-1], 100 + 83.5 * np.sin(turn(512)), atol=0.6)
    assert height.mask[:, 8:248].all() and not height.mask[:, 264:504].any()


@pytest.mark.parametrize("brightness", ["masked", "blocks"])
def test_even_light_of_any_level_becomes_neutral(brightness):
    flat = Texture(np.full((64, 512), 61, np.float32), np.ones((64, 512), bool))
    corrected = RubberSheet(brightness=brightness).corrected(flat)
    np.testing.assert_allclose(corrected.pixels, NEUTRAL, atol=0.05)


def test_what_is_masked_has_no_effect_on_the_rest():
    rng = np.random.default_rng(0)
    pixels, mask = rng.uniform(50, 90, (64, 512)).astype("f4"), rng.random((64, 512)) > 0.3
    dark, bright = (Texture(np.where(mask, pixels, np.float32(v)), mask) for v in (0, 255))
    corrected = [RubberSheet().corrected(texture).pixels for texture in (dark, bright)]
    np.testing.assert_array_equal(*corrected)


def test_redundancy_grows_as_a_code_repeats_itself():
    bits = np.random.default_rng(0).random((32, 256)) < 0.5
    assert redundancy(IrisCode(bits)) == pytest.approx(1, abs=0.1)
    fourfold = redundancy(IrisCode(np.repeat(bits[:, :64], 4, axis=1)))
    assert 2.5 < fourfold < 5
    assert redundancy(IrisCode(np.tile(bits[:1, :16], (32, 16)))) > 200
