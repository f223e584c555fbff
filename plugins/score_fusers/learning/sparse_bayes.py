"""Sparse Bayesian classification: which basis functions to keep, and their weights.

M. Tipping and A. Faul, Fast marginal likelihood maximisation for sparse Bayesian models, 2003.
"""

import numpy as np

from irisfuse.core.values import Array, Bools, Floats
from irisfuse.plugins.score_fusers.learning.bernoulli import Mode, find_mode

_BIAS_PRECISION = 1e-4
_LEAST_PRECISION = 1e-6  # separated classes would otherwise drive the weights to infinity
_LEAST_GAIN = 0.02
_STEPS = 300


def select(basis: Floats, labels: Bools, counts: Floats) -> tuple[Array, Mode]:
    """The rows of the (functions, rows) `basis` that are kept, and their weights after the bias.

    Each step adds, re-estimates or deletes the one function that promises most evidence. The
    promise rests on a Gaussian approximation, so a step is kept only if the evidence does rise.
    It therefore ends, and with a model no worse than the bias alone, which is never deleted.
    """
    basis = np.vstack([np.ones(len(labels)), basis])
    squares = basis**2
    alpha = np.full(len(basis), np.inf)
    alpha[0] = _BIAS_PRECISION
    kept = np.zeros(1, int)
    prior = np.log([(counts[labels].sum() + 0.5) / (counts[~labels].sum() + 0.5)])
    mode = find_mode(basis[kept], labels, counts, alpha[kept], prior)
    refused = np.zeros(len(basis), bool)
    refused[0] = True
    best, gains = _proposals(basis, squares, alpha, kept, mode)
    for _ in range(_STEPS):
        gains[refused] = 0
        deletions = np.isinf(best) & (gains > 0)
        chosen = int(np.argmax(gains * deletions if deletions.any() else gains))
        if gains[chosen] < _LEAST_GAIN and not deletions.any():
            break
        trial_alpha, weights = alpha.copy(), np.zeros(len(basis))
        trial_alpha[chosen], weights[kept] = best[chosen], mode.weights
        trial_kept = np.flatnonzero(np.isfinite(trial_alpha))
        trial = find_mode(
            basis[trial_kept], labels, counts, trial_alpha[trial_kept], weights[trial_kept]
        )
        if trial.log_evidence <= mode.log_evidence:
            refused[chosen] = True
            continue
        if len(trial_kept) != len(kept):
            refused[1:] = False
        alpha, kept, mode = trial_alpha, trial_kept, trial
        best, gains = _proposals(basis, squares, alpha, kept, mode)
    return kept[1:] - 1, mode


def _proposals(
    basis: Floats, squares: Floats, alpha: Floats, kept: Array, mode: Mode
) -> tuple[Floats, Floats]:
    """Each function's best precision, with the others fixed, and the log evidence it would add."""
    overlap = basis @ (basis[kept] * mode.curvature).T
    sparsity = squares @ mode.curvature - ((overlap @ mode.covariance) * overlap).sum(axis=1)
    quality = basis @ mode.residuals
    variance = mode.covariance.diagonal()
    sparsity[kept], quality[kept] = 1 / variance - alpha[kept], mode.weights / variance
    sparsity = np.maximum(sparsity, 1e-12)
    surplus = quality**2 - sparsity
    best = np.divide(sparsity**2, surplus, out=np.full_like(alpha, np.inf), where=surplus > 0)
    best = np.maximum(best, _LEAST_PRECISION)

    def twice_evidence(precision: Floats) -> Floats:
        return np.asarray(quality**2 / (precision + sparsity) - np.log1p(sparsity / precision))

    return best, (twice_evidence(best) - twice_evidence(alpha)) / 2
