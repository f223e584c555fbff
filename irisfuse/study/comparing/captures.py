"""A data set's images, segmented once and kept as small textures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self

from irisfuse.core.errors import InputError, UnusableImageError
from irisfuse.core.pipeline import Pipeline
from irisfuse.core.runtime.parallel import Progress, ordered_map, silent
from irisfuse.core.values import Unit
from irisfuse.datasets import Photo
from irisfuse.study.comparing.cache import Cache
from irisfuse.study.comparing.cluster import Cluster, Workers, spread, threads_of
from irisfuse.study.comparing.raw_texture import Captured, RawTexture

_IMAGES_PER_TASK = 16


@dataclass(frozen=True, eq=False)
class Captures:
    """The texture of each photo that was usable, and the reason for each that was not."""

    textures: Mapping[Photo, RawTexture]
    failures: Mapping[Photo, str]

    @classmethod
    def of(
        cls,
        pipeline: Pipeline,
        photos: Sequence[Photo],
        workers: Workers = None,
        progress: Progress = silent,
        cache_folder: Path | None = None,
    ) -> Self:
        """Segment the photos that are not cached. One that fails is noted, and the rest go on."""
        files = [photo.file.absolute() for photo in photos]
        if isinstance(workers, Cluster):
            workers.check_plugins(pipeline)
            workers.check_files(files)
        cache = Cache(pipeline, cache_folder)
        eyes = [(file, photo.unit) for file, photo in zip(files, photos, strict=True)]
        threads = threads_of(workers) if cache_folder else 1
        known = list(ordered_map(lambda eye: cache.look_up(*eye), eyes, threads))
        sheet = pipeline.recipe.sheet.model_copy(update={"brightness": "none"})
        capture = partial(_capture, replace(pipeline, recipe=pipeline.recipe.changed(sheet=sheet)))
        new = [eye for eye, (_, found) in zip(eyes, known, strict=True) if found is None]
        captured = spread(capture, new, workers, len(new), _IMAGES_PER_TASK)
        textures, failures = {}, {}
        for done, (photo, (entry, found)) in enumerate(zip(photos, known, strict=True), 1):
            if found is None:
                found = next(captured)
                if isinstance(found, str) and isinstance(workers, Cluster):
                    found = capture((photo.file, photo.unit))  # the fault may be one worker's
                cache.keep(entry, found)
            if isinstance(found, str):
                failures[photo] = found
            else:
                textures[photo] = found
            progress("Segmenting", done, len(photos))
        return cls(textures, failures)


def _capture(pipeline: Pipeline, eye: tuple[Path, Unit]) -> Captured:
    file, unit = eye
    try:
        capture = pipeline.capture(file, unit=unit)
        return RawTexture.of(capture.texture, capture.quality)
    except (InputError, UnusableImageError) as error:
        return str(error).removeprefix(f"{file}: ")
