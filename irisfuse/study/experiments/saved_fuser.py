"""A fitted score fuser as a file, with how to read its sources. No code can run from one."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from irisfuse.core.archive import MAX_BYTES, pack_archive, unpack_archive
from irisfuse.core.errors import InputError, ModelError, PluginError
from irisfuse.core.extension.contracts import ScoreFuser
from irisfuse.core.fusion import Fusion
from irisfuse.core.fusion.separation import FAILED
from irisfuse.core.recipe import Choice
from irisfuse.core.settings import Settings
from irisfuse.core.values import Bools, Floats
from irisfuse.study.experiments.contender import Contender
from irisfuse.study.experiments.thresholds import PatternThresholds
from irisfuse.study.files.conventions import Convention, read_as
from irisfuse.study.files.writing import replacing
from irisfuse.study.measures.pairs import Pairs
from irisfuse.study.measures.rates import by_fmr

_FORMAT = "irisfuse score fuser 1"


class _FuserHeader(Settings):
    format: str
    name: str
    fuser: Choice
    version: int
    guarded: bool
    sources: dict[str, Convention] = Field(min_length=1)
    thresholds: dict[str, float]
    pattern_thresholds: dict[str, dict[str, float]] = Field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class SavedFuser:
    """A fitted score fuser, as `load_fuser` returns it.

    Attributes
    ----------
    sources
        The matchers by name, in the order that `fuse` takes them, with how their scores are read.
    """

    contender: Contender
    sources: dict[str, Convention]

    @property
    def thresholds(self) -> dict[str, float]:
        """The threshold for each target false match rate, for rows that have every source."""
        return dict(self.contender.thresholds)

    def fuse(self, scores: ArrayLike, quality: ArrayLike | None = None) -> Floats:
        """Fuse the matchers' scores.

        Parameters
        ----------
        scores
            (rows, sources), just as the matchers write them. A missing score is NaN.
        quality
            (rows, sources) from 0 to 1, if the fuser was fitted on files that had qualities.

        Returns
        -------
        array
            (rows,) scores in which higher is more alike. A row with no usable score gives NaN.
        """
        rated = None if quality is None else np.asarray(quality, float)
        usable = self._usable(scores)
        if rated is not None and rated.shape != usable.shape:
            raise InputError(
                f"The scores have shape {usable.shape}, and the qualities {rated.shape}."
            )
        fused = self.contender.fuse(usable, rated)
        return np.where(fused == FAILED, np.nan, fused)

    def matches(self, scores: ArrayLike, fmr: float, quality: ArrayLike | None = None) -> Bools:
        """Decide each row, by the threshold that was set for the sources that it has.

        Parameters
        ----------
        scores, quality
            As for `fuse`.
        fmr
            One of the false match rates in `thresholds`.

        Returns
        -------
        array
            (rows,) booleans. A row with no usable score is no match.

        Raises
        ------
        InputError
            If the fuser has no threshold for this rate, or none for rows that lack a source.
        """
        (key,), usable = by_fmr([fmr], [0]), self._usable(scores)
        if key not in self.thresholds:
            raise InputError(
                f"The fuser has thresholds for {', '.join(self.thresholds)}, and none for {key}. "
                "Save it again with that --fmr."
            )
        if doubt := self.doubt_about(usable):
            raise InputError(doubt)
        decided = self.contender.matches(usable, self.fuse(scores, quality))
        return np.asarray(decided[list(self.thresholds).index(key)])

    def doubt_about(self, usable: Floats) -> str | None:
        """Say so if rows lack a source, and the fuser was saved with no thresholds for that."""
        present = np.isfinite(usable)
        if self.contender.patterns.known or (present.all(axis=1) == present.any(axis=1)).all():
            return None
        return (
            "The saved fuser has no thresholds for rows that lack a source, so their false match "
            "rate may be far above the target. Fit it again with `fuse --save`."
        )

    def _usable(self, scores: ArrayLike) -> Floats:
        written = np.asarray(scores, float)
        if written.shape[1:] != (len(self.sources),):
            raise InputError(
                f"The fuser takes rows of {', '.join(self.sources)}; got shape {written.shape}."
            )
        pairs = read_as(list(self.sources.values()), Pairs(np.zeros(len(written), bool), written))
        return pairs.usable

    def order_of(self, names: Sequence[str]) -> list[int]:
        """Find each source among `names`: by name if they are all there, or else by position."""
        if len(names) != len(self.sources):
            raise InputError(
                f"The saved fuser needs {len(self.sources)} score files, for "
                f"{', '.join(self.sources)}, and got {len(names)}."
            )
        if set(names) == set(self.sources):
            return [names.index(source) for source in self.sources]
        return list(range(len(names)))

    def save(self, path: Path) -> None:
        """Write the fuser to a file that `load_fuser` reads."""
        fusion = self.contender.fusion
        assert fusion is not None
        given = {"format": _FORMAT, "name": self.contender.name, "guarded": self.contender.guarded}
        given |= {"fuser": fusion.fuser, "version": fusion.fuser.version}
        patterns = self.contender.patterns.completed(len(self.sources), self.thresholds)
        given |= {"pattern_thresholds": patterns.known}
        header = _FuserHeader.parse(
            given | {"sources": self.sources, "thresholds": self.thresholds}, path
        )
        states = {"fuser": fusion.fuser.state, "guard": fusion.guard}
        with replacing(path) as file:
            file.write(pack_archive(header.model_dump(mode="json"), states))


def load_fuser(path: str | Path) -> SavedFuser:
    """Read a score fuser that `fuse` saved.

    Parameters
    ----------
    path
        A .fuser file.

    Returns
    -------
    SavedFuser
        An object with `fuse(scores)`, `matches(scores, fmr)` and `thresholds`.

    Raises
    ------
    InputError
        If the file can't be read.
    ModelError
        If it is damaged, or is no saved fuser.
    PluginError
        If its plugin is not installed in the version that fitted it.
    """
    try:
        with Path(path).open("rb") as file:
            given, states = unpack_archive(file.read(MAX_BYTES + 1), path)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from error
    if not isinstance(given, dict) or given.get("format") != _FORMAT:
        raise ModelError(f"{path}: not a score fuser that this irisfuse saved with `fuse --save`.")
    header = _FuserHeader.parse(given, path)
    try:
        fuser = header.fuser.build(
            ScoreFuser, {(ScoreFuser.kind, header.fuser.name): header.version}
        )
    except PluginError as error:
        raise PluginError(
            f"{path}: {error} Install it, or fit and save the fuser again."
        ) from error
    fusion = Fusion(fuser.with_state(states.get("fuser", {})), states.get("guard", {}))
    sources = tuple(range(len(header.sources)))
    if any(own.keys() != header.thresholds.keys() for own in header.pattern_thresholds.values()):
        raise ModelError(f"{path}: its thresholds are damaged. Fit and save the fuser again.")
    patterns = PatternThresholds(dict(header.pattern_thresholds))
    contender = Contender(header.name, sources, fusion, header.guarded, header.thresholds, patterns)
    return SavedFuser(contender, header.sources)
