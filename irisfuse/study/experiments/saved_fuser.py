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
from irisfuse.core.values import Floats
from irisfuse.study.experiments.contender import Contender
from irisfuse.study.files.conventions import Convention, read_as
from irisfuse.study.files.writing import replacing
from irisfuse.study.measures.pairs import Pairs

_FORMAT = "irisfuse score fuser 1"


class _FuserHeader(Settings):
    format: str
    name: str
    fuser: Choice
    version: int
    guarded: bool
    sources: dict[str, Convention] = Field(min_length=1)
    thresholds: dict[str, float]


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
        """The threshold for each target false match rate, as the training pairs set it."""
        return dict(self.contender.thresholds)

    def fuse(self, scores: ArrayLike) -> Floats:
        """Fuse the matchers' scores.

        Parameters
        ----------
        scores
            (rows, sources), just as the matchers write them. A missing score is NaN.

        Returns
        -------
        array
            (rows,) scores in which higher is more alike. A row with no usable score gives NaN.
        """
        written = np.asarray(scores, float)
        if written.shape[1:] != (len(self.sources),):
            raise InputError(
                f"The fuser takes rows of {', '.join(self.sources)}; got shape {written.shape}."
            )
        pairs = read_as(list(self.sources.values()), Pairs(np.zeros(len(written), bool), written))
        fused = self.contender.fuse(pairs.usable)
        return np.where(fused == FAILED, np.nan, fused)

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
        An object with `fuse(scores)` and `thresholds`.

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
    contender = Contender(header.name, sources, fusion, header.guarded, header.thresholds)
    return SavedFuser(contender, header.sources)
