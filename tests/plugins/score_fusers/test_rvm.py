import tracemalloc

import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics.pairwise import rbf_kernel

from irisfuse import LabelledScores, ScoreFuser
from irisfuse.core.recipe import Choice

WIDTH = 2.5


def fitted(name, training, **parameters):
    fuser = Choice(name=name, **parameters).build(ScoreFuser)
    return fuser.with_state(fuser.fit(training))


def simulated(rows, sources, share=0.35, seed=0):
    rng = np.random.default_rng(seed)
    genuine, noise = rng.random(rows) < share, rng.standard_normal((rows, sources))
    return LabelledScores(np.where(genuine[:, None], 2.5 + 1.3 * noise, noise), genuine)


def dense_probabilities(points, labels):
    """Tipping's algorithm of 2001: a kernel on every point, and all precisions updated at once."""
    kernels = rbf_kernel(points, gamma=0.5 / WIDTH**2)
    basis = np.column_stack([np.ones(len(points)), kernels])
    alpha, weights = np.append(1e-4, np.ones(len(points))), np.zeros(len(points) + 1)
    for _ in range(300):
        for _ in range(3):
            p = expit(basis @ weights)
            covariance = np.linalg.inv(basis.T * (p * (1 - p)) @ basis + np.diag(alpha))
            weights = weights + covariance @ (basis.T @ (labels - p) - alpha * weights)
        alpha[1:] = ((1 - alpha * covariance.diagonal()) / weights**2)[1:]
        kept = alpha < 1e6
        basis, alpha, weights = basis[:, kept], alpha[kept], weights[kept]
    return expit(basis @ weights), len(weights) - 1


@pytest.mark.parametrize("sources", [1, 2])
@pytest.mark.parametrize("seed", range(3))
def test_agrees_with_a_dense_reference(sources, seed):
    rows = simulated(120, sources, seed=seed)
    fuser = fitted("rvm", rows, joint=True, width=WIDTH)
    expected, vectors = dense_probabilities(fuser.standard(rows.scores), rows.genuine)
    assert np.abs(fuser.fuse(rows.scores) - expected).mean() < 0.02
    assert 1 <= fuser.vectors <= vectors + 1


def test_agrees_with_fastrvm():
    fastrvm = pytest.importorskip("fastrvm")
    rows = simulated(200, 2)
    fuser = fitted("rvm", rows, joint=True, width=WIDTH)
    standard = fuser.standard(rows.scores)
    theirs = fastrvm.RVC(gamma=0.5 / WIDTH**2, fit_intercept=True).fit(standard, rows.genuine)
    assert np.abs(fuser.fuse(rows.scores) - theirs.predict_proba(standard)[:, 1]).mean() < 0.02


def test_the_default_averages_one_machine_for_each_source():
    rows = simulated(500, 2)
    alone = [LabelledScores(rows.scores[:, [source]], rows.genuine) for source in range(2)]
    machines = [fitted("rvm", each) for each in alone]
    each = [machine.fuse(own.scores) for machine, own in zip(machines, alone, strict=True)]
    fuser = fitted("rvm", rows)
    np.testing.assert_allclose(fuser.fuse(rows.scores), np.mean(each, axis=0))
    assert fuser.vectors == sum(machine.vectors for machine in machines)


def test_a_million_rows_give_the_true_posterior_in_little_memory():
    rows, points = simulated(10**6, 1, share=0.001), np.linspace(2, 5, 7)
    tracemalloc.start()
    fuser = fitted("rvm", rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    log_odds = np.log(0.001 / 1.3) + points**2 / 2 - ((points - 2.5) / 1.3) ** 2 / 2
    np.testing.assert_allclose(fuser.fuse(points[:, None]), expit(log_odds), atol=0.05)
    assert peak < 200 * 2**20


def test_scores_that_say_nothing_give_the_prior():
    rows = simulated(2000, 2)
    rows = LabelledScores(rows.scores, np.random.default_rng(5).permutation(rows.genuine))
    assert np.abs(fitted("rvm", rows).fuse(rows.scores) - 0.35).mean() < 0.03


def test_keeps_a_fraction_of_the_svms_vectors():
    rows = simulated(1000, 2)
    assert 4 * fitted("rvm", rows).vectors <= fitted("svm", rows, cost=100, width=WIDTH).vectors
