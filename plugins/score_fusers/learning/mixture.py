"""Gaussian mixtures, fitted to weighted rows. scikit-learn's take no weights."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from irisfuse.core.extension.contracts import State
from irisfuse.core.values import Array, Floats

_STEPS = 60
_SETTLED = 0.02  # a gain in log-likelihood that no longer matters beside the BIC's penalty


@dataclass(frozen=True, eq=False)
class Mixture:
    """A mixture of Gaussians with full covariance matrices."""

    shares: Floats
    means: Floats
    covariances: Floats

    @classmethod
    def fit(cls, points: Floats, counts: Floats, most: int, floor: Floats) -> Self:
        """The mixture of up to `most` components with the least BIC.

        `points` come in order of likeness. `floor` is added to each source's variance, or else a
        component would collapse onto one repeated score.
        """
        sources = points.shape[1]
        penalty = (1 + sources + sources * (sources + 1) / 2) * np.log(counts.sum()) / 2
        best, likelihood = cls._maximised(points, counts, 1, floor)
        for components in range(2, min(most, len(points) // (sources + 1)) + 1):
            mixture, gained = cls._maximised(points, counts, components, floor)
            if gained - likelihood > penalty * (components - len(best.shares)):
                best, likelihood = mixture, gained
            elif components > len(best.shares) + 1:
                break
        return best

    @classmethod
    def from_state(cls, state: State, prefix: str) -> Self:
        return cls(*(state[prefix + field.name] for field in fields(cls)))

    def to_state(self, prefix: str) -> State:
        return {prefix + name: value for name, value in vars(self).items()}

    def marginal(self, sources: Array) -> Self:
        """The mixture over those sources alone."""
        covariances = self.covariances[:, sources[:, None], sources]
        return type(self)(self.shares, self.means[:, sources], covariances)

    def log_density(self, points: Floats) -> Floats:
        """The log density at each of the (rows, sources) points."""
        return self._explain(points)[0]

    def _explain(self, points: Floats) -> tuple[Floats, Floats]:
        """Each point's log density, and the (components, rows) shares in it."""
        roots = np.linalg.cholesky(2 * self.covariances)
        whiten, offsets = np.linalg.inv(roots), points.T - self.means[:, :, None]
        # numpy's matrix product is slow when there is nothing to add up.
        whitened = whiten * offsets if points.shape[1] == 1 else whiten @ offsets
        volumes = np.log(np.sqrt(np.pi) * roots.diagonal(axis1=1, axis2=2)).sum(axis=1)
        logs = (np.log(self.shares) - volumes)[:, None] - np.square(whitened).sum(axis=1)
        peak = logs.max(axis=0)
        parts = np.exp(np.maximum(logs - peak, -200))
        total = parts.sum(axis=0)
        return peak + np.log(total), parts / total

    @classmethod
    def _maximised(
        cls, points: Floats, counts: Floats, components: int, floor: Floats
    ) -> tuple[Self, float]:
        """Expectation-maximisation from equal runs of the points, and the log-likelihood."""
        runs = np.arange(len(points)) * components // len(points)
        parts: Floats = (runs == np.arange(components)[:, None]).astype(float)
        likelihood = -np.inf
        for _ in range(_STEPS):
            weights = parts * counts
            mass = weights.sum(axis=1)
            weights /= mass[:, None]
            means = weights @ points
            offsets = points.T - means[:, :, None]
            covariances = (offsets * weights[:, None]) @ offsets.transpose(0, 2, 1)
            mixture = cls(mass / mass.sum(), means, covariances + np.diag(floor))
            densities, parts = mixture._explain(points)
            before, likelihood = likelihood, float(counts @ densities)
            if abs(likelihood - before) < _SETTLED:
                break
        return mixture, likelihood
