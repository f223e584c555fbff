"""What the log shows, and how attempts that end in an error get into it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

from irisfuse.core.errors import (
    BusyError,
    DamageError,
    GalleryKeyError,
    IrisFuseError,
    UnusableImageError,
)
from irisfuse.gallery.store import Access, Store


@dataclass(frozen=True)
class LogEntry:
    """One event in a gallery's log."""

    time: str
    event: str
    subject: str | None
    """None if the event concerns nobody, or somebody who has been removed."""
    key: int | None
    """The subject's number, which outlasts a removal and then names nobody."""
    detail: str
    actor: str | None = None
    """The user or the door that did it. None in an entry from before the log named them."""


def shown_time(seconds: int) -> str:
    """A stored time in ISO 8601, in UTC."""
    return datetime.fromtimestamp(seconds, UTC).isoformat()


def entries(store: Store, name: str | None, last: int | None) -> list[LogEntry]:
    """The `last` entries or all, of one subject or of everybody, oldest first."""
    key = None if name is None else store.subjects.named(name).key
    wanted = (event for event in store.log.newest_first() if key in (None, event.key))
    events = list(islice(wanted, None if last is None else min(max(last, 0), 2**62)))
    subjects = map(store.subjects.with_key, {event.key for event in events if event.key})
    names: dict[int | None, str] = {subject.key: subject.name for subject in subjects if subject}
    return [
        LogEntry(shown_time(e.time), e.event, names.get(e.key), e.key, e.detail, e.actor)
        for e in reversed(events)
    ]


def prune(store: Store, before: datetime) -> int:
    """Deletes the older entries, says so in a new one, and returns how many went."""
    with store.writing():
        count = store.log.delete_before(before.timestamp())
        store.log.add("prune", detail=f"entries deleted: {count}")
    return count


@contextmanager
def logging_failure(
    path: Path, access: Access, command: str, name: str | None = None
) -> Iterator[None]:
    """Logs the code of the error that ends a command. Its message would name ids and files."""
    try:
        yield
    except (DamageError, BusyError, GalleryKeyError):
        raise
    except IrisFuseError as error:
        unusable = command != "enroll" and isinstance(error, UnusableImageError)
        with suppress(IrisFuseError), Store.open(path, access) as store, store.writing():
            subject = store.subjects.find(name) if name else None
            key = subject.key if subject else None
            store.log.add("unusable" if unusable else "refused", key, f"{command}: {error.code}")
        raise
