"""A support vector machine with a Gaussian kernel, trained by scikit-learn."""

from dataclasses import replace
from itertools import product

import numpy as np
from pydantic import Field

from irisfuse.core.extension.contracts import State
from irisfuse.core.values import Bools, Floats
from irisfuse.plugins.score_fusers.learning.kernel import Expansion, tie_break
from irisfuse.plugins.score_fusers.learning.learner import Learner, Rows, continued

_SAMPLE = 2000
_SEARCH_SAMPLE = 700
_COSTS = (0.1, 1.0, 10.0, 100.0)
_WIDTHS = (16.0, 8.0, 4.0, 2.0)
_FOLDS = 3
_FMRS = np.geomspace(1e-4, 1e-2, 9)
_TIE_BREAK = 1e-6


class SupportVectorFuser(Learner):
    """The signed distance from the boundary of a support vector machine with balanced classes."""

    name = "svm"
    version = 1
    cost: float | None = Field(
        None, gt=0, description="C, for a thousand rows; by default cross-validated"
    )
    width: float | None = Field(
        None, gt=0, description="Of the kernel, in standard scores; by default cross-validated"
    )

    @property
    def saturates(self) -> bool:
        return True

    @property
    def vectors(self) -> int:
        """How many support vectors were kept."""
        return len(self.state.get("centres", ()))

    def learn(self, rows: Rows) -> State:
        search, final = (
            replace(sample, scores=self.filled(sample.scores))
            for sample in map(rows.sample, (_SEARCH_SAMPLE, _SAMPLE))
        )
        widths = [self.width] if self.width else np.sqrt(rows.scores.shape[1]) * np.array(_WIDTHS)
        choices = list(product([self.cost] if self.cost else _COSTS, widths))
        if len(choices) > 1:
            errors, losses = np.transpose([_held_out_error(search, *each) for each in choices])
            # Error rates within a standard error of the best are a tie, which the loss breaks.
            doubt = np.sqrt(errors.min() / search.counts[search.genuine].sum())
            choices = [choices[np.where(errors <= errors.min() + doubt, losses, np.inf).argmin()]]
        return _machine(final, np.ones(len(final.scores), bool), *choices[0]).to_state()

    def predict(self, scores: Floats) -> Floats:
        scores = self.filled(scores)
        margin = Expansion.from_state(self.state)(self.capped(scores))
        return margin + _TIE_BREAK * tie_break(scores.mean(axis=1))

    def fuse_unbounded(self, scores: Floats, quality: Floats | None = None) -> Floats:
        return self.applied(self._continued_margin, scores)

    def _continued_margin(self, scores: Floats) -> Floats:
        machine = Expansion.from_state(self.state)
        return continued(machine, self.filled(scores), self.state["typical"])


def _machine(rows: Rows, used: Bools, cost: float, width: float) -> Expansion:
    from sklearn.svm import SVC

    svc = SVC(C=cost, gamma=0.5 / width**2)
    svc.fit(rows.scores[used], rows.genuine[used], sample_weight=1000 * rows.balanced[used])
    return Expansion(svc.support_vectors_, svc.dual_coef_[0], svc.intercept_[0], width)


def _held_out_error(rows: Rows, cost: float, width: float) -> tuple[float, float]:
    """The mean FNMR at low FMRs on subjects that were held out, and their hinge loss."""
    folds = np.unique(rows.subjects, return_inverse=True)[1].reshape(-1, 2) % _FOLDS
    margins = np.zeros(len(folds))
    for fold in range(_FOLDS):
        held, used = folds[:, 0] == fold, (folds != fold).all(axis=1)
        if len(np.unique(rows.genuine[used])) < 2:
            used[:] = True
        margins[held] = _machine(rows, used, cost, width)(rows.scores[held])
    order = np.argsort(-margins)
    shares = 2 * rows.balanced[order]
    fmr, gar = np.cumsum(shares * [~rows.genuine[order], rows.genuine[order]], axis=1)
    fnmr = 1 - gar[np.searchsorted(fmr, _FMRS, "right")].mean()
    hinge = rows.balanced @ np.maximum(1 - np.where(rows.genuine, margins, -margins), 0)
    return max(float(fnmr), 0), float(hinge)
