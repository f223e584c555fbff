"""Which of the images that are given to `enroll` go on to its identity checks."""

from collections.abc import Iterable
from functools import partial
from itertools import chain
from typing import NamedTuple

from irisfuse.core.errors import PoorImageError, UnusableImageError
from irisfuse.core.imaging.images import ImageSource
from irisfuse.core.matching.bank import Bank
from irisfuse.core.model import Model
from irisfuse.core.quality.enrolment_limits import complaint, measures
from irisfuse.core.runtime.parallel import ordered_map
from irisfuse.core.values import UNITS, Unit
from irisfuse.gallery.capture.choosing import (
    NAMED_IN_STREAM,
    LeftOut,
    Merit,
    best_of,
    captured,
    merit_of,
)
from irisfuse.gallery.capture.sources import Eye, Sources
from irisfuse.gallery.enrolment.conflicts import STRANGER_RATE
from irisfuse.gallery.enrolment.new_sample import NewSample, pair_evidence, reachable, sample_of


class _Good(NamedTuple):
    merit: Merit
    sample: NewSample
    image: ImageSource


def chosen(
    model: Model, sources: Sources, accept_poor: bool, keep_image: bool
) -> tuple[dict[NewSample, ImageSource], list[str]]:
    """Every good still, or a stream's best frames, each with its image; and notes on the others.

    Raises the first error of an eye that has no good image.
    """
    stills = sources.stills(model.pipeline)
    left_out = LeftOut(NAMED_IN_STREAM) if stills is None else LeftOut()
    eyes = chain.from_iterable(sources.moments(model.pipeline)) if stills is None else stills
    streams = {unit: _Stream(model, unit) for unit in UNITS}
    good: list[_Good] = []
    for unit, outcome in ordered_map(partial(_prepared, model, accept_poor, keep_image), eyes):
        if isinstance(outcome, UnusableImageError):
            left_out.add(unit, outcome)
        elif stills is None:
            streams[unit].add(outcome)
        else:
            good.append(outcome)
    good += [frame for stream in streams.values() for frame in stream.frames]
    for unit, error in left_out.errors:
        if all(frame.sample.unit != unit for frame in good):
            raise error
    notes = left_out.notes + [note for stream in streams.values() for note in stream.notes]
    return {frame.sample: frame.image for frame in good}, notes


def _prepared(
    model: Model, accept_poor: bool, keep_image: bool, eye: Eye
) -> tuple[Unit, _Good | UnusableImageError]:
    (unit, image), capture = eye, captured(model.pipeline, eye)
    if isinstance(capture, UnusableImageError):
        return unit, capture
    assert not isinstance(image, UnusableImageError)
    values = measures(capture)
    fault = complaint(values)
    if fault and not accept_poor:
        return unit, PoorImageError(fault, capture.source)
    sample = sample_of(model, unit, capture, fault, keep_image)
    return unit, _Good(merit_of(values, fault), sample, image)


class _Stream:
    """The best frames of one eye so far, in memory that doesn't grow.

    A frame that matches neither those nor the last one that did may be somebody else's. The best
    of these strays go on as well, so that the identity checks see a second person and refuse.
    """

    def __init__(self, model: Model, unit: Unit) -> None:
        self._model, self._unit = model, unit
        self._best: list[_Good] = []
        self._strays: list[_Good] = []
        self._last: list[_Good] = []
        self._count = 0

    @property
    def frames(self) -> list[_Good]:
        return self._best + self._strays

    @property
    def notes(self) -> list[str]:
        if self._count == len(self.frames):
            return []
        names = "; ".join(frame.sample.source for frame in self.frames)
        return [f"Of {self._count:,} good {self._unit} frames, only the best were used: {names}."]

    def add(self, frame: _Good) -> None:
        self._count += 1
        if any(frame.sample.key == other.sample.key for other in self.frames):
            return
        if self._belongs(frame.sample):
            self._best, self._last = _best([*self._best, frame]), [frame]
        else:
            self._strays = _best([*self._strays, frame])

    def _belongs(self, sample: NewSample) -> bool:
        model, unit = self._model, self._unit
        known = [frame.sample.probes[unit] for frame in self._best + self._last]
        if not known:
            return True
        evidence = pair_evidence(model, [sample], unit, Bank.of(known, model.pipeline.scorers))
        return bool(evidence.max() >= reachable(model, unit, STRANGER_RATE / len(known)))


def _best(frames: Iterable[_Good]) -> list[_Good]:
    return [frame for _, frame in best_of((frame.merit, frame) for frame in frames)]
