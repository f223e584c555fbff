import numpy as np
import pytest

from irisfuse import LabelledScores, ModelError, ScoreFuser
from irisfuse.core.archive import pack_archive, unpack_archive
from irisfuse.core.fusion import Fusion
from irisfuse.core.runtime import compiled

pytestmark = pytest.mark.filterwarnings("error")


def black_box(function):
    """A fuser that applies `function` to the scores and qualities, with 0 for missing ones."""

    class BlackBox(ScoreFuser):
        name = "black-box"

        def fuse(self, scores, quality=None):
            assert not np.isnan(scores).all(axis=1).any()
            quality = np.ones_like(scores) if quality is None else quality
            return function(np.nan_to_num(scores), np.nan_to_num(quality))

    return BlackBox()


def simulated(sources, seed=0, correlation=0.0, rows=3000):
    rng = np.random.default_rng(seed)
    genuine, noise = np.arange(rows) < rows // 10, rng.standard_normal((rows, sources + 1))
    noise = correlation**0.5 * noise[:, :1] + (1 - correlation) ** 0.5 * noise[:, 1:]
    scores = np.where(genuine[:, None], 4 + 2 * noise, noise)
    return LabelledScores(scores, genuine, quality=rng.uniform(0.2, 1, scores.shape))


def accepted(fused, rows, fmr=0.01):
    return np.mean(fused[rows.genuine] > np.quantile(fused[~rows.genuine], 1 - fmr))


HOSTILE = {
    "waves": lambda s, q: np.sin(3 * s).sum(axis=1),
    "chaos": lambda s, q: np.sin(1e3 * s.sum(axis=1) + s[:, 0] ** 2),
    "chaos with quality": lambda s, q: np.cos(50 * (s * q).sum(axis=1)),
    "waves with quality": lambda s, q: np.sin(3 * s * q).sum(axis=1),
    "holes": lambda s, q: np.where(s[:, 0] > 5, np.nan, np.where(s[:, -1] < -2, -1e300, s[:, 0])),
    "constant": lambda s, q: np.zeros(len(s)),
}


@pytest.mark.parametrize("function", HOSTILE)
@pytest.mark.parametrize("sources", [1, 2, 4, 5])
def test_a_row_never_ranks_lower_for_being_more_alike(function, sources):
    fusion = Fusion.fit(black_box(HOSTILE[function]), simulated(sources, rows=300))
    rng, shape = np.random.default_rng(sources), (20_000, sources)
    scores = rng.standard_normal(shape) * 10 ** rng.uniform(-1, 3, (shape[0], 1))
    knots = fusion.guard["knots"][:sources]
    at_knots = knots[np.arange(sources), rng.integers(knots.shape[1], size=shape)]
    scores = np.where(rng.random(shape) < 0.4, at_knots, scores)
    scores[rng.random(shape) < 0.15] = np.nan
    quality = rng.random(shape)
    fused = fusion.fuse(scores, quality)
    assert np.array_equal(np.isnan(fused), np.isnan(scores).all(axis=1))
    steps = 10 ** rng.uniform(-15, 3, shape) * (rng.random(shape) < 0.6)
    for higher in (scores + steps, np.nextafter(scores, np.inf), scores + np.inf):
        assert not (fusion.fuse(higher, quality) < fused).any()
    for lower in (scores - steps, np.nextafter(scores, -np.inf), scores - np.inf):
        assert not (fusion.fuse(lower, quality) > fused).any()


@pytest.mark.parametrize(
    ("sources", "function", "tolerance"),
    [
        (12, lambda s, q: np.arcsinh(s).sum(axis=1), 0.002),
        (5, lambda s, q: (s * q).sum(axis=1), 0.01),
        (2, lambda s, q: np.logaddexp(*s.T), 0.02),
        (2, lambda s, q: np.logaddexp(*(s * q).T), 0.1),
        (4, lambda s, q: np.logaddexp.reduce(s, axis=1), 0.1),
    ],
)
def test_a_fuser_that_already_rises_keeps_its_values(sources, function, tolerance):
    fusion, test = Fusion.fit(black_box(function), simulated(sources)), simulated(sources, 1)
    guarded, raw = fusion.fuse(test.scores, test.quality), fusion.raw(test.scores, test.quality)
    assert np.abs(guarded - raw).mean() < tolerance


@pytest.mark.parametrize(
    "function",
    [
        lambda s, q: np.sort(s, axis=1)[:, -2:].sum(axis=1),
        lambda s, q: np.exp(np.minimum(10 * s.sum(axis=1), 600)),
        lambda s, q: np.tanh((s * q).sum(axis=1) / 30),
    ],
)
def test_many_mixed_sources_keep_their_accuracy(function):
    training, test = (simulated(7, seed, correlation=0.6) for seed in range(2))
    fusion = Fusion.fit(black_box(function), training)
    guarded, raw = fusion.fuse(test.scores, test.quality), fusion.raw(test.scores, test.quality)
    assert accepted(guarded, test) > accepted(raw, test) - 0.02


@pytest.mark.parametrize("bias", [-5, 5])
@pytest.mark.parametrize("sources", [1, 2, 3, 6])
def test_drift_to_a_bias_lifts_no_impostor_and_sinks_no_strong_match(sources, bias):
    def drifting(scores, quality):
        mean = scores.mean(axis=1)
        near = (np.abs(mean - 4) < 8) & (np.ptp(scores, axis=1) < 1 + np.abs(mean))
        return np.where(near, np.tanh((mean - 2) / 4), bias)

    training, test = (simulated(sources, seed, correlation=0.99) for seed in range(2))
    training.scores[-1] = -50
    fusion = Fusion.fit(black_box(drifting), training)
    guarded = fusion.fuse(test.scores)
    assert accepted(guarded, test) > accepted(test.scores.mean(axis=1), test) - 0.03
    low, high = fusion.fuse(np.repeat([[-500.0], [500]], sources, axis=1))
    assert low < np.median(guarded[~test.genuine])
    assert high > guarded.max()


def test_the_result_is_the_same_from_a_file_and_in_any_batch():
    fusion, rows = Fusion.fit(black_box(HOSTILE["chaos"]), simulated(2)), simulated(2, rows=40_000)
    _, states = unpack_archive(pack_archive({}, {"guard": fusion.guard}), "file")
    restored, whole = Fusion(fusion.fuser, states["guard"]), fusion.fuse(rows.scores)
    assert np.array_equal(restored.fuse(rows.scores[::-1])[::-1], whole)
    assert restored.fuse(rows.scores[[-1]]) == whole[-1]


@pytest.mark.parametrize("key", ["axes", "knots", "tables", "scale", "form"])
def test_a_damaged_guard_is_refused(key):
    fusion = Fusion.fit(black_box(HOSTILE["chaos"]), simulated(2, rows=300))
    array = fusion.guard[key]
    for damaged in (array[..., :1], array[0], np.full(array.shape, np.nan), np.array("x")):
        with pytest.raises(ModelError, match="guard is damaged"):
            Fusion(fusion.fuser, fusion.guard | {key: damaged}).fuse(np.zeros((1, 2)))


@pytest.mark.parametrize("sources", [1, 2, 5])
def test_a_few_rows_get_the_same_result_without_compiled_code(sources, monkeypatch):
    fusion = Fusion.fit(black_box(HOSTILE["chaos with quality"]), simulated(sources, rows=300))
    rows = simulated(sources, seed=1, rows=300)
    rows.scores[::7, 0], rows.scores[1::9, -1], rows.scores[2::9] = np.nan, np.inf, -1e300
    results = []
    for patience in (np.inf, -1):
        monkeypatch.setattr(compiled, "_patience", patience)
        results.append(fusion.fuse(rows.scores, rows.quality))
    np.testing.assert_array_equal(*results)
