"""Bringing in another gallery. Each batch is one transaction, so a rerun does only the rest."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from irisfuse.core.errors import GalleryError
from irisfuse.core.model_file import model_to_bytes
from irisfuse.core.runtime.parallel import Progress
from irisfuse.gallery.enrolment.duplicates import Duplicate, recorded
from irisfuse.gallery.store import (
    Store,
    StoredSample,
    StoredSubject,
    id_mark,
    image_mark,
    moved_mark,
)
from irisfuse.gallery.strangers import deflated_model
from irisfuse.gallery.upkeep.stored_probes import can_turn, not_among, objection
from irisfuse.gallery.upkeep.template_search import TemplateSearch, Twin

_BATCH = 128
_UNTURNED = (
    "This model's stored templates can't be turned, so eyes that were captured at different tilts "
    "were not recognised as the same. `identify` still shows such duplicates."
)
_UNENCRYPTED = "The other gallery is encrypted and this one is not. `gallery rekey` encrypts it."


@dataclass(frozen=True)
class Clash:
    """A subject of the other gallery who was left out, since their id has other eyes here."""

    subject: str
    reason: str


@dataclass(frozen=True)
class MergeReport:
    """The result of `Gallery.merge`."""

    created: tuple[str, ...]
    extended: tuple[str, ...]
    """The subjects who were enrolled here already, and got more samples."""
    stored: int
    """How many samples were added."""
    conflicts: tuple[Clash, ...]
    erased_here: tuple[str, ...]
    """The subjects who were left out because they were erased from this gallery."""
    erased_there: tuple[str, ...]
    """The subjects here who have a sample that the other gallery has erased. They are kept."""
    duplicates: tuple[Duplicate, ...]
    """The pairs that include a subject of the other gallery. Both subjects are kept."""
    notes: tuple[str, ...]


class _Visitor(NamedTuple):
    """A subject of the other gallery."""

    subject: StoredSubject
    samples: Sequence[StoredSample]
    images: Mapping[int, bytes | None]


class _Place(NamedTuple):
    """Who a visitor is here, if anybody, and which of their samples may come in."""

    host: StoredSubject | None
    held: Sequence[StoredSample]
    wanted: Sequence[StoredSample]


def merge(store: Store, other: Store, workers: int | None, progress: Progress) -> MergeReport:
    """Adds the other gallery's subjects and samples, and leaves that gallery as it is."""
    with store.reading():
        model = store.settings.model()
    if model_to_bytes(model) != model_to_bytes(other.settings.model()):
        raise GalleryError(
            f"{other.path}: it has another model than {store.path.name}, so their templates can't "
            "be compared. Bring both to one model with `gallery upgrade`."
        )
    job = _Merge(store, other, workers)
    with other.reading():
        keys = sorted(other.subjects.keys())
    for start in range(0, len(keys), _BATCH):
        progress("Merging", start, len(keys))
        job.bring_in(keys[start : start + _BATCH])
    progress("Merging", len(keys), len(keys))
    return job.finish()


class _Merge:
    """One merge, with what it has done so far."""

    def __init__(self, store: Store, other: Store, workers: int | None) -> None:
        self._store, self._other = store, other
        # Strangers who share a pattern at either site are not one person.
        ours, theirs = deflated_model(store)[0], deflated_model(other)[0]
        self._model = replace(ours, inflation=max(ours.inflation, theirs.inflation))
        self._search = TemplateSearch(store, self._model, workers)
        with store.reading():
            self._keep_images = store.settings.retention().keep_images
            self._owners = store.samples.owners_by_digest()
        with other.reading():
            self._their_marks, self._their_pairs = other.marks.all(), other.duplicates.all()
        self._here: dict[int, tuple[int, int]] = {}
        """For each of their samples that is now here: its subject's key and its id."""
        self._names: set[str] = set()
        self._created, self._extended, self._erased = list[str](), list[str](), list[str]()
        self._clashes, self._stored = list[Clash](), 0

    def bring_in(self, keys: Sequence[int]) -> None:
        """Searches without a lock. Under the lock it looks again at where each visitor belongs."""
        store, visitors = self._store, self._visitors(keys)
        most = max((len(visitor.samples) for visitor in visitors), default=1)
        with store.reading():
            sought = self._new_samples(visitors, store.marks.all())
        found = self._search.twins(sought, most)
        with store.writing():
            marks, seen = store.marks.all(), {sample.id for sample in sought}
            new = self._new_samples(visitors, marks)
            found += self._search.twins([s for s in new if s.id not in seen], most)
            twins = defaultdict(list)
            for twin in found + self._search.late_twins(new, most):
                twins[twin.theirs.id].append(twin)
            keep_images = store.settings.retention().keep_images
            for visitor in visitors:
                self._admit(visitor if keep_images else visitor._replace(images={}), marks, twins)
            self._search.pass_over_own()
            self._carry_pairs({sample.id for sample in new})

    def finish(self) -> MergeReport:
        """Logs the merge, and reports on it."""
        store, left_out = self._store, len(self._clashes) + len(self._erased)
        with store.writing():
            pairs = [pair for pair in recorded(store) if self._names & set(pair.subjects)]
            gone = {
                subject.name
                for digest, key in self._owners.items()
                if image_mark(digest) in self._their_marks
                and (subject := store.subjects.with_key(key))
            }
            store.log.add("merge", detail=f"{self._stored} samples, {left_out} subjects left out")
        notes = [] if can_turn(self._model) else [_UNTURNED]
        if self._other.encrypted and not store.encrypted:
            notes.append(_UNENCRYPTED)
        return MergeReport(
            created=tuple(self._created),
            extended=tuple(self._extended),
            stored=self._stored,
            conflicts=tuple(self._clashes),
            erased_here=tuple(self._erased),
            erased_there=tuple(sorted(gone)),
            duplicates=tuple(pairs),
            notes=tuple(notes),
        )

    def _visitors(self, keys: Sequence[int]) -> list[_Visitor]:
        other, visitors = self._other, []
        with other.reading():
            for subject in filter(None, map(other.subjects.with_key, keys)):
                samples = other.samples.of(subject)
                images = {s.id: other.samples.image_of(s.id) for s in samples if self._keep_images}
                visitors.append(_Visitor(subject, samples, images))
        return visitors

    def _new_samples(self, visitors: Sequence[_Visitor], marks: set[int]) -> list[StoredSample]:
        places = (self._place(visitor, marks) for visitor in visitors)
        return [sample for place in places for sample in not_among(place.held, place.wanted)]

    def _place(self, visitor: _Visitor, marks: set[int]) -> _Place:
        """An erased person stays out whole. One who is enrolled gets no removed image back."""
        host = self._host(visitor, marks)
        held = self._store.samples.of(host)
        removed = [
            s for s in not_among(held, visitor.samples) if image_mark(s.image_digest) in marks
        ]
        if not host and (removed or id_mark(visitor.subject.name) in marks):
            return _Place(None, [], [])
        return _Place(host, held, [sample for sample in visitor.samples if sample not in removed])

    def _host(self, visitor: _Visitor, marks: set[int]) -> StoredSubject | None:
        """The subject with the same id, unless a rename or a join at either site parted them."""
        subjects = self._store.subjects
        named = subjects.find(visitor.subject.name)
        if len(not_among(self._store.samples.of(named), visitor.samples)) < len(visitor.samples):
            return named
        for digest in (s.image_digest for s in visitor.samples if s.image_digest in self._owners):
            mark = moved_mark(image_mark(digest))
            moved = mark in marks or mark in self._their_marks
            if moved and (host := subjects.with_key(self._owners[digest])):
                return host
        return named

    def _admit(self, visitor: _Visitor, marks: set[int], twins: Mapping[int, list[Twin]]) -> None:
        store, (host, held, wanted) = self._store, self._place(visitor, marks)
        if not wanted:
            self._erased.append(visitor.subject.name)
            return
        name, new = host.name if host else visitor.subject.name, not_among(held, wanted)
        if host and new and (reason := objection(self._model, name, held, wanted)):
            self._clashes.append(Clash(visitor.subject.name, reason))
            return
        contents = [sample.content(visitor.images.get(sample.id)) for sample in new]
        key, ids = store.add_samples(name, contents, visitor.subject)
        self._names.add(name)
        copies = {(sample.unit, sample.image_digest): sample.id for sample in held}
        copies |= {(s.unit, s.image_digest): number for s, number in zip(new, ids, strict=True)}
        self._here |= {s.id: (key, copies[s.unit, s.image_digest]) for s in wanted}
        for sample, number in zip(new, ids, strict=True):
            for twin in twins.get(sample.id, ()):
                self._record((key, number), (twin.ours.subject, twin.ours.id), twin.score)
        if new:
            store.log.add("add" if host else "enroll", key, f"{len(new)} samples, merged")
            (self._extended if host else self._created).append(name)
            self._stored += len(new)

    def _carry_pairs(self, new: set[int]) -> None:
        """Copies the other gallery's own duplicates, as soon as both samples are here."""
        for pair in self._their_pairs:
            both = {pair.sample, pair.earlier}
            if both & new and both <= self._here.keys():
                self._record(self._here[pair.sample], self._here[pair.earlier], pair.score)

    def _record(self, later: tuple[int, int], earlier: tuple[int, int], score: float) -> None:
        """Notes a pair of samples, each given with its subject's key, unless one has gone."""
        owners = [(self._store.subjects.with_key(key), number) for key, number in (later, earlier)]
        if later[0] != earlier[0] and all(s and number in s.samples for s, number in owners):
            self._store.duplicates.add(later[1], earlier[1], score)
