import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from irisfuse import error_rates
from irisfuse.study.measures.bootstrap import paired_p, subject_draws
from irisfuse.study.measures.pairs import Pairs
from irisfuse.study.measures.tally import Tally

SCORES = st.lists(st.integers(0, 12).map(float) | st.just(np.nan), min_size=1, max_size=40)


@settings(max_examples=200, deadline=None, derandomize=True)
@given(SCORES, SCORES, st.sampled_from([0.0, 0.1, 0.25, 0.5]))
def test_rates_follow_their_definitions_with_ties_and_failures(genuine, impostor, target):
    thresholds = np.arange(14)[:, None]
    fmr, fnmr = np.mean(impostor >= thresholds, axis=1), np.mean(~(genuine >= thresholds), axis=1)
    found = error_rates(genuine, impostor, [target])
    assert found.fnmr_at_fmr[f"{target:g}"] == pytest.approx(fnmr[fmr <= target].min())
    closest = np.abs(fmr - fnmr) <= np.abs(fmr - fnmr).min() + 1e-12
    assert found.eer == pytest.approx((fmr + fnmr)[closest].min() / 2)
    assert found.failed == np.isnan(genuine + impostor).sum()


def test_auc_and_d_prime():
    rng = np.random.default_rng(0)
    genuine, impostor = rng.normal(2, 1, 20_000).round(1), rng.normal(0, 1, 20_000).round(1)
    found = error_rates(genuine, impostor)
    labels = np.repeat([1, 0], 20_000)
    assert found.auc == pytest.approx(roc_auc_score(labels, np.append(genuine, impostor)))
    assert found.d_prime == pytest.approx(2, abs=0.03)
    assert "too few for an FMR of 0.01%" in found.notes[0]


def matrix(seed, subjects=60, samples=4, gain=0.0):
    """Each subject has a level of their own, so that their genuine pairs are not independent."""
    rng = np.random.default_rng(seed)
    ids = np.stack(np.triu_indices(subjects * samples, 1), axis=1)
    owners = ids // samples
    genuine = owners[:, 0] == owners[:, 1]
    level = rng.normal(2.5 + gain, 0.9, subjects)[owners[:, 0]]
    scores = rng.normal(genuine * level, np.where(genuine, 0.436, 1))
    return Pairs(genuine, scores[:, None], ids, owners)


def measured(pairs, blocks=1, draws=None, **options):
    tally = Tally(None, **options)
    for rows in np.array_split(np.arange(len(pairs)), blocks):
        tally.add(pairs.at(rows))
    return tally.measure([0.01, 0.001], draws)


def test_streamed_pairs_give_the_exact_tail_in_bounded_memory():
    pairs = matrix(0, subjects=150)
    whole, streamed = measured(pairs), measured(pairs, blocks=40, limit=16_000)
    assert len(streamed.curve.impostor.scores) < 25_000 < len(whole.curve.impostor.scores)
    assert streamed.metrics.impostor == whole.metrics.impostor
    assert streamed.metrics.fnmr_at_fmr == whole.metrics.fnmr_at_fmr
    assert streamed.metrics.eer == pytest.approx(whole.metrics.eer, abs=0.005)


def test_intervals_hold_the_true_rate_though_pairs_are_dependent():
    draws = subject_draws(60, 0)
    ends = [measured(matrix(seed), draws=draws).metrics.intervals.eer for seed in range(30)]
    assert sum(low <= 0.1056 <= high for low, high in ends) >= 26
    assert np.mean(np.diff(ends)) < 0.13


def test_the_paired_test_sees_a_gain_that_the_intervals_hide():
    draws = subject_draws(60, 0)
    base, better = (measured(matrix(0, gain=gain), draws=draws) for gain in (0, 0.4))
    assert better.metrics.intervals.eer[1] > base.metrics.intervals.eer[0]
    assert paired_p(base.replicates, better.replicates)[0] < 0.01
    assert paired_p(base.replicates, base.replicates)[0] == 1
