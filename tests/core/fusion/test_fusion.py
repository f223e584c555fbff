import numpy as np
import pytest

from irisfuse import LabelledScores, ModelError, PluginError, ScoreFuser
from irisfuse.core.fusion import Fusion, tail_sample

GENUINE = np.arange(1000) < 100
ROWS = LabelledScores(
    np.random.default_rng(0).normal(size=(1000, 2)) + 3 * GENUINE[:, None], GENUINE
)


class Total(ScoreFuser):
    name = "total"
    power: int = 1
    claims: bool = True

    @property
    def monotone(self):
        return self.claims

    def fuse(self, scores, quality=None):
        return np.nansum(scores**self.power, axis=1)


def test_a_monotone_fuser_runs_as_it_is():
    fusion = Fusion.fit(Total(), ROWS)
    assert not fusion.guard
    assert np.array_equal(fusion.fuse(ROWS.scores), ROWS.scores.sum(axis=1))


def test_a_false_claim_to_be_monotone_is_caught():
    fusion, rows = Fusion.fit(Total(power=2), ROWS), np.array([[-3.0, -3], [1, 1]])
    assert fusion.raw(rows).tolist() == [18, 2]
    assert np.diff(fusion.fuse(rows)) > 0


def test_an_unguarded_fuser_refuses_to_run():
    with pytest.raises(ModelError, match="'total' is not monotone and has no guard"):
        Fusion(Total(claims=False)).fuse(ROWS.scores)


def test_the_guard_needs_impostors_but_no_genuine_rows():
    impostors = ROWS.scores[~GENUINE]
    fusion = Fusion.fit(Total(claims=False), LabelledScores(impostors, np.zeros(900, bool)))
    assert fusion.fuse(np.array([[40.0, 60]])) == pytest.approx(100, rel=0.02)
    with pytest.raises(ModelError, match="impostor scores"):
        Fusion.fit(Total(claims=False), LabelledScores(impostors, np.ones(900, bool)))


@pytest.mark.parametrize(
    ("answer", "cause"),
    [(lambda scores: scores, r"returned shape \(1000, 2\)"), (lambda _: 1 / 0, "failed with Zero")],
)
def test_a_broken_fuser_is_named(answer, cause):
    class Broken(Total):
        def fuse(self, scores, quality=None):
            return answer(scores)

    with pytest.raises(PluginError, match=f"score-fuser 'total' {cause}"):
        Fusion(Broken()).fuse(ROWS.scores)


@pytest.mark.parametrize("rows", [50, 801, 830, 5000, 300_000])
def test_the_tail_sample_keeps_the_extremes_and_the_distribution(rows):
    scores = np.random.default_rng(rows).standard_normal((2 * rows, 1))
    genuine = np.arange(2 * rows) < rows
    chosen, counts = tail_sample(scores, genuine, 800)
    for label, sign in ((False, 1), (True, -1)):
        ours = genuine[chosen] == label
        kept, weights = sign * scores[chosen[ours], 0], counts[ours]
        everything = np.sort(sign * scores[genuine == label, 0])
        assert (len(kept), weights.sum()) == (min(rows, 800), rows)
        assert set(everything[-100:]) <= set(kept)
        for level in (-1, 0, 1, 2, 3):
            assert weights[kept > level].sum() == pytest.approx(
                (everything > level).sum(), rel=0.02
            )
