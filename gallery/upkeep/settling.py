"""Settling a pair of duplicates: they are one person, or it was a false alarm."""

from collections.abc import Mapping
from dataclasses import dataclass

from irisfuse.core.errors import GalleryError, IdentityError, InputError
from irisfuse.core.values import Unit
from irisfuse.gallery.enrolment.transaction import count_by_unit
from irisfuse.gallery.store import Store, StoredSubject
from irisfuse.gallery.strangers import deflated_model
from irisfuse.gallery.upkeep.stored_probes import not_among, objection


@dataclass(frozen=True)
class Joining:
    """The result of `Gallery.join`."""

    subject: str
    joined: str
    """The id that is no more."""
    samples: Mapping[Unit, int]
    """How many the subject now has."""
    notes: tuple[str, ...]


def join(store: Store, keep: str, other: str, force: bool) -> Joining:
    """Gives one subject the other's samples, duplicates and log, and erases the other id."""
    model = deflated_model(store)[0]
    with store.writing():
        kept, gone = _two_subjects(store, keep, other)
        held, theirs = store.samples.of(kept), store.samples.of(gone)
        reason = objection(model, keep, held, theirs)
        if reason and not force:
            raise IdentityError(
                f"{other!r} can't be shown to be {keep!r}: {reason} Nothing was changed. If they "
                "are two people, use `gallery dismiss`; if you are sure of one, use --force."
            )
        new, pairs = not_among(held, theirs), store.duplicates.all()
        contents = [sample.content(store.samples.image_of(sample.id)) for sample in new]
        store.erase_samples(gone, gone.samples, "moved")
        _, ids = store.add_samples(keep, contents, gone)
        renumbered = {sample.id: number for sample, number in zip(new, ids, strict=True)}
        for sample, earlier, score, keys in pairs:
            if kept.key not in keys and renumbered.keys() & {sample, earlier}:
                now = renumbered.get(sample, sample), renumbered.get(earlier, earlier)
                store.duplicates.add(*now, score)
        store.log.hand_over(gone.key, kept.key)
        store.log.add("join", kept.key, f"{len(new)} samples{', forced' if reason else ''}")
    notes = [f"Joined although {reason}"] if reason else []
    if gone.until != kept.until:
        ends = [subject.until or "none" for subject in (kept, gone)]
        notes.append(f"The end date of {keep!r} stays ({ends[0]}); {other!r} had {ends[1]}.")
    return Joining(keep, other, count_by_unit([*held, *new]), tuple(notes))


def dismiss(store: Store, first: str, second: str) -> None:
    """Forgets that two subjects' samples matched."""
    with store.writing():
        keys = {subject.key for subject in _two_subjects(store, first, second)}
        pairs = [pair for pair in store.duplicates.all() if set(pair.keys) == keys]
        if not pairs:
            raise GalleryError(
                f"{first!r} and {second!r} are not listed as a pair. See `gallery duplicates`."
            )
        for pair in pairs:
            store.duplicates.delete(pair)
        for key in sorted(keys):
            store.log.add("dismiss", key)


def _two_subjects(store: Store, first: str, second: str) -> tuple[StoredSubject, StoredSubject]:
    if first == second:
        raise InputError(f"{first!r} is given twice. Name two subjects.")
    return store.subjects.named(first), store.subjects.named(second)
