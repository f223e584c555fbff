from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from irisfuse import open_model, render_sample
from irisfuse.core.values import Texture
from irisfuse.plugins.encoders.ko import KoEncoder, KoEncoderV1, rising, slopes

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


def test_the_papers_code_is_the_slopes_of_the_side_sectors_cells():
    cells = np.random.default_rng(0).integers(0, 256, (22, 64))
    pixels = np.roll(np.kron(cells, np.ones((3, 8), np.int8))[:64], -60, axis=1)
    bits = KoEncoderV1().encode(Texture(pixels.astype(np.float32), CLEAR)).bits
    kept = cells[:20, np.r_[0:15, 32:47]]
    for row, column in np.ndindex(20, 30):
        along, across = slice(column - column % 5, None), slice(row - row % 5, None)
        expected = np.array(plain_slopes(kept[row, along][:5]))[:, column % 5]
        assert np.array_equal(bits[:, 0, row, column], expected)
        expected = np.array(plain_slopes(kept[across, column][:5]))[:, row % 5]
        assert np.array_equal(bits[:, 1, row, column], expected)


def test_version_2_gives_the_papers_code_on_request():
    rng = np.random.default_rng(0)
    texture = Texture(rng.normal(128, 20, CLEAR.shape).astype(np.float32), np.tri(64, 512, 300) > 0)
    old, new = KoEncoderV1().encode(texture), KoEncoder(balanced=False, sector=90).encode(texture)
    assert np.array_equal(old.bits, new.bits) and np.array_equal(old.mask, new.mask)


@settings(max_examples=60, derandomize=True)
@given(st.lists(st.integers(0, 6), min_size=2, max_size=7).filter(lambda cells: np.ptp(cells)))
def test_cells_rise_from_the_least_sum_round_to_the_greatest(cells):
    sums = np.cumsum(np.multiply(cells, len(cells)) - sum(cells))
    low, high, size = sums.argmin(), sums.argmax(), len(cells)
    way = {(low + step) % size for step in range(1, (high - low) % size + 1)}
    group = np.array(cells, np.int32)[:, None]
    assert set(np.flatnonzero(rising(group))) == way
    assert np.array_equal(rising(-group), ~rising(group))


def test_strangers_agree_on_half_of_their_bits_though_they_share_rings():
    pipeline, rings = open_model().pipeline, 15 * np.sin(np.arange(64, dtype=np.float32) / 3)
    textures = [pipeline.capture(render_sample(seed).image).texture for seed in range(8)]
    codes = [KoEncoder().encode(Texture(t.pixels + rings[:, None], t.mask)) for t in textures]
    agreement = [(a.bits == b.bits)[a.mask & b.mask].mean() for a, b in combinations(codes, 2)]
    assert np.mean(agreement) == pytest.approx(0.5, abs=0.02)
