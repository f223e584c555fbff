import numpy as np
import pytest
from scipy.stats import norm

from irisfuse import InputError, ModelError, open_model
from irisfuse.core.fusion.calibration import Tail


def normal(seed, count, mean=0.0, deviation=1.0):
    return np.random.default_rng(seed).normal(mean, deviation, count)


@pytest.mark.parametrize("seed", range(5))
def test_the_tail_is_right_where_it_is_measured_and_safe_beyond(seed):
    tail = Tail.fit([normal(seed, 300_000)], margin=1)
    np.testing.assert_allclose(tail(norm.isf([1e-1, 1e-2, 1e-3])), [1, 2, 3], atol=0.08)
    beyond = np.array([6, 9, 12])
    claimed = tail(norm.isf(10.0**-beyond))
    assert (claimed < beyond).all() and (claimed > 0.7 * beyond).all()


@pytest.mark.parametrize("seed", range(5))
def test_a_small_wide_group_is_covered_without_wrecking_the_tail(seed):
    tail = Tail.fit([normal(seed, 300_000), normal(seed + 9, 4000, 0.5, 1.3)], margin=1)
    assert 4.8 < tail(norm.isf([1e-6], 0.5, 1.3))[0] < 6.2


def test_tied_scores_do_not_pass_together():
    scores = np.random.default_rng(0).integers(0, 5, 10_000).astype(float)
    assert Tail.fit([scores], margin=1, extrapolate=False)(np.array([4.0]))[0] < 1


def test_a_saturating_score_has_a_limit_and_few_impostors_are_refused():
    assert Tail.fit([normal(0, 20_000)], margin=1, extrapolate=False).limit == 3
    with pytest.raises(ModelError, match="1,000 impostor pairs"):
        Tail.fit([normal(0, 999)], margin=1)


def test_each_further_try_costs_what_the_union_bound_says():
    model, row = open_model(), np.array([[12.0, 12.0, np.nan, np.nan]])
    assert model.evidence(row)[0] - model.evidence(row, tries=10)[0] == pytest.approx(1)


@pytest.mark.parametrize("fmr", [0, -1e-6, 0.5, np.nan])
def test_a_rate_that_makes_no_sense_is_refused(fmr):
    with pytest.raises(InputError, match="false match rate"):
        open_model().threshold(fmr)
