import numpy as np
import pytest

from irisfuse import LabelledScores, ModelError, ScoreFuser
from irisfuse.core.fusion import Fusion
from irisfuse.core.recipe import Choice

pytestmark = pytest.mark.filterwarnings("error")

FUSERS = {
    **{name: {"name": name, "normalisation": "z-score"} for name in ("sum", "min", "max")},
    "product": {"name": "product", "normalisation": "min-max"},
    "sum-median": {"name": "sum", "normalisation": "median"},
    "sum-tanh": {"name": "sum", "normalisation": "tanh"},
    "logistic": "logistic",
    "plr": "plr",
    "plr-joint": {"name": "plr", "joint": True},
    "rvm": "rvm",
    "rvm-joint": {"name": "rvm", "joint": True},
    "svm": {"name": "svm", "cost": 10, "width": 6},
}


@pytest.fixture(params=FUSERS)
def fuser(request):
    return Choice.model_validate(FUSERS[request.param]).build(ScoreFuser)


def simulated(sources=2, impostors=1500, genuine=100, gap=7, seed=0):
    labels = np.arange(impostors + genuine) < genuine
    noise = np.random.default_rng(seed).standard_normal((len(labels), sources))
    return LabelledScores(noise + gap * labels[:, None], labels)


def accepted(fused, rows):
    """The share of genuine rows that beat all but one impostor in 500."""
    assert np.isfinite(fused).all()
    return np.mean(fused[rows.genuine] > np.quantile(fused[~rows.genuine], 0.998))


def both(fuser, training):
    fusion = Fusion.fit(fuser, training)
    return fusion.raw, fusion.fuse


@pytest.mark.parametrize("sources", [1, 3, 9])
def test_any_number_of_sources_on_any_scales(fuser, sources):
    training, test = simulated(sources, 600), simulated(sources, seed=1)
    scale = 10.0 ** np.linspace(-4, 4, sources)
    for fuse in both(fuser, LabelledScores(scale * (training.scores + 50), training.genuine)):
        assert accepted(fuse(scale * (test.scores + 50)), test) > 0.97


@pytest.mark.parametrize("seen", [False, True])
def test_missing_sources(fuser, seen):
    training, test = simulated(3), simulated(3, seed=1)
    if seen:
        training.scores[np.arange(1600), np.arange(1600) % 3] = np.nan
    for fuse in both(fuser, training):
        for hidden in ([1, np.nan, 1], [np.nan, np.nan, 1]):
            assert accepted(fuse(test.scores * hidden), test) > 0.95
        assert np.isnan(fuse(np.full((2, 3), np.nan))).all()
        assert fuse(np.empty((0, 3))).shape == (0,)


def test_a_source_that_training_never_showed_earns_no_match(fuser):
    training, test = simulated(), simulated(seed=1)
    training.scores[:, 1] = np.nan
    for fuse in both(fuser, training):
        assert accepted(fuse(test.scores), test) > 0.97
        alone, typical = fuse(np.array([[np.nan, 50], [1.5, np.nan]]))
        assert alone < typical


def test_integer_scores(fuser):
    training, test = simulated(), simulated(seed=1)
    for fuse in both(
        fuser, LabelledScores((training.scores / 2).round().astype(int), training.genuine)
    ):
        assert accepted(fuse((test.scores / 2).round().astype(int)), test) > 0.97


def test_perfectly_separated_classes_stay_separated(fuser):
    training, test = simulated(gap=300), simulated(gap=300, seed=1)
    for fuse in both(fuser, training):
        fused = fuse(test.scores)
        assert fused[test.genuine].min() > fused[~test.genuine].max()


def test_extreme_imbalance(fuser):
    test = simulated(seed=1)
    for fuse in both(fuser, simulated(impostors=70_000, genuine=4)):
        assert accepted(fuse(test.scores), test) > 0.97


def test_scores_far_beyond_training_keep_their_order(fuser):
    far = np.repeat([[12.0], [30], [100], [101], [500], [900], [5000]], 2, axis=1)
    for fuse in both(fuser, simulated()):
        fused = fuse(far)
        assert np.isfinite(fused).all()
        assert (np.diff(fused) > 0).all()
        assert fused[0] > fuse(np.array([[2.5, 2.5]]))[0]
        assert not np.isnan(fuse(np.array([[np.inf, -np.inf], [1e300, 0]]))).any()


@pytest.mark.parametrize("seen", [False, True])
def test_an_undeclared_failure_code_changes_nothing_else(fuser, seen):
    training, test = simulated(), simulated(seed=1)
    clean = Fusion.fit(fuser, training).raw(test.scores)
    if seen:
        training.scores[::100, 0] = -999
    raw, guarded = both(fuser, training)
    assert accepted(raw(test.scores), test) >= accepted(clean, test) - 0.01
    failed = test.scores[~test.genuine].copy()
    failed[:, 0] = -999
    for fuse in (raw, guarded):
        assert fuse(failed).max() < np.quantile(fuse(test.scores[test.genuine]), 0.05)


@pytest.mark.parametrize(
    "scores", [[[5.0, 5], [0, 0]], [[1.0, 1], [1, 1], [1, 1]], [[0.0, 3], [5, 3], [6, 3]]]
)
def test_the_least_training_still_gives_a_usable_model(fuser, scores):
    scores = np.array(scores)
    for fuse in both(fuser, LabelledScores(scores, np.arange(len(scores)) == 0)):
        assert np.isfinite(fuse(np.array([[0.0, 0], [9, np.nan]]))).all()


def test_misuse_is_named(fuser):
    rows = simulated(impostors=200)
    with pytest.raises(ModelError, match="must be fitted"):
        fuser.fuse(rows.scores)
    with pytest.raises(ModelError, match="no source has both"):
        fuser.fit(simulated(genuine=0))
    for fuse in both(fuser, rows):
        with pytest.raises(ModelError, match="fitted on 2 sources, not on 3"):
            fuse(np.zeros((4, 3)))
