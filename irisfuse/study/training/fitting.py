"""A recipe's stages, fitted on training samples."""

from collections.abc import Mapping, Sequence
from typing import overload

from irisfuse.core.errors import InputError
from irisfuse.core.extension.contracts import LabelledScores, ScoreFuser
from irisfuse.core.fusion import Fusion
from irisfuse.core.imaging.sheet import RubberSheet
from irisfuse.core.pipeline import Pipeline
from irisfuse.core.values import Texture
from irisfuse.datasets import Photo
from irisfuse.study.comparing.raw_texture import RawTexture
from irisfuse.study.measures.pairs import numbered


def learns(fuser: ScoreFuser) -> bool:
    """Whether the fuser, or the guard around it, needs training rows."""
    return fuser.needs_fitting or not fuser.monotone


def fit_pipeline(
    pipeline: Pipeline, textures: Mapping[Photo, RawTexture], photos: Sequence[Photo]
) -> Pipeline:
    """`pipeline` with its encoders and template fusers fitted on those of `photos` that worked."""
    if not pipeline.needs_fitting:
        return pipeline
    usable = [photo for photo in photos if photo in textures]
    eyes = numbered(f"{photo.unit} {photo.subject}" for photo in usable)
    if pipeline.learns and not 1 < len(set(eyes.tolist())) < len(eyes):
        raise InputError(
            f"Fitting {' and '.join(pipeline.parts)} needs two training eyes, one of them with two "
            f"usable images; there are {len(usable)} images. Use more subjects or images."
        )
    corrected = _Corrected([textures[photo] for photo in usable], pipeline.recipe.sheet)
    return pipeline.fitted(corrected, eyes, [photo.unit for photo in usable])


def fit_fusion(fuser: ScoreFuser, training: LabelledScores, unbounded: bool = False) -> Fusion:
    """Like `Fusion.fit`, with an error that tells the user if there are too few pairs."""
    genuine = int(training.genuine.sum())
    impostor = len(training.genuine) - genuine
    if learns(fuser) and min(genuine, impostor) < 2:
        raise InputError(
            f"The score fuser {fuser.name!r} needs genuine and impostor pairs to learn from, and "
            f"the training subjects give {genuine:,} and {impostor:,}. Use more subjects or images."
        )
    return Fusion.fit(fuser, training, unbounded=unbounded)


class _Corrected(Sequence[Texture]):
    """Textures that are unpacked when asked for, so that they are never all in memory."""

    def __init__(self, raws: Sequence[RawTexture], sheet: RubberSheet) -> None:
        self._raws, self._sheet = raws, sheet

    def __len__(self) -> int:
        return len(self._raws)

    @overload
    def __getitem__(self, index: int) -> Texture: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Texture]: ...
    def __getitem__(self, index: int | slice) -> Texture | Sequence[Texture]:
        if isinstance(index, slice):
            return _Corrected(self._raws[index], self._sheet)
        return self._raws[index].corrected(self._sheet)
