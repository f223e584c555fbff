import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from irisfuse.core.values import Texture
from irisfuse.plugins.encoders.ko import KoEncoder, slopes

CLEAR = np.ones((64, 512), bool)


def plain_slopes(cells):
    sums = np.cumsum(np.multiply(cells, len(cells)) - sum(cells))
    low, high = sums.argmin(), sums.argmax()
    places = range(len(cells))
    up = [low < high and low <= place <= high for place in places]
    return [up, [high < low and high <= place <= low for place in places]]


@settings(max_examples=60, derandomize=True)
@given(st.lists(st.integers(0, 6), min_size=2, max_size=7))
def test_slopes_follow_the_definition(cells):
    assert slopes(np.array(cells, np.int32)[:, None])[..., 0].tolist() == plain_slopes(cells)


def test_the_code_is_the_slopes_of_the_side_sectors_cells():
    cells = np.random.default_rng(0).integers(0, 256, (22, 64))
    pixels = np.roll(np.kron(cells, np.ones((3, 8), np.int8))[:64], -60, axis=1)
    bits = KoEncoder().encode(Texture(pixels.astype(np.float32), CLEAR)).bits
    kept = cells[:20, np.r_[0:15, 32:47]]
    for row, column in np.ndindex(20, 30):
        along, across = slice(column - column % 5, None), slice(row - row % 5, None)
        expected = np.array(plain_slopes(kept[row, along][:5]))[:, column % 5]
        assert np.array_equal(bits[:, 0, row, column], expected)
        expected = np.array(plain_slopes(kept[across, column][:5]))[:, row % 5]
        assert np.array_equal(bits[:, 1, row, column], expected)
