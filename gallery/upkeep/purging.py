"""Erasing what is older than the gallery's retention periods."""

import time
from dataclasses import dataclass
from datetime import date

from irisfuse.core.errors import GalleryError
from irisfuse.gallery.store import Store, StoredSubject

_DAY_SECONDS = 86400


@dataclass(frozen=True)
class PurgeReport:
    """The result of `Gallery.purge`: what was erased or, in a dry run, would be."""

    subjects: tuple[str, ...]
    log_entries: int
    dry_run: bool


def purge(store: Store, dry_run: bool) -> PurgeReport:
    """Erases all that is due, in one transaction."""
    with store.reading() if dry_run else store.writing():
        retention = store.settings.retention()
        if retention.keep_subjects is None and retention.keep_log is None:
            raise GalleryError(
                "This gallery has no retention period. Set one with `gallery set --keep-subjects "
                "DAYS` or `--keep-log DAYS`."
            )
        due = [subject for subject in store.subjects if _is_due(subject, retention.keep_subjects)]
        entries = 0
        if retention.keep_log is not None:
            before = time.time() - retention.keep_log * _DAY_SECONDS
            entries = (store.log.count_before if dry_run else store.log.delete_before)(before)
        if not dry_run:
            for subject in due:
                store.erase_samples(subject, subject.samples)
                store.log.add("remove", subject.key, "the retention period has passed")
            store.log.add("purge", detail=f"subjects: {len(due)}, log entries: {entries}")
    return PurgeReport(tuple(sorted(subject.name for subject in due)), entries, dry_run)


def _is_due(subject: StoredSubject, days: int | None) -> bool:
    """The period runs from the end date or, without one, from the last enrolment or match."""
    start = date.fromisoformat(subject.until or subject.active)
    return days is not None and (date.today() - start).days > days
