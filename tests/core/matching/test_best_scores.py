import numpy as np
import pytest

from irisfuse.core.matching.best_scores import BestScores


@pytest.mark.parametrize("seed", range(5))
def test_all_parts_come_from_the_one_sample_with_the_highest_sum(seed):
    rng = np.random.default_rng(seed)
    scores, coverage = rng.random((2, 2, 40), np.float32)
    owners, best = rng.integers(0, 5, 40), BestScores.none(parts=2, subjects=6)
    for some in (slice(0, 15), slice(15, 40)):
        best.add(owners[some], BestScores(scores, coverage, np.ones(40, np.int32))[some])
    for subject in range(5):
        column = np.where(owners == subject, scores.sum(axis=0), -1).argmax()
        assert np.array_equal(best.scores[:, subject], scores[:, column])
        assert np.array_equal(best.coverage[:, subject], coverage[:, column])
        assert best.tries[subject] == np.count_nonzero(owners == subject)
    assert np.isnan(best.scores[:, 5]).all()
