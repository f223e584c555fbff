"""Checking one subject's new samples and storing them. `enroll` and `import` both come here."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Literal

from irisfuse.core.errors import DuplicateError, IdentityError
from irisfuse.core.model import Model
from irisfuse.core.values import UNITS, Unit
from irisfuse.gallery.enrolment.conflicts import conflicts
from irisfuse.gallery.enrolment.duplicates import DuplicateSearch, Hit
from irisfuse.gallery.enrolment.new_sample import ImageKey, NewSample
from irisfuse.gallery.shelves import Shelves, banks
from irisfuse.gallery.store import SampleContent, Store, StoredSample, image_mark
from irisfuse.gallery.subjects import set_end_date

Strictness = Literal["strict", "forced", "imported"]
"""What becomes of doubtful samples. `strict` refuses the whole enrolment, and `forced` stores them.
`imported` leaves out conflicts and images that were removed, but keeps duplicates."""

_REMOVED = "was removed from the gallery. `enroll` can store it again."
_OF_REMOVED = "belongs with images that were removed from the gallery. `enroll` can store it."


@dataclass(frozen=True)
class Admission:
    """What the transaction found, and what it stored."""

    enrolled: Sequence[StoredSample]
    """The samples that the subject had before."""
    stored: Sequence[NewSample]
    conflicts: Mapping[NewSample, str]
    removed: Mapping[NewSample, str]
    duplicates: Mapping[NewSample, str]
    """Like `conflicts` and `removed`, this holds the rest of a sentence about each sample."""


def admit(
    store: Store,
    model: Model,
    shelves: Shelves,
    name: str,
    new: Sequence[NewSample],
    mode: Strictness,
    repeats: Collection[ImageKey] = (),
    until: date | None = None,
) -> Admission:
    """Checks the samples and stores them, so that no other writer can come between.

    The slow checks run without a lock. Under the lock the search catches up with what others have
    stored meanwhile, and all starts again if the subject has changed. `repeats` are further images
    that came with the samples, and were not encoded because they were enrolled. `until` is
    an end date to give the subject.
    """
    while True:
        with store.reading():
            subject = store.subjects.find(name)
            enrolled = store.samples.of(subject)
            removed = _removed(store, new, repeats, enrolled) if mode == "imported" else {}
        plan = screened(model, name, [s for s in new if s not in removed], enrolled, mode, repeats)
        search = DuplicateSearch(model, shelves, plan.stored, _to_turn(plan, mode))
        search.advance(store)
        with store.writing():
            if store.subjects.find(name) != subject:
                continue
            key = subject.key if subject else None
            hits = search.hits(store, key)
            duplicates = {hit.new: hit.reason for hit in reversed(hits)}
            done = replace(plan, removed=removed, duplicates=duplicates)
            if mode == "strict":
                refuse_doubtful(done)
            if done.stored:
                key = _write(store, name, done, hits, mode)
            if until:
                set_end_date(store, name, until)
            if mode == "imported" and done.conflicts:
                store.log.add("refused", key, f"import: {IdentityError.code}")
            return done


def screened(
    model: Model,
    name: str,
    new: Sequence[NewSample],
    enrolled: Sequence[StoredSample],
    mode: Strictness,
    repeats: Collection[ImageKey] = (),
) -> Admission:
    """What would be stored, by the checks that need nobody else's samples.

    Each image counts once, and not at all if it is enrolled: a copy would only cost a try.
    """
    known = {(sample.unit, sample.image_digest) for sample in enrolled}
    firsts = {sample.key: sample for sample in reversed(new)}
    fresh = [sample for sample in new if firsts[sample.key] is sample and sample.key not in known]
    vouched = not known.isdisjoint([*firsts, *repeats])
    found = conflicts(model, name, fresh, banks(model, enrolled), vouched)
    stored = [sample for sample in fresh if mode != "imported" or sample not in found]
    return Admission(enrolled, stored, found, {}, {})


def refuse_doubtful(admission: Admission) -> None:
    """Raises an error for the first duplicate or conflict, if there is one."""
    for error, found in (
        (DuplicateError, admission.duplicates),
        (IdentityError, admission.conflicts),
    ):
        for sample, reason in found.items():
            raise error(
                f"{sample.source} {reason} Nothing was stored. Check the person and the side, or "
                "override with --force."
            )


def count_by_unit(some: Sequence[NewSample | StoredSample]) -> dict[Unit, int]:
    """How many of the samples show each eye."""
    return {unit: sum(sample.unit == unit for sample in some) for unit in UNITS}


def _removed(
    store: Store,
    new: Sequence[NewSample],
    repeats: Collection[ImageKey],
    enrolled: Sequence[StoredSample],
) -> dict[NewSample, str]:
    """The images that were removed and, so that an erased person stays out, all their others."""
    digests = {digest for _, digest in [*repeats, *(sample.key for sample in new)]}
    digests -= {sample.image_digest for sample in enrolled}
    gone = {digest for digest in digests if image_mark(digest) in store.marks}
    return {
        sample: _REMOVED if sample.image_digest in gone else _OF_REMOVED
        for sample in new
        if sample.image_digest in gone or (gone and not enrolled)
    }


def _to_turn(plan: Admission, mode: Strictness) -> list[NewSample]:
    """The samples to seek mirrored and upside down too: the clearest of each new eye.

    The others match that one or an enrolled one, and so lie the same way, unless they are forced.
    """
    new_units = [unit for unit, count in count_by_unit(plan.enrolled).items() if not count]
    fitting = sorted(set(plan.stored) - set(plan.conflicts), key=lambda s: (s.visible, s.key))
    clearest = {sample.unit: sample for sample in fitting if sample.unit in new_units}
    return [*clearest.values(), *(plan.conflicts if mode == "forced" else ())]


def _write(store: Store, name: str, done: Admission, hits: Sequence[Hit], mode: Strictness) -> int:
    """Stores the samples, their duplicates and the log entry. Returns the subject's key."""
    keep = store.settings.retention().keep_images
    contents = [
        SampleContent(
            s.unit, s.visible, s.image_digest, s.probes[s.unit].to_bytes(), s.crop if keep else None
        )
        for s in done.stored
    ]
    key, ids = store.add_samples(name, contents)
    for hit in hits:
        store.duplicates.add(ids[done.stored.index(hit.new)], hit.stored.id, hit.score)
    details = [f"{count} {unit}" for unit, count in count_by_unit(done.stored).items() if count]
    if mode == "imported" or done.conflicts or done.duplicates:
        details.append(mode)
    store.log.add("add" if done.enrolled else "enroll", key, ", ".join(details))
    return key
