import numpy as np
import pytest


@pytest.fixture
def assert_same_fit():
    """Two studies measured other things, with the same fusers, guards and thresholds."""

    def fitted(study):
        contenders = [outcome.contender for outcome in study.trials[0].outcomes]
        return [
            (c.thresholds, c.fusion and (c.fusion.fuser.state, c.fusion.guard)) for c in contenders
        ]

    def check(before, after):
        assert [r.d_prime for r in before.results] != [r.d_prime for r in after.results]
        np.testing.assert_equal(fitted(before), fitted(after))

    return check
