"""The images that somebody shows, made into probes."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import TypeVar

from irisfuse.core.errors import InputError, UnusableImageError
from irisfuse.core.model import Model
from irisfuse.core.quality.enrolment_limits import complaint, measures
from irisfuse.core.runtime.blas import one_blas_thread
from irisfuse.core.runtime.parallel import keep_freed_memory, ordered_map, worker_count
from irisfuse.core.template import Template
from irisfuse.core.values import UNITS, Texture, Unit
from irisfuse.gallery.capture.choosing import (
    NAMED_IN_STREAM,
    LeftOut,
    Merit,
    best_of,
    captured,
    merit_of,
)
from irisfuse.gallery.capture.sources import Eye
from irisfuse.gallery.rules import Policy

T = TypeVar("T")
R = TypeVar("R")

Probes = Mapping[Unit, list[Template]]

SWAPPED = "The eyes seem to be swapped. Left and right are the subject's own, not the camera's."
OTHER: Mapping[Unit, Unit] = {"left": "right", "right": "left"}
_BOTH_DEMANDED = "This gallery demands both eyes. Give a left and a right image."


def supported_units(model: Model) -> list[Unit]:
    """The eyes that the model can compare."""
    return [unit for unit in UNITS if (unit,) in model.calibration]


@dataclass(frozen=True, eq=False)
class Presentation:
    """The usable images as textures and probes by unit, and the errors of the unusable ones."""

    textures: Mapping[Unit, list[Texture]]
    probes: Probes
    left_out: LeftOut

    def suffices(self, policy: Policy) -> bool:
        """Whether there are the eyes that the policy needs."""
        return len(self.probes) >= (len(UNITS) if policy == "both" else 1)

    def checked(self, policy: Policy) -> "Presentation":
        """Itself, or the error of an image that the policy can't do without."""
        if self.suffices(policy):
            return self
        for unit, error in self.left_out.errors:
            if unit not in self.probes:
                raise error
        raise InputError(_BOTH_DEMANDED)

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


def present(model: Model, eyes: list[Eye], policy: Policy) -> Presentation:
    """Leaves out unusable stills while the policy can do without. An unreadable one is an error."""
    if policy == "both" and len({unit for unit, _ in eyes}) < len(UNITS):
        raise InputError(_BOTH_DEMANDED)
    return _presented(model, eyes, LeftOut()).checked(policy)


def present_in_turn(
    model: Model, moments: Iterable[list[Eye]]
) -> Iterator[tuple[Presentation, bool]]:
    """For each moment of a stream, each eye's latest usable frame, and whether any is new."""
    shown = Presentation({}, {}, LeftOut(NAMED_IN_STREAM))
    for eyes in moments:
        new = _presented(model, eyes, shown.left_out)
        textures, probes = {**shown.textures, **new.textures}, {**shown.probes, **new.probes}
        shown = Presentation(textures, probes, shown.left_out)
        yield shown, bool(new.probes)


def present_best(model: Model, moments: Iterable[list[Eye]], policy: Policy) -> Presentation:
    """Each eye's best frames in a whole stream.

    The others are never compared with anybody, so they give an impostor no chance and cost nothing.
    """
    left_out = LeftOut(NAMED_IN_STREAM)
    best: dict[Unit, list[tuple[Merit, Texture]]] = {}
    for unit, outcome in ordered_map(partial(_judged, model), chain.from_iterable(moments)):
        if isinstance(outcome, UnusableImageError):
            left_out.add(unit, outcome)
        elif all(outcome[0] != merit for merit, _ in best.get(unit, [])):  # not a repeated frame
            best[unit] = best_of([*best.get(unit, []), outcome])
    textures = {unit: [texture for _, texture in own] for unit, own in best.items()}
    probes = {unit: [model.pipeline.probe(t, unit) for t in own] for unit, own in textures.items()}
    return Presentation(textures, probes, left_out).checked(policy)


def _judged(model: Model, eye: Eye) -> tuple[Unit, tuple[Merit, Texture] | UnusableImageError]:
    capture = captured(model.pipeline, eye)
    if isinstance(capture, UnusableImageError):
        return eye[0], capture
    values = measures(capture)
    return eye[0], (merit_of(values, complaint(values)), capture.texture)


def _presented(model: Model, eyes: list[Eye], left_out: LeftOut) -> Presentation:
    def encode(eye: Eye) -> tuple[Texture, Template] | UnusableImageError:
        capture = captured(model.pipeline, eye)
        if isinstance(capture, UnusableImageError):
            return capture
        return capture.texture, model.pipeline.probe(capture.texture, eye[0])

    textures: dict[Unit, list[Texture]] = {}
    probes: dict[Unit, list[Template]] = {}
    for (unit, _), outcome in zip(eyes, _side_by_side(encode, eyes), strict=True):
        if isinstance(outcome, UnusableImageError):
            left_out.add(unit, outcome)
        else:
            textures.setdefault(unit, []).append(outcome[0])
            probes.setdefault(unit, []).append(outcome[1])
    return Presentation(textures, probes, left_out)


def _side_by_side(function: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """`function` of each item. For the usual one or two, this thread works too, to start fewer."""
    if len(items) > 2 or worker_count() == 1:
        return list(ordered_map(function, items))
    keep_freed_memory()
    with one_blas_thread, ThreadPoolExecutor(1) as pool:
        others = pool.map(function, items[1:])
        return [function(items[0]), *others]
