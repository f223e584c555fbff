import numpy as np
import pytest
from scipy.stats import multivariate_normal, norm
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from irisfuse import LabelledScores, ScoreFuser
from irisfuse.core.recipe import Choice


def fitted(name, training, **parameters):
    fuser = Choice(name=name, **parameters).build(ScoreFuser)
    return fuser.with_state(fuser.fit(training))


def simulated(rows, sources=2, share=0.3, gap=2.0, seed=0):
    rng = np.random.default_rng(seed)
    genuine = rng.random(rows) < share
    return LabelledScores(rng.standard_normal((rows, sources)) + gap * genuine[:, None], genuine)


def test_plr_recovers_the_true_log_likelihood_ratio():
    points = np.random.default_rng(1).uniform(-0.5, 2.5, (200, 2))
    truth = (norm.logpdf(points, 2) - norm.logpdf(points)).sum(axis=1)
    assert np.abs(fitted("plr", simulated(50_000)).fuse(points) - truth).mean() < 0.2


def test_joint_plr_sees_correlation_and_integrates_a_missing_source_out():
    rows, mixing = simulated(50_000, gap=0), np.array([[1, 0.8], [0, 0.6]])
    rows = LabelledScores(rows.scores @ mixing + 2 * rows.genuine[:, None], rows.genuine)
    fuser, points = fitted("plr", rows, joint=True), np.repeat([[0.0], [1], [2]], 2, axis=1)
    density = multivariate_normal(cov=mixing.T @ mixing).logpdf
    np.testing.assert_allclose(fuser.fuse(points), density(points - 2) - density(points), atol=0.3)
    np.testing.assert_allclose(fuser.fuse(points * [1, np.nan]), [-2, 0, 2], atol=0.3)


def test_plr_chooses_the_number_of_components():
    rows = simulated(3000, sources=1, gap=6)
    rows.scores[np.flatnonzero(rows.genuine)[::2]] += 30
    state = fitted("plr", rows).state
    assert (len(state["0.impostor.shares"]), len(state["0.genuine.shares"])) == (1, 2)


def test_plr_does_not_collapse_onto_integer_scores():
    rows = simulated(20_000, sources=1, gap=4)
    fuser = fitted("plr", LabelledScores((rows.scores / 2).round(), rows.genuine))
    assert (np.diff(fuser.fuse(np.linspace(0, 2, 21)[:, None])) > 0).all()


def test_logistic_on_its_sample_agrees_with_scikit_learn_on_all_rows():
    rows = simulated(200_000, share=0.01)
    converged = LogisticRegression(tol=1e-9).fit(rows.scores, rows.genuine)
    theirs = converged.decision_function(rows.scores)
    assert np.abs(fitted("logistic", rows).fuse(rows.scores) - theirs).mean() < 0.01


def test_logistic_is_monotone_only_without_negative_weights():
    rows = simulated(500)
    assert fitted("logistic", rows).monotone
    assert not fitted("logistic", LabelledScores(rows.scores * [1, -1], rows.genuine)).monotone


def test_svm_is_scikit_learns_with_balanced_classes():
    rows = simulated(1000, share=0.1)
    fuser = fitted("svm", rows, cost=3, width=2)
    standard = fuser.standard(rows.scores)
    svc = SVC(C=3, gamma=1 / 8, class_weight="balanced").fit(standard, rows.genuine)
    np.testing.assert_allclose(fuser.fuse(rows.scores), svc.decision_function(standard), atol=0.02)
    assert fuser.vectors == pytest.approx(len(svc.support_), abs=3)


def test_svm_cross_validates_a_kernel_narrow_enough_for_the_classes():
    rng = np.random.default_rng(0)
    genuine = np.arange(600) < 200
    scores = rng.normal(0, 0.3, 600) + np.where(genuine, 2, 4 * rng.integers(2, size=600))
    reference = np.arange(600) % 12
    subjects = np.column_stack(
        [reference, np.where(genuine, reference, rng.permutation(reference))]
    )
    fused = fitted("svm", LabelledScores(scores[:, None], genuine, subjects)).fuse(scores[:, None])
    assert np.mean((fused > 0) == genuine) > 0.98
