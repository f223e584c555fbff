import numpy as np
import pytest

from irisfuse import InputError, LabelledScores, ScoreFuser
from irisfuse.core.recipe import Choice

NAN = np.nan
ROWS = np.array([[1, 4], [9, NAN], [NAN, NAN]])


def rule(name, **parameters):
    return Choice(name=name, **parameters).build(ScoreFuser)


@pytest.mark.parametrize(
    ("name", "expected"), [("sum", 2.5), ("min", 1), ("max", 4), ("product", 2)]
)
def test_a_plain_rule_needs_no_fitting_and_uses_the_present_sources(name, expected):
    assert not rule(name).needs_fitting
    np.testing.assert_allclose(rule(name).fuse(ROWS), [expected, 9, NAN])


def test_weights_are_shared_among_the_present_sources():
    np.testing.assert_allclose(rule("sum", weights=[1, 2]).fuse(ROWS), [3, 9, NAN])
    np.testing.assert_allclose(rule("sum", weights=[0, 2]).fuse(ROWS), [4, NAN, NAN])


@pytest.mark.parametrize(
    ("weights", "cause"),
    [([1, -1], "greater than or equal"), ([0, 0], "above 0"), ([1, 1, 1], "3 weights for 2")],
)
def test_bad_weights_are_refused(weights, cause):
    with pytest.raises(InputError, match=cause):
        rule("sum", weights=weights).fuse(ROWS)


def test_normalisations_follow_their_formulas_and_ignore_a_failure_code():
    rng = np.random.default_rng(0)
    scores = np.concatenate([rng.normal(0.8, 0.05, 200), rng.normal(0.5, 0.02, 2000)])
    training = LabelledScores(np.append(scores, [-1] * 9)[:, None], np.arange(2209) < 200)

    def normalised(normalisation):
        fuser = rule("sum", normalisation=normalisation)
        return fuser.with_state(fuser.fit(training)).fuse(scores[:, None])

    centred = scores - np.median(scores)
    np.testing.assert_allclose(normalised("min-max"), (scores - scores.min()) / np.ptp(scores))
    np.testing.assert_allclose(normalised("z-score"), (scores - scores.mean()) / scores.std())
    np.testing.assert_allclose(normalised("median"), centred / np.median(np.abs(centred)))
    standard = 100 * np.arctanh(2 * normalised("tanh")[:200] - 1)
    assert abs(standard.mean()) < 0.2
    assert 1 < standard.std() < 1.8, "Hampel's deviation discounts the tails"


def test_two_negative_scores_make_no_high_product():
    fused = rule("product").fuse(np.array([[-9.0, -9], [-1, -1], [0, 0], [0.1, 0.1]]))
    assert (np.diff(fused) > 0).all()


@pytest.mark.parametrize("name", ["sum", "min", "max", "product"])
@pytest.mark.parametrize("normalisation", ["none", "z-score", "tanh"])
def test_rules_are_monotone_to_the_last_bit(name, normalisation):
    rng = np.random.default_rng(0)
    scores = rng.standard_normal((20_000, 3)) * 10 ** rng.uniform(-7, 4, (20_000, 1))
    scores[rng.random(scores.shape) < 0.1] = NAN
    fuser = rule(name, normalisation=normalisation)
    fuser = fuser.with_state(fuser.fit(LabelledScores(scores, np.arange(20_000) < 500)))
    assert fuser.monotone
    assert not (fuser.fuse(np.nextafter(scores, np.inf)) < fuser.fuse(scores)).any()
