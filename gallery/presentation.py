"""The images that somebody shows, made into probes."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from os import PathLike
from typing import TypeVar

import numpy as np

from irisfuse.core.errors import InputError, UnusableImageError
from irisfuse.core.imaging.images import ImageSource
from irisfuse.core.model import Model
from irisfuse.core.runtime.blas import one_blas_thread
from irisfuse.core.runtime.parallel import keep_freed_memory, ordered_map, worker_count
from irisfuse.core.template import Template
from irisfuse.core.values import UNITS, Texture, Unit
from irisfuse.gallery.rules import Policy

T = TypeVar("T")
R = TypeVar("R")

Images = ImageSource | Iterable[ImageSource] | None
"""One eye: a path or an array, several of them, or nothing."""

Probes = Mapping[Unit, list[Template]]

MAX_IMAGES = 100
SWAPPED = "The eyes seem to be swapped. Left and right are the subject's own, not the camera's."
OTHER: Mapping[Unit, Unit] = {"left": "right", "right": "left"}


def labelled(left: Images, right: Images) -> list[tuple[Unit, ImageSource]]:
    """Each image with its unit."""
    images: list[tuple[Unit, ImageSource]] = []
    for unit, given in zip(UNITS, (left, right), strict=True):
        if given is None:
            continue
        several = isinstance(given, Iterable) and not isinstance(given, str | bytes | np.ndarray)
        for count, image in enumerate(given if several else [given], 1):  # type: ignore[arg-type]
            if not isinstance(image, str | PathLike | np.ndarray):
                raise InputError(
                    f"The {unit} eye is a {type(image).__name__}, not a path or a numpy array."
                )
            if count > MAX_IMAGES:
                raise InputError(f"More than {MAX_IMAGES} images of the {unit} eye. Give fewer.")
            images.append((unit, image))
    if not images:
        raise InputError("No image was given. Give a left eye, a right eye or both.")
    return images


def supported_units(model: Model) -> list[Unit]:
    """The eyes that the model can compare."""
    return [unit for unit in UNITS if (unit,) in model.calibration]


@dataclass(frozen=True, eq=False)
class Presentation:
    """The usable images as textures and probes by unit, and the errors of the unusable ones."""

    textures: Mapping[Unit, list[Texture]]
    probes: Probes
    unusable: list[tuple[Unit, UnusableImageError]]

    @property
    def notes(self) -> list[str]:
        """A line for each image that was left out."""
        return [f"A {unit} image was left out. {error}" for unit, error in self.unusable]

    def crossed(self, model: Model) -> Probes:
        """The probes that the images would give if left and right were the other way round."""
        fused = model.pipeline.template_fusers  # only these make a template depend on its side
        return {
            OTHER[unit]: [model.pipeline.probe(texture, OTHER[unit]) for texture in textures]
            if fused
            else self.probes[unit]
            for unit, textures in self.textures.items()
            if OTHER[unit] in supported_units(model)
        }


def present(model: Model, images: list[tuple[Unit, ImageSource]], policy: Policy) -> Presentation:
    """Leaves out unusable images while the policy can do without. An unreadable one is an error."""
    if policy == "both" and len({unit for unit, _ in images}) < len(UNITS):
        raise InputError("This gallery demands both eyes. Give a left and a right image.")

    def encode(job: tuple[Unit, ImageSource]) -> tuple[Texture, Template] | UnusableImageError:
        try:
            texture = model.pipeline.capture(job[1], f"{job[0]} eye's", job[0]).texture
        except UnusableImageError as error:
            return error
        return texture, model.pipeline.probe(texture, job[0])

    textures: dict[Unit, list[Texture]] = {}
    probes: dict[Unit, list[Template]] = {}
    unusable = []
    for (unit, _), outcome in zip(images, _side_by_side(encode, images), strict=True):
        if isinstance(outcome, UnusableImageError):
            unusable.append((unit, outcome))
        else:
            textures.setdefault(unit, []).append(outcome[0])
            probes.setdefault(unit, []).append(outcome[1])
    for unit, error in unusable:
        if not probes or (policy == "both" and unit not in probes):
            raise error
    return Presentation(textures, probes, unusable)


def _side_by_side(function: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """`function` of each item. For the usual one or two, this thread works too, to start fewer."""
    if len(items) > 2 or worker_count() == 1:
        return list(ordered_map(function, items))
    keep_freed_memory()
    with one_blas_thread, ThreadPoolExecutor(1) as pool:
        others = pool.map(function, items[1:])
        return [function(items[0]), *others]
