import numpy as np
import pytest

from irisfuse import LabelledScores, ScoreFuser
from irisfuse.core.fusion import Fusion
from irisfuse.core.recipe import Choice
from irisfuse.study.training.impostors import calibration_of
from irisfuse.study.training.train import MARGIN

pytestmark = pytest.mark.filterwarnings("error")

BOTH = ("left", "right")
FUSERS = {
    **{name: {"name": name} for name in ("sum", "min", "max", "product", "logistic", "plr", "rvm")},
    "svm": {"name": "svm", "cost": 10, "width": 8},
    "plr-joint": {"name": "plr", "joint": True},
    "rvm-joint": {"name": "rvm", "joint": True},
    "sum-tanh": {"name": "sum", "normalisation": "tanh"},
}


def rows(sources, impostors, genuine=0, seed=0):
    """Like an iris matcher's: the best of several rotations, and genuine scores far above."""
    rng = np.random.default_rng(seed)
    matches = 3 + rng.gamma(12, 1.2, (genuine, sources))
    scores = np.vstack([matches, 3 + 0.5 * rng.gumbel(size=(impostors, sources))])
    return LabelledScores(scores, np.arange(len(scores)) < genuine)


def calibrated(fuser, sources):
    fusion = Fusion.fit(fuser, rows(sources, 3000, 150), unbounded=True)
    none = rows(sources, 0)
    impostors = {("left",): none, ("right",): none, BOTH: rows(sources, 20_000, seed=1)}
    return fusion, calibration_of(fusion, [impostors], MARGIN)[BOTH]


@pytest.mark.parametrize(
    ("name", "sources"), [*((name, 2) for name in FUSERS), ("rvm", 6), ("svm", 4), ("svm", 6)]
)
def test_every_built_in_fuser_keeps_its_promise_and_can_decide_at_any_rate(name, sources):
    fusion, tail = calibrated(Choice(**FUSERS[name]).build(ScoreFuser), sources)
    test = rows(sources, 400_000, 1000, seed=2)
    evidence = tail(fusion.fuse(test.scores))
    assert tail.limit == np.inf
    for level in (2, 3, 4, 5):
        assert np.mean(evidence[~test.genuine] >= level) <= 10.0**-level
    assert np.mean(evidence[test.genuine] >= 6) > 0.9
    assert tail(fusion.fuse(np.full((1, sources), 40.0))) > 12


@pytest.mark.parametrize("name", ["plr", "rvm", "svm", "rvm-joint"])
def test_one_very_good_eye_outweighs_a_spoiled_one(name):
    fusion, tail = calibrated(Choice(**FUSERS[name]).build(ScoreFuser), 2)
    assert (tail(fusion.fuse(np.array([[30.0, 3], [3, 30]]))) > 6).all()


def test_a_saturating_fuser_with_no_unbounded_result_keeps_its_limit():
    class Squashed(ScoreFuser):
        name = "squashed"
        saturates = True

        def fuse(self, scores, quality=None):
            return np.tanh(np.nanmean(scores, axis=1) / 5)

    assert calibrated(Squashed(), 2)[1].limit == pytest.approx(3 / MARGIN)


def test_studies_still_get_the_rvms_probability():
    training = rows(2, 3000, 150)
    fused = Fusion.fit(Choice(name="rvm").build(ScoreFuser), training).fuse(training.scores)
    assert fused.min() >= 0 and fused.max() == pytest.approx(1, abs=1e-3)
