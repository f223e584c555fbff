"""The checks of a score fuser."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from irisfuse.core.extension.contracts import LabelledScores, ScoreFuser
from irisfuse.core.fusion import Fusion, count_inversions
from irisfuse.core.pipeline import Pipeline
from irisfuse.core.recipe import Recipe
from irisfuse.core.values import UNITS, Floats
from irisfuse.kit.checks.checker import Checker, NotApplicableError, require, seconds_each
from irisfuse.kit.checks.eyes import rendered_eyes, separation

_TIMED_ROWS = 20_000
_OF_ANY_RESULT = (*Checker.checks, "rows", "missing", "direction", "extremes")
"""The checks that both `fuse` and `fuse_unbounded` must pass."""


class ScoreFuserChecker(Checker[ScoreFuser]):
    """Tries a score fuser on two sources, as a gallery with one encoder has."""

    checks = (*_OF_ANY_RESULT, "monotone", "saturates", "unbounded")

    def method(self, fuser: ScoreFuser) -> Callable[..., Floats]:
        """The method under test, wrapped in a check of the shape that it returns."""
        return Fusion(fuser).raw

    def fit(self, training: LabelledScores | None = None) -> ScoreFuser:
        """The fuser, fitted on the given scores or else on simulated ones."""
        fuser = self.component
        return (
            fuser.with_state(fuser.fit(training or _simulated())) if fuser.needs_fitting else fuser
        )

    def inputs(self) -> list[LabelledScores]:
        """Rows of scores, with their `quality` and without it."""
        rows = _simulated(seed=1)
        return [rows, replace(rows, scores=rows.scores.astype(np.float32), quality=None)]

    def call(self, component: ScoreFuser, given: LabelledScores) -> Floats:
        """The fused scores."""
        return self.method(component)(given.scores, given.quality)

    def check_rows(self) -> None:
        """A row's score does not depend on the rows that come with it."""
        scores, fuse = _simulated(seed=1).scores, self.method(self.fitted)
        alone = np.concatenate([fuse(scores[[row]]) for row in range(0, len(scores), 50)])
        require(
            np.allclose(alone, fuse(scores)[::50], rtol=1e-4, equal_nan=True),
            "A row scores differently alone than among others. Learn scales in fit, not in fuse.",
        )

    def check_missing(self) -> None:
        """A row with a source has a score, and a row with none has NaN."""
        rows = _simulated(missing=0.3)
        empty = np.isnan(rows.scores).all(axis=1)
        for fuser in (self.fitted, self.fit(rows)):
            fused = self.call(fuser, rows)
            require(np.isfinite(fused[~empty]).all(), "A row that lacks one source got no score.")
            require(np.isnan(fused[empty]).all(), "A row with no source got a score, not NaN.")

    def check_direction(self) -> None:
        """Genuine rows score above impostor rows."""
        rows = _simulated(seed=1)
        auc = separation(self.call(self.fitted, rows), rows.genuine)["auc"]
        require(auc > 0.7, f"Genuine rows must score above impostors, but the AUC is {auc:.2f}.")

    def check_extremes(self) -> None:
        """Awkward training scores, and scores far beyond them, give finite results."""
        rows = _simulated()
        awkward = {
            "integer scores": rows.scores.round(),
            "perfectly separated classes": rows.scores + 300 * rows.genuine[:, None],
        }
        for what, scores in awkward.items():
            fuse = self.method(self.fit(replace(rows, scores=scores)))
            require(np.isfinite(fuse(scores)).all(), f"It gives NaN or infinity on {what}.")
        far = self.method(self.fitted)(np.array([[500.0, 500], [500, 0], [-500, -500]]))
        require(np.isfinite(far).all(), "It gives NaN or infinity far from its training scores.")

    def check_monotone(self) -> None:
        """A fuser that says it is monotone never lowers its result when a score rises."""
        if not self.fitted.monotone:
            raise NotApplicableError("It does not claim to be, so the guard makes it so.")
        count = count_inversions(Fusion(self.fitted).raw, _simulated(seed=1, missing=0.1))
        require(not count, f"Raising scores lowered {count} rows. Let monotone be False.")

    def check_saturates(self) -> None:
        """A fuser with a ceiling says so, or else a model would extrapolate its tail."""
        require(
            self.fitted.saturates or _keeps_rising(self.method(self.fitted)),
            "Its result stops rising for very high scores. Let saturates be True.",
        )

    def check_unbounded(self) -> None:
        """`fuse_unbounded` passes the checks of `fuse` and keeps rising, as models decide by it."""
        if all(
            self.fitted.fuse_unbounded(given.scores, given.quality) is None
            for given in self.inputs()
        ):
            raise NotApplicableError("It has no fuse_unbounded, so models decide by fuse.")
        checker = _UnboundedChecker(self.component)
        for check in _OF_ANY_RESULT:
            outcome = checker.run(check)
            require(outcome.status != "failed", f"fuse_unbounded fails {check}: {outcome.detail}")
        require(
            _keeps_rising(checker.method(self.fitted)),
            "fuse_unbounded stops rising for very high scores. Return log-odds or the like.",
        )

    def figures(self) -> dict[str, float]:
        """The time to fit and to fuse, and the separation with both eyes under the guard."""
        training, test = _rendered(training=True), _rendered(training=False)
        fusion = Fusion.fit(self.component, training)
        many = np.resize(test.scores, (_TIMED_ROWS, 2))
        return {
            "fit_ms": 1e3 * seconds_each(self.fit, [training]),
            "row_ns": 1e9 * seconds_each(fusion.raw, [many] * 3) / _TIMED_ROWS,
            **separation(fusion.fuse(test.scores, test.quality), test.genuine),
        }


class _UnboundedChecker(ScoreFuserChecker):
    """Runs a score fuser's checks on `fuse_unbounded` in place of `fuse`."""

    def method(self, fuser: ScoreFuser) -> Callable[..., Floats]:
        def fuse(scores: Floats, quality: Floats | None = None) -> Floats:
            fused = fuser.fuse_unbounded(scores, quality)
            require(fused is not None, "It returned None for some rows, and scores for others.")
            result = np.asarray(fused)
            require(
                result.shape == (len(scores),),
                f"It returned shape {result.shape} for {len(scores)} rows.",
            )
            return result

        return fuse


def _keeps_rising(fuse: Callable[..., Floats]) -> bool:
    """Whether the result still rises markedly for scores far above those of training."""
    fused = fuse(np.repeat([[2.0], [20], [200], [2000]], 2, axis=1))
    return bool(fused[3] - fused[2] > 0.01 * abs(fused[1] - fused[0]))


def _simulated(seed: int = 0, missing: float = 0) -> LabelledScores:
    """Scores like an iris matcher's, with some overlap between the classes."""
    rng = np.random.default_rng(seed)
    reference = rng.integers(30, size=600)
    genuine = np.arange(600) < 100
    probe = np.where(genuine, reference, (reference + rng.integers(1, 30, 600)) % 30)
    scores = np.where(genuine[:, None], rng.gamma(4, 3, (600, 2)), rng.gamma(9, 0.25, (600, 2)))
    scores[rng.random(scores.shape) < missing] = np.nan
    quality = np.where(np.isnan(scores), np.nan, rng.uniform(0.4, 1, scores.shape))
    return LabelledScores(scores, genuine, np.column_stack([reference, probe]), quality)


@cache
def _rendered(training: bool) -> LabelledScores:
    eyes, pipeline = rendered_eyes(training), Pipeline.of(Recipe())
    scores, quality, (subjects, _) = zip(*(eyes.scores(pipeline, u) for u in UNITS), strict=True)
    genuine = subjects[:, 0] == subjects[:, 1]
    return LabelledScores(np.column_stack(scores), genuine, subjects, np.column_stack(quality))
