"""Moving a gallery to another model, by encoding every sample's image anew."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from irisfuse.core.errors import InputError, ModelError, UnusableImageError, UpgradeError
from irisfuse.core.imaging.images import ImageSource
from irisfuse.core.model import Model
from irisfuse.core.model_file import model_to_bytes
from irisfuse.core.runtime.parallel import Progress, ordered_map
from irisfuse.core.values import Unit
from irisfuse.gallery.enrolment.crops import cropped, pixels_of
from irisfuse.gallery.presentation import supported_units
from irisfuse.gallery.store import SampleContent, Store, StoredSample, StoredSubject
from irisfuse.gallery.upkeep.originals import files_by_digest, image_in

_NO_IMAGE = "its image is neither kept in the gallery nor among those given."
_NAMED_IN_ERROR = 10


@dataclass(frozen=True)
class LostSample:
    """A sample that the new model has no template for."""

    subject: str
    sample: int
    unit: Unit
    reason: str


@dataclass(frozen=True)
class UpgradeReport:
    """The result of `Gallery.upgrade`."""

    subjects: int
    samples: int
    """How many subjects and samples were carried over."""
    dropped: tuple[LostSample, ...]
    erased: tuple[str, ...]
    """The subjects who had no sample left."""


def upgrade(
    store: Store,
    model: Model,
    originals: Path | None,
    drop: bool,
    workers: int | None,
    progress: Progress,
) -> UpgradeReport:
    """Encodes without a lock. Under the lock it catches up, and replaces all templates or none."""
    model.threshold(store.settings.rules().fmr)
    model_to_bytes(model)  # a model that can't encode must not pass for images that are unusable
    files = files_by_digest(originals, workers, progress) if originals else {}
    encoding = _Encoding(store, model, files)
    encoding.catch_up(workers, progress)
    with store.writing():
        model.threshold(store.settings.rules().fmr)
        encoding.catch_up(workers, progress)
        people = list(store.subjects)
        lost = {subject.name: encoding.lost(subject) for subject in people}
        dropped = tuple(sample for own in lost.values() for sample in own)
        stuck = [subject.name for subject in people if not _carries(subject, lost[subject.name])]
        if stuck and not drop:
            raise _refusal(stuck, [sample for name in stuck for sample in lost[name]])
        erased = tuple(s.name for s in people if len(lost[s.name]) == len(s.samples))
        if people and len(erased) == len(people):
            raise InputError(
                "Nothing was changed, because not one sample can be carried over. Check --images "
                f"and --model. The first, of {dropped[0].subject!r}: {dropped[0].reason}"
            )
        for subject in (subject for subject in people if lost[subject.name]):
            store.erase_samples(subject, [s.sample for s in lost[subject.name]], "dropped")
            detail = f"{len(lost[subject.name])} of {len(subject.samples)} samples, by an upgrade"
            store.log.add("remove", subject.key, detail)
        carried = store.samples.rewrite(encoding.contents, store.settings.retention().keep_images)
        store.settings.set_model(model)
        store.log.add("upgrade", detail=f"{carried} samples, {len(dropped)} dropped")
    return UpgradeReport(len(people) - len(erased), carried, dropped, erased)


class _Encoding:
    """For each sample so far, its content under the new model or the reason why it has none."""

    def __init__(self, store: Store, model: Model, files: Mapping[bytes, Path]) -> None:
        self._store, self._model, self._files = store, model, files
        self._keep_images = store.settings.retention().keep_images
        self._failures: dict[int, str] = {}
        self.contents: dict[int, SampleContent] = {}

    def catch_up(self, workers: int | None, progress: Progress) -> None:
        """Encodes the samples that it has not seen."""
        with self._store.reading():
            total = self._store.blocks.sample_count()
        for number, outcome in ordered_map(self._encoded, self._unseen(), workers):
            if isinstance(outcome, str):
                self._failures[number] = outcome
            else:
                self.contents[number] = outcome
            progress("Encoding", min(len(self.contents) + len(self._failures), total), total)

    def lost(self, subject: StoredSubject) -> list[LostSample]:
        """Those of the subject's samples that could not be encoded."""
        return [
            LostSample(subject.name, number, unit, self._failures[number])
            for number, unit in subject.samples.items()
            if number in self._failures
        ]

    def _unseen(self) -> Iterator[tuple[StoredSample, bytes | None]]:
        """Each new sample with its kept image. No lock is held from one subject to the next."""
        store = self._store
        with store.reading():
            keys = store.subjects.keys()
        for key in keys:
            with store.reading():
                jobs = [
                    (sample, store.samples.image_of(sample.id))
                    for sample in store.samples.of(store.subjects.with_key(key))
                    if sample.id not in self.contents and sample.id not in self._failures
                ]
            yield from jobs

    def _encoded(self, job: tuple[StoredSample, bytes | None]) -> tuple[int, SampleContent | str]:
        """The whole image goes first, and the kept one serves if that is missing or unusable."""
        (sample, kept), pipeline, reason = job, self._model.pipeline, _NO_IMAGE
        if sample.unit not in supported_units(self._model):
            return sample.id, f"the new model was not trained on {sample.unit} eyes."
        sources: list[ImageSource | None] = [
            image_in(self._files.get(sample.image_digest), sample.image_digest),
            pixels_of(kept) if kept else None,
        ]
        for source in (source for source in sources if source is not None):
            try:
                capture = pipeline.capture(source, "kept image")
                template = pipeline.reference(capture.texture, sample.unit).to_bytes()
            except (InputError, UnusableImageError, ModelError) as error:
                reason = str(error)
                continue
            image = cropped(capture) if self._keep_images and not kept else None
            visible = capture.quality.visible
            return sample.id, SampleContent(sample.unit, visible, b"", template, image)
        return sample.id, reason


def _carries(subject: StoredSubject, lost: list[LostSample]) -> bool:
    """Whether every image was there, and each of the subject's eyes keeps a sample."""
    gone = {sample.sample for sample in lost}
    eyes = {unit for number, unit in subject.samples.items() if number not in gone}
    return eyes == set(subject.samples.values()) and all(s.reason != _NO_IMAGE for s in lost)


def _refusal(names: list[str], lost: list[LostSample]) -> UpgradeError:
    shown = ", ".join(map(repr, names[:_NAMED_IN_ERROR]))
    more = f" and {len(names) - _NAMED_IN_ERROR:,} more" if len(names) > _NAMED_IN_ERROR else ""
    error = UpgradeError(
        f"Nothing was changed, because these subjects can't be carried over: {shown}{more}. Give "
        "the images that they were enrolled from with --images, or erase what can't be carried "
        "over with --drop."
    )
    error.lost = tuple(lost)
    return error
