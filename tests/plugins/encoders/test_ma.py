import numpy as np
import pytest

from irisfuse.plugins.encoders.ma import after_maximum, dyadic_details


@pytest.mark.parametrize("level", [1, 2, 3, 4, 5])
def test_the_transform_of_a_step_is_a_bump_centred_on_it(level):
    step = (np.arange(512) >= 200).astype(float)[None]
    bump = np.abs(dyadic_details(step, (level,))[0, 0, 100:300])
    assert np.average(np.arange(100, 300), weights=bump) == pytest.approx(199.5, abs=0.5)
    assert bump.sum() == pytest.approx(2**level)


def test_the_bit_flips_at_marked_extrema_only_and_wraps_around():
    signal = np.array([[0, -1, -5, -1, 0.5, 0, 4, 1, -0.5, 0.5]])
    assert after_maximum(signal, 1.0).tolist() == [[1, 1, 0, 0, 0, 0, 1, 1, 1, 1]]


def test_a_signal_without_marked_extrema_gives_zeros():
    assert not after_maximum(np.array([[0, 0.5, 0, -0.5]]), 1.0).any()
