"""A score fuser as models and studies run it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from irisfuse.core.errors import ModelError
from irisfuse.core.extension.checked import blaming, broken
from irisfuse.core.extension.contracts import LabelledScores, ScoreFuser, State
from irisfuse.core.fusion.guard import Guard
from irisfuse.core.fusion.guard_fitting import Fuse, fit_guard
from irisfuse.core.runtime.blas import one_blas_thread
from irisfuse.core.values import Array, Bools, Floats

_GUARD_SAMPLE = 2000
_SORTED = 32_768
_TRIALS = 500
_UNBOUNDED = "unbounded"


@dataclass(frozen=True, eq=False)
class Fusion:
    """A fitted score fuser, with the guard that keeps it monotone. Make one with `fit`.

    Attributes
    ----------
    fuser
        The plugin, with what it has learned.
    guard
        The guard's tables. Empty if the fuser needs none.
    """

    fuser: ScoreFuser
    guard: State = field(default_factory=dict)

    @classmethod
    @one_blas_thread
    def fit(cls, fuser: ScoreFuser, training: LabelledScores, *, unbounded: bool = False) -> Self:
        """Fit a fuser and its guard. One that says it is monotone, and proves so, gets no guard.

        Parameters
        ----------
        fuser
            An unfitted score fuser.
        training
            Genuine and impostor rows.
        unbounded
            Make `fuse` follow the fuser's `fuse_unbounded`, if it has that method.
            Models are fitted this way, so that they can be calibrated to any false match rate.

        Raises
        ------
        ModelError
            If the rows lack a class that the fuser or the guard learns from.
        PluginError
            If the fuser fails.
        """
        with blaming(fuser):
            bare = cls(fuser.with_state(fuser.fit(training)) if fuser.needs_fitting else fuser)
            fuser, rows = bare.fuser, training.scores[:1]
            quality = None if training.quality is None else training.quality[:1]
            continued = unbounded and fuser.fuse_unbounded(rows, quality) is not None
            if fuser.monotone and not continued and not count_inversions(bare.raw, training):
                return bare
        fuse = partial(bare._checked, fuser.fuse_unbounded if continued else fuser.fuse)
        guard = fit_guard(fuse, *_guard_sample(training), unbounded)
        return cls(fuser, (guard | {_UNBOUNDED: np.array(True)}) if continued else guard)

    @property
    def saturates(self) -> bool:
        """Whether the result of `fuse` has a ceiling, and so no tail for calibration to extend."""
        return self.fuser.saturates and _UNBOUNDED not in self.guard

    def fuse(self, scores: Floats, quality: Floats | None = None) -> Floats:
        """Fuse each row under the guard.

        Parameters
        ----------
        scores
            (rows, sources). Higher is more alike, and a missing source is NaN.
        quality
            (rows, sources), if known: the share of each source's bits that could be compared.

        Returns
        -------
        array
            (rows,) scores. Of two rows with the same sources present and the same qualities, one
            that is at least as alike on every source never scores lower.
        """
        if self.guard:
            return self._guard(scores, quality)
        if not self.fuser.monotone:
            raise ModelError(
                f"The score fuser {self.fuser.name!r} is not monotone and has no guard. "
                "Fit it on training scores first."
            )
        return self.raw(scores, quality)

    def raw(self, scores: Floats, quality: Floats | None = None) -> Floats:
        """The fuser's own result without the guard, for the same arguments as `fuse`."""
        return self._checked(self.fuser.fuse, scores, quality)

    def _checked(self, method: Callable[..., Any], scores: Floats, quality: Any) -> Floats:
        with blaming(self.fuser):
            fused = np.asarray(method(scores, quality))
        if fused.shape != (len(scores),):
            raise broken(self.fuser, f"returned shape {fused.shape} for {len(scores)} rows")
        return fused

    @cached_property
    def _guard(self) -> Guard:
        return Guard(self.guard)


def count_inversions(fuse: Fuse, rows: LabelledScores) -> int:
    """Count, in a sample of the rows, those that rank lower once some of their scores rise."""
    rng = np.random.default_rng(0)
    classes = np.flatnonzero(rows.genuine), np.flatnonzero(~rows.genuine)
    some = np.concatenate([rng.choice(each, _TRIALS * bool(len(each))) for each in classes])
    some = some[np.isfinite(rows.scores[some]).any(axis=1)]
    if not len(some):
        return 0
    scores = rows.scores[some].astype(float)
    quality = None if rows.quality is None else rows.quality[some]
    finite = np.where(np.isfinite(scores), scores, 0)
    steps = np.abs(finite - rng.permutation(finite)) * (rng.random(scores.shape) < 0.5)
    steps *= 10 ** rng.uniform(-2, 1, (len(some), 1))
    return int((fuse(scores + steps, quality) < fuse(scores, quality)).sum())


def tail_sample(scores: Floats, genuine: Bools, size: int) -> tuple[Array, Floats]:
    """Choose at most `size` rows of each class. Return their indices, and their weights in rows.

    The decision lies among the highest impostors and the lowest genuine rows, which a uniform
    sample would lose. Those are all kept, and the others ever more thinly. `scores` must be on
    one scale across sources.
    """
    highest, total = np.full(len(scores), np.nan), np.zeros(len(scores))
    for column in scores.T:
        np.fmax(highest, column, out=highest)
        np.add(total, column, out=total, where=~np.isnan(column))
    likeness = highest + total / scores.shape[1]
    chosen, counts = [], []
    for members, sign in ((~genuine, -1), (genuine, 1)):
        rows = np.flatnonzero(members & ~np.isnan(likeness))
        edges = np.arange(min(len(rows), size) + 1)
        if len(rows) > size:
            whole = size // 8
            thinned = np.geomspace(whole, len(rows), size - whole + 1).round().astype(int)
            edges = np.maximum(edges, np.concatenate([edges[:whole], thinned]))
        chosen.append(rows[_of_rank(sign * likeness[rows], (edges[:-1] + edges[1:]) // 2)])
        counts.append(np.diff(edges))
    return np.concatenate(chosen), np.concatenate(counts).astype(float)


def _of_rank(keys: Floats, ranks: Array) -> Array:
    """The indices of the keys with those ranks: exact for the lowest, and estimated for others."""
    if len(keys) <= 2 * _SORTED:
        return np.argsort(keys)[ranks]
    lowest, others = np.split(np.argpartition(keys, _SORTED), [_SORTED])
    others = others[np.random.default_rng(0).integers(len(others), size=_SORTED)]
    order = np.concatenate([rows[np.argsort(keys[rows])] for rows in (lowest, others)])
    beyond = _SORTED + (ranks - _SORTED) * _SORTED // (len(keys) - _SORTED)
    return np.asarray(order[np.where(ranks < _SORTED, ranks, beyond)])


def _guard_sample(training: LabelledScores) -> tuple[LabelledScores, Floats]:
    """A tail-keeping sample, and the (2, sources) centre and spread of the impostors."""
    scores = np.where(np.isinf(training.scores), np.nan, training.scores)
    quantiles = np.full((scores.shape[1], 2), np.nan)
    for source, column in enumerate(scores.T):
        impostors = column[~training.genuine & ~np.isnan(column)]
        if len(impostors):
            quantiles[source] = np.quantile(impostors, [0.5, 0.99])
    if np.isnan(quantiles).all():
        raise ModelError("The monotone guard learns from impostor scores, and there are none.")
    centre, high = np.nan_to_num(quantiles).T
    scale = np.array([centre, np.where(high > centre, high - centre, 1)])
    rows, _ = tail_sample((scores - scale[0]) / scale[1], training.genuine, _GUARD_SAMPLE)
    quality = None if training.quality is None else training.quality[rows]
    return LabelledScores(scores[rows], training.genuine[rows], quality=quality), scale
