"""Checking a gallery and copying it. Neither changes the format of an older file."""

import glob
import os
import secrets
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import apsw

from irisfuse.core.errors import (
    DamageError,
    GalleryError,
    ModelError,
    PluginError,
    SharedPatternError,
)
from irisfuse.core.values import UNITS
from irisfuse.core.writing import is_gallery
from irisfuse.gallery.store import connection, migrations
from irisfuse.gallery.store.access import Access
from irisfuse.gallery.store.checksums import CorruptionError, wrapped
from irisfuse.gallery.store.connection import Connection
from irisfuse.gallery.store.store import Store, existing
from irisfuse.gallery.store.tables.blocks import SPAN_SAMPLES

_MAX_PROBLEMS = 100
_PAGES_A_STEP = 4096  # Ctrl-C is heard between the steps of a copy


@dataclass(frozen=True)
class CheckReport:
    """The result of `Gallery.check`. It is true in an `if` only for a sound gallery."""

    ok: bool
    subjects: int
    samples: int
    """How many samples belong to subjects who are wholly sound."""
    problems: tuple[str, ...]
    code: str | None = None
    """`damaged`, `shared_pattern`, the code of the error that keeps a sound model from loading, or
    None."""

    def __bool__(self) -> bool:
        return self.ok


def check(path: Path, access: Access, examine: Callable[[Store], None]) -> CheckReport:
    """Reads everything and changes nothing. If all is sound, `examine` may still raise an error."""
    with existing(path, access) as (db, _):
        return checked(db, examine)


def back_up(path: Path, access: Access, target: Path) -> None:
    """Copies one state of a sound gallery to a new private file with the same key, or nothing."""
    with existing(path, access) as (db, _), _draft_of(target) as draft:
        with connection.explained(target), closing(db.another(draft)) as copy, db.reading():
            migrations.version_of(db)  # takes the lock, so that no writer restarts the copy
            copy.pragma("page_size", db.pragma("page_size"))
            copy.pragma("journal_mode", "OFF")
            with copy.backup("main", db, "main") as backup:
                while not backup.done:
                    backup.step(_PAGES_A_STEP)
        # The copy is checked, which holds up no decision and also vouches for what was written.
        with connection.opened(draft, access.key) as (copy, _):
            report = checked(copy, examine=lambda _: None)
        if not report:
            raise DamageError(
                f"{path}: damaged: {report.problems[0]}. No backup was made: keep the earlier "
                "ones, and run `gallery check`."
            )
    # A gallery on a read-only or full disk can't log its backup, and needs one all the more.
    with suppress(GalleryError), existing(path, access) as (db, _), db.writing():
        if migrations.version_of(db) == 1:
            db.execute("INSERT INTO log VALUES (NULL, ?, 'backup', NULL, '')", (int(time.time()),))
        else:
            Store(db, access).log.add("backup")


@contextmanager
def _draft_of(target: Path) -> Iterator[Path]:
    """An empty private file that gets the name `target` once it is complete."""
    taken = GalleryError(f"{target}: already exists. Choose another name.")
    if os.path.lexists(target):
        raise taken
    # SQLite would apply a journal that it found to the new file, or delete the file as a journal.
    if Path(f"{target}-journal").exists() or is_gallery(target):
        raise GalleryError(f"{target}: a gallery's journal has this name. Choose another.")
    draft = target.with_name(f".{target.name}.{secrets.token_hex(4)}.part")
    try:
        for stale in target.parent.glob(f".{glob.escape(target.name)}.{'[0-9a-f]' * 8}.part"):
            stale.unlink(missing_ok=True)  # a killed backup left it, and it holds templates
        connection.reserve(draft)
        try:
            yield draft
            _name_unless_taken(draft, target)
        finally:
            draft.unlink(missing_ok=True)
    except FileExistsError as error:
        raise taken from error
    except OSError as error:
        raise GalleryError(f"{target}: can't be created: {error.strerror}.") from error


def _name_unless_taken(draft: Path, target: Path) -> None:
    try:
        os.link(draft, target)
    except OSError:  # the name is taken, or the disk has no links, as on a memory stick
        if os.path.lexists(target):
            raise FileExistsError(target) from None
        draft.rename(target)
    sync_folder(target.parent)


def sync_folder(path: Path) -> None:
    """Makes a file's new name outlast a power cut."""
    with suppress(OSError):  # not every system can sync a folder
        folder = os.open(path, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def checked(db: Connection, examine: Callable[[Store], None]) -> CheckReport:
    """What `check` reports, for a file that is open."""
    store, problems = Store(db), list[str]()
    try:
        db.execute("DELETE FROM blocks WHERE 0")  # changes nothing, but asks for leave to write
    except apsw.Error as error:
        if connection.header_forbids_writing(error, db.path):
            problems.append("its header has changed, and forbids writing")
        elif connection.code_of(error) == apsw.SQLITE_BUSY:
            raise
    people, samples, code = 0, 0, DamageError.code
    with _noting(problems), db.reading():
        migrations.migrate_in_memory(db)
        with _noting(problems):
            reports = [line for (line,) in db.execute("PRAGMA main.integrity_check")]
            problems += [f"SQLite reports: {line}" for line in reports if line != "ok"]
        for read in (
            store.settings.rules,
            store.settings.model_file,
            store.blocks.stamps,
            store.duplicates.all,
            store.marks.all,
            store.attempts.check,
            store.settings.retention,
            lambda: sum(1 for _ in store.log.newest_first()),
        ):
            with _noting(problems):
                read()
        people, samples = _check_subjects(store, problems)
        try:
            if not problems:
                examine(store)
        except (ModelError, PluginError, SharedPatternError) as error:
            problems, code = [str(error)], error.code
    listed = tuple(problems[:_MAX_PROBLEMS])
    return CheckReport(not problems, people, samples, listed, code if problems else None)


def _check_subjects(store: Store, problems: list[str]) -> tuple[int, int]:
    """Checks every subject and sample, and returns their numbers."""
    keys, known, sound = store.subjects.keys(), len(problems), 0
    images = 0
    totals: defaultdict[int, list[int]] = defaultdict(lambda: [0, 0, 0])
    for key in keys:
        subject = None
        with _noting(problems, f"subject number {key}: "):
            subject = store.subjects.with_key(key)
            # Each way in reads other columns from an index, which can hide damage to the row.
            if subject and store.subjects.find(subject.name) != subject:
                raise CorruptionError("the id doesn't lead to its subject")
        with _noting(problems, f"{subject.name!r}: " if subject else ""):
            for sample in store.samples.of(subject):
                total = totals[sample.id // SPAN_SAMPLES]
                total[0] += 1
                total[1 + UNITS.index(sample.unit)] += store.samples.check_of(sample.id).term
                images += store.samples.image_of(sample.id) is not None
                sound += 1
    if len(problems) == known:
        stored = {span: total for span, total in store.blocks.totals().items() if any(total)}
        if stored != {span: list(map(wrapped, total)) for span, total in totals.items()}:
            problems.append("its templates don't add up to their totals")
        if store.samples.count_rows() != sound:
            problems.append("a sample belongs to nobody")
        if len(store.images.numbers()) != images:
            problems.append("a kept image belongs to no sample")
    return len(keys), sound


@contextmanager
def _noting(problems: list[str], prefix: str = "") -> Iterator[None]:
    """Turns the damage that a step finds into a line of the report."""
    try:
        yield
    except MemoryError:
        problems.append(f"{prefix}a row claims to be larger than the memory")
    except (apsw.Error, UnicodeDecodeError) as error:
        if connection.code_of(error) == apsw.SQLITE_BUSY:
            raise
        problems.append(f"{prefix}{error}")
