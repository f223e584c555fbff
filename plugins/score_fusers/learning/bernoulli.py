"""The most probable weights of a logistic model under a Gaussian prior."""

from dataclasses import dataclass

import numpy as np

from irisfuse.core.values import Bools, Floats

_STEPS = 100
_SETTLED = 1e-6


@dataclass(frozen=True, eq=False)
class Mode:
    """The posterior's peak, and the Laplace approximation around it."""

    weights: Floats
    covariance: Floats
    residuals: Floats
    """For each row, its count times its label minus its probability."""
    curvature: Floats
    """For each row, its count times the variance of its label."""
    log_evidence: float


def sigmoid(logits: Floats) -> Floats:
    """The probability that has those log-odds."""
    return np.asarray(1 / (1 + np.exp(-np.maximum(logits, -700))))


def find_mode(basis: Floats, labels: Bools, counts: Floats, alpha: Floats, start: Floats) -> Mode:
    """Find the most probable weights by Newton's method with step halving.

    `basis` is (functions, rows), and `alpha` holds the prior precision of each function's weight.
    """
    signs = 1.0 - 2 * labels

    def cost(weights: Floats) -> tuple[float, Floats]:
        wrong = signs * (weights @ basis)
        losses = np.maximum(wrong, 0) + np.log1p(np.exp(-np.abs(wrong)))
        return float(counts @ losses + 0.5 * alpha @ weights**2), wrong

    weights, (lowest, wrong) = start, cost(start)
    for _ in range(_STEPS):
        errors = sigmoid(wrong)
        residuals, curvature = -signs * counts * errors, counts * errors * (1 - errors)
        hessian = (basis * curvature) @ basis.T
        # The relative term keeps it invertible when two functions are almost the same.
        hessian.flat[:: len(alpha) + 1] += alpha + 1e-12 * hessian.diagonal()
        covariance = np.linalg.inv(hessian)
        gradient = basis @ residuals - alpha * weights
        step = covariance @ gradient
        while gradient @ step > _SETTLED and (trial := cost(weights + step))[0] >= lowest:
            step /= 2
        if not gradient @ step > _SETTLED:
            break
        weights, (lowest, wrong) = weights + step, trial
    log_evidence = 0.5 * (np.log(alpha).sum() - np.linalg.slogdet(hessian)[1]) - lowest
    return Mode(weights, covariance, residuals, curvature, float(log_evidence))
