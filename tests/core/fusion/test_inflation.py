import numpy as np
import pytest

from irisfuse.core.fusion.inflation import COHORT, Inflation, cohort_of, inflation_of
from irisfuse.core.template import Doubts, Template
from irisfuse.core.values import Foreign


def strangers(eyes, seed=0):
    """Evidence that keeps exactly to its promise: one pair in 10 ** k reaches k."""
    return -np.log10(np.random.default_rng(seed).random((eyes, eyes)))


@pytest.mark.parametrize("eyes", [0, 1, 2, 5, 20, 200])
def test_calibrated_strangers_are_left_alone(eyes):
    assert all(inflation_of([strangers(eyes, seed)], 1).proven == 1 for seed in range(50))


@pytest.mark.parametrize("factor", [1.5, 2, 4])
@pytest.mark.parametrize("eyes", [50, 200])
def test_inflated_evidence_is_brought_back_to_its_promise(eyes, factor):
    for seed in range(10):
        assert (
            factor
            <= inflation_of([factor * strangers(eyes, seed)], 1 / 7).proven * 1.1
            < 1.7 * factor
        )


@pytest.mark.parametrize("score", [3, 5, 30])
def test_people_under_two_ids_are_not_taken_for_a_pattern(score):
    evidence = strangers(60) / 2
    evidence[np.arange(30, 60), np.arange(30)] = score
    assert inflation_of([evidence], 1 / 7).proven == 1


def test_one_eye_under_many_ids_is_not_taken_for_a_pattern():
    evidence = strangers(60) / 2
    evidence[:20, :20] = 25
    assert inflation_of([evidence], 1 / 7).proven == 1


def test_a_cohort_has_the_newest_eyes_and_some_of_all_others():
    assert cohort_of(range(7)) == list(range(7))
    chosen = cohort_of(range(10**6))
    assert len(set(chosen)) == COHORT and chosen[0] == 0
    assert chosen[COHORT // 2 :] == list(range(10**6 - COHORT // 2, 10**6))


def test_one_high_pair_counts_most_against_a_probe_that_seems_overlaid_too():
    found = inflation_of([np.array([[0, 0], [3.0, 0]])], 1 / 7)
    clean, grainy = (Template({}, Doubts({}, Foreign(camera=share))) for share in (0.03, 0.2))
    assert found == Inflation(proven=1, suspected=3, pairs=1) and found.towards([clean]).proven == 2
    assert found.towards([clean, grainy]).proven == 3


def test_a_probe_that_seems_to_wear_a_lens_needs_more_where_strangers_are_few():
    wearer = Template({}, Doubts({}, Foreign(lens=0.6)))
    few, many = (inflation_of([strangers(eyes) / 3], 1 / 7) for eyes in (2, 20))
    assert (few.towards([wearer]).proven, many.towards([wearer]).proven) == (3, 1)
