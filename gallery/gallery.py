"""`Gallery`, the public class. Each method opens the file, applies a rule and closes it again."""

import copy
import os
from dataclasses import replace
from datetime import date, datetime
from pathlib import Path
from types import EllipsisType
from typing import Self

from irisfuse.core.errors import GalleryError, InputError, NoGalleryError
from irisfuse.core.model import Model
from irisfuse.core.model_file import default_model
from irisfuse.core.runtime.parallel import Progress, silent
from irisfuse.core.values import Unit
from irisfuse.datasets import DatasetSource, open_dataset
from irisfuse.gallery import identification, log, subjects, verification
from irisfuse.gallery.attempts import Attempts
from irisfuse.gallery.capture.sources import Images, Sources
from irisfuse.gallery.enrolment import bursts, duplicates, enrolling, importing, transaction
from irisfuse.gallery.enrolment.duplicates import Duplicate
from irisfuse.gallery.enrolment.new_sample import prepare
from irisfuse.gallery.forks import no_fork
from irisfuse.gallery.log import LogEntry, logging_failure
from irisfuse.gallery.presentation import present, present_best
from irisfuse.gallery.rules import Policy, Retention, Rules
from irisfuse.gallery.shelves import Shelves
from irisfuse.gallery.store import (
    Access,
    CheckReport,
    KeySource,
    Store,
    back_up,
    check,
    is_encrypted,
    rekey,
)
from irisfuse.gallery.strangers import pattern_notes, refuse_shared_pattern
from irisfuse.gallery.subjects import Removal, SampleSummary, SubjectSummary, as_date, normalised
from irisfuse.gallery.upkeep import exporting, merging, purging, settling, upgrading

LOST_KEY = "A lost key loses everyone: without it nobody can open the gallery or its backups."

Passphrase = str | bytes | None
KeyFile = str | os.PathLike[str] | None


class Gallery:
    """The enrolled eyes in one file, which the first enrolment creates.

    Each call sees the file as it then is, and threads and processes may share it. There is nothing
    to close. Any call may raise `NoGalleryError`, `GalleryKeyError`, `DamageError` or `BusyError`.

    Parameters
    ----------
    path
        The gallery file.
    cache
        Whether the templates stay in memory after the first search.
    passphrase, key_file
        The key of an encrypted gallery, or a file that holds it and is read at each call. The
        default is `IRISFUSE_PASSPHRASE` or `IRISFUSE_KEY_FILE`. A gallery that is made while a key
        is set is encrypted. Nobody can open it without the key, so keep a copy of that.
    actor
        Whom the log names, such as a door. The default is `IRISFUSE_ACTOR`, or else the operating
        system's user.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        cache: bool = True,
        passphrase: Passphrase = None,
        key_file: KeyFile = None,
        actor: str | None = None,
    ) -> None:
        self.path = Path(path).absolute()
        self._access = Access(KeySource(passphrase, key_file), actor)
        self._access.actor_name()
        self._shelves = Shelves(keep=cache)
        self._sketches = Shelves(keep=cache, sketched=True)

    def __repr__(self) -> str:
        return f"Gallery({str(self.path)!r})"

    @classmethod
    def create(
        cls,
        path: str | os.PathLike[str],
        model: Model | None = None,
        *,
        fmr: float | None = None,
        fpir: float | None = None,
        policy: Policy | None = None,
        passphrase: Passphrase = None,
        key_file: KeyFile = None,
        actor: str | None = None,
        keep_images: bool = False,
        keep_subjects: int | None = None,
        keep_log: int | None = None,
    ) -> Self:
        """Make a new, empty gallery.

        Parameters
        ----------
        path
            Where to make it. There must be no file yet.
        model
            The model that it keeps until an `upgrade`. By default, the shipped one.
        fmr, fpir, policy
            Its rules, as for `set`.
        passphrase, key_file, actor
            As for `Gallery`. With a key, it is encrypted.
        keep_images, keep_subjects, keep_log
            What it keeps, as for `set_retention`.
        """
        gallery = cls(path, passphrase=passphrase, key_file=key_file, actor=actor)
        rules = Rules().changed(fmr, fpir, policy)
        retention = Retention().changed(keep_images, keep_subjects, keep_log)
        if not gallery._create(model or default_model(), rules, retention):
            raise GalleryError(f"{path}: there is a gallery here already. Choose another path.")
        return gallery

    def acting_as(self, actor: str) -> Self:
        """Return the same gallery, with the same caches, under another name in the log."""
        other = copy.copy(self)
        other._access = replace(self._access, actor=actor)
        other._access.actor_name()
        return other

    @property
    def encoders(self) -> list[str]:
        """The names of the model's encoders, whether or not they are installed."""
        with Store.read(self.path, self._access) as store:
            return store.settings.encoders()

    @property
    def retention(self) -> Retention:
        """Whether images are kept, and for how many days subjects and log entries are."""
        with Store.read(self.path, self._access) as store:
            return store.settings.retention()

    @property
    def model(self) -> Model:
        """The model that the gallery's templates were made with."""
        with Store.read(self.path, self._access) as store:
            return store.settings.model()

    @property
    def rules(self) -> Rules:
        """The error rates and the policy."""
        with Store.read(self.path, self._access) as store:
            return store.settings.rules()

    @property
    def encrypted(self) -> bool:
        """Whether the file is encrypted. This needs no key."""
        return is_encrypted(self.path)

    @property
    def attempts(self) -> Attempts:
        """The failed attempts that the service limits. `verify` and `identify` don't count any."""
        return Attempts(self.path, self._access)

    @no_fork
    def enroll(
        self,
        subject: str,
        left: Images = None,
        right: Images = None,
        *,
        both: Images = None,
        record: Images = None,
        force: bool = False,
        accept_poor: bool = False,
        until: date | str | None = None,
    ) -> enrolling.Enrolment:
        """Store a person's eyes, for a new subject or an enrolled one.

        It stores every good image of a list and the best frames of a stream, and its `notes` say
        which were left out. After an error nothing is stored.

        Parameters
        ----------
        subject
            The person's id.
        left, right
            The person's own eyes. Each is an image as `read_image` takes it, a list of images, or
            a stream: a video, a file of several pages, or any other iterable of frames.
        both
            The same, with both eyes in each frame. The person's right eye is on the image's left.
        record
            A standard iris record that names its eyes, or a list of them.
        force
            Store the images even if the identity checks object.
        accept_poor
            Store the images even if they fail the quality checks.
        until
            An end date to give the subject, as for `expire`.

        Raises
        ------
        DuplicateError
            If an eye is enrolled under another id.
        IdentityError
            If an image doesn't match the subject's others, one eye is given as both left and
            right, or a first image of one eye comes without an image of the enrolled eye.
        UnusableImageError
            If no image of an eye that was given is usable, or (`PoorImageError`) good enough.
        """
        name, sources = normalised(subject), Sources(left, right, both, record)
        last_day = as_date(until)
        with sources, logging_failure(self.path, self._access, "enroll", name):
            try:
                with Store.read(self.path, self._access) as store:
                    keep = store.settings.retention().keep_images
                    exists, model = True, store.settings.model()
            except NoGalleryError:
                exists, model, keep = False, default_model(), False
            images, notes = bursts.chosen(model, sources, accept_poor, keep)
            new = list(images)
            if not exists and not force:  # so that a refusal leaves no file behind
                transaction.refuse_doubtful(transaction.screened(model, name, new, [], "strict"))
            made = () if exists else self._create_default()
            with Store.open(self.path, self._access) as store:
                stored, keeps = store.settings.model(), store.settings.retention().keep_images
                if stored is not model or keeps != keep:  # another process has come between
                    new = [prepare(stored, s.unit, images[s], accept_poor, keeps) for s in new]
                done = enrolling.enroll(store, stored, self._shelves, name, new, force, last_day)
        return replace(done, notes=(*notes, *done.notes, *made))

    def verify(
        self,
        subject: str,
        left: Images = None,
        right: Images = None,
        *,
        both: Images = None,
        record: Images = None,
    ) -> verification.Verification:
        """Decide whether the eyes are the subject's.

        Parameters
        ----------
        subject
            The id that the person claims.
        left, right, both, record
            The person's eyes, as for `enroll`. A stream is read only until a frame matches.

        Returns
        -------
        Verification
            True in an `if` only for a match.

        Raises
        ------
        UnknownSubjectError
            If nobody is enrolled under the id, or they are removed before the decision is made.
        UnusableImageError
            If the images leave too few usable eyes to decide on.
        """
        name, sources = normalised(subject), Sources(left, right, both, record)
        with (
            sources,
            logging_failure(self.path, self._access, "verify", name),
            Store.open(self.path, self._access) as store,
        ):
            return verification.verify(store, name, sources)

    def identify(
        self,
        left: Images = None,
        right: Images = None,
        *,
        both: Images = None,
        record: Images = None,
        top: int = identification.DEFAULT_TOP,
        staged: bool = False,
    ) -> identification.Identification:
        """Find out whose eyes these are, if they are anybody's.

        Parameters
        ----------
        left, right, both, record
            The person's eyes, as for `enroll`. A stream is read to its end, and its best frames
            are searched with.
        top
            How many candidates to list.
        staged
            Compare in full only a shortlist, which is drawn up from an eighth of each template.
            That is faster and needs less memory. It can miss a match, but never makes one.

        Returns
        -------
        Identification
            True in an `if` only for a match.

        Raises
        ------
        UnusableImageError
            If the images leave too few usable eyes to decide on.
        """
        sources = Sources(left, right, both, record)
        shelves = self._sketches if staged else self._shelves
        with (
            sources,
            logging_failure(self.path, self._access, "identify"),
            Store.open(self.path, self._access) as store,
        ):
            return identification.identify(store, shelves, sources, top)

    def retake_advice(
        self,
        left: Images = None,
        right: Images = None,
        *,
        both: Images = None,
        record: Images = None,
    ) -> tuple[str, ...]:
        """Say what is wrong with the images. Unlike a result's `notes`, this tells of no subject.

        Parameters
        ----------
        left, right, both, record
            The person's eyes, as for `enroll`.

        Raises
        ------
        UnusableImageError
            If the images leave too few usable eyes to decide on.
        """
        with Store.read(self.path, self._access) as store:
            model, policy = store.settings.model(), store.settings.rules().policy
        with Sources(left, right, both, record) as sources:
            if (stills := sources.stills(model.pipeline)) is None:
                shown = present_best(model, sources.moments(model.pipeline), policy)
            else:
                shown = present(model, stills, policy)
        return (*shown.left_out.notes, *pattern_notes(model, shown.probes, match=False))

    def import_dataset(
        self,
        dataset: DatasetSource,
        *,
        pattern: str | None = None,
        accept_poor: bool = False,
        workers: int | None = None,
        progress: Progress = silent,
    ) -> importing.ImportReport:
        """Enrol a whole data set. Run again, it does only what is new.

        It skips and lists the images that `enroll` would refuse, and those that were removed from
        the gallery. Subjects who seem to be duplicates are kept and reported.

        Parameters
        ----------
        dataset
            A folder, a CSV manifest or a `Dataset`. Images whose side is unknown are skipped.
        pattern
            How a folder's paths tell their labels, as for `open_dataset`.
        accept_poor
            Store images even if they fail the quality checks.
        workers
            How many cores to use. By default, all.
        progress
            Called with the task's name, the images done and their total.
        """
        photos = open_dataset(dataset, pattern).with_known_sides()
        made = () if Store.exists(self.path, self._access) else self._create_default()
        shelves = self._shelves if self._shelves.keep else Shelves(keep=True)
        done = importing.import_dataset(
            self.path, self._access, shelves, photos, accept_poor, workers, progress
        )
        return replace(done, notes=made)

    def subjects(self) -> list[SubjectSummary]:
        """List everybody who is enrolled, in the order of their ids."""
        with Store.read(self.path, self._access) as store:
            return subjects.everybody(store)

    def samples(self, subject: str) -> list[SampleSummary]:
        """List the subject's samples, or raise `UnknownSubjectError`."""
        with Store.read(self.path, self._access) as store:
            return subjects.samples_of(store, normalised(subject))

    def remove(
        self, subject: str, *, unit: Unit | None = None, sample: int | None = None
    ) -> Removal:
        """Erase a subject, one of their eyes or one sample from the file's bytes.

        Parameters
        ----------
        subject
            The id. It is erased with the subject's last sample.
        unit
            Erase only this eye.
        sample
            Erase only the sample that `samples` lists under this number.
        """
        with Store.open(self.path, self._access) as store:
            return subjects.remove(store, normalised(subject), unit, sample)

    def rename(self, subject: str, new: str) -> None:
        """Give a subject another id, and erase the old one from the file's bytes.

        Parameters
        ----------
        subject
            Their id until now.
        new
            An id that nobody has.
        """
        with Store.open(self.path, self._access) as store:
            subjects.rename(store, normalised(subject), normalised(new))

    def set(
        self, *, fmr: float | None = None, fpir: float | None = None, policy: Policy | None = None
    ) -> Rules:
        """Change the rules that are given, and return them all.

        Parameters
        ----------
        fmr
            The share of impostors' verifications that may match.
        fpir
            The share of searches for a stranger that may name somebody.
        policy
            "any" decides on whichever eyes are usable, and "both" demands that each matches.
        """
        with Store.open(self.path, self._access) as store, store.writing():
            # With all three given the stored rules aren't needed, so damaged ones can be replaced.
            old = store.settings.rules() if None in (fmr, fpir, policy) else Rules()
            rules = old.changed(fmr, fpir, policy)
            store.settings.model().threshold(rules.fmr)
            store.settings.set_rules(rules)
            store.log.add("set", detail=str(rules))
        return rules

    def set_retention(
        self,
        *,
        keep_images: bool | EllipsisType = ...,
        keep_subjects: int | EllipsisType | None = ...,
        keep_log: int | EllipsisType | None = ...,
    ) -> Retention:
        """Change those of the settings that are given, and return them all.

        Parameters
        ----------
        keep_images
            Whether a crop of each eye that is enrolled from now on is stored, for `upgrade`. False
            erases the crops that are stored.
        keep_subjects
            After how many days `purge` erases a subject: from their end date or, without one, from
            their last enrolment or match. None is never.
        keep_log
            After how many days `purge` deletes a log entry. None is never.
        """
        given = keep_images, keep_subjects, keep_log
        with Store.open(self.path, self._access) as store, store.writing():
            # With all three given the stored ones aren't needed, so damaged ones can be replaced.
            old = store.settings.retention() if ... in given else Retention()
            retention = old.changed(*given)
            store.settings.set_retention(retention)
            if not retention.keep_images:
                for number in store.images.numbers():
                    store.images.erase(number)
            store.log.add("retention", detail=str(retention))
        return retention

    def expire(self, subject: str, until: date | str | None) -> None:
        """Give a subject an end date, after which they don't match. They stay enrolled.

        Parameters
        ----------
        subject
            The person's id.
        until
            The last day on which they match, in the time zone of the machine that decides. Text is
            written as 2031-12-31. None lifts the end date.
        """
        with Store.open(self.path, self._access) as store:
            subjects.set_end_date(store, normalised(subject), as_date(until))

    def purge(self, *, dry_run: bool = False) -> purging.PurgeReport:
        """Erase the subjects and log entries whose retention period has passed.

        Parameters
        ----------
        dry_run
            Only say what would go.
        """
        with Store.open(self.path, self._access) as store:
            return purging.purge(store, dry_run)

    def export(
        self, subject: str, out: str | os.PathLike[str], *, records: bool = False
    ) -> list[Path]:
        """Write all that is held about one person, in words and as JSON, and list the files.

        Parameters
        ----------
        subject
            The person's id.
        out
            A new or empty folder. The files are not encrypted.
        records
            Write each kept image as an ISO/IEC 19794-6:2011 record too.
        """
        with Store.open(self.path, self._access) as store:
            return exporting.export(store, normalised(subject), Path(out), records)

    def upgrade(
        self,
        model: Model | None = None,
        images: str | os.PathLike[str] | None = None,
        *,
        drop: bool = False,
        workers: int | None = None,
        progress: Progress = silent,
    ) -> upgrading.UpgradeReport:
        """Move to another model by encoding every sample's image anew, whole or not at all.

        Ids, sample numbers, dates, rules, duplicates and the log stay. An image that the new model
        can't use is dropped and listed, if another of that eye is left.

        Parameters
        ----------
        model
            The new model. By default, the shipped one.
        images
            A folder of any layout, or a CSV manifest, with the images that were enrolled. They are
            matched to samples by their pixels. Without them, the kept images are used.
        drop
            Erase the samples that can't be carried over, and the subjects who then have none.
        workers, progress
            As for `import_dataset`.

        Raises
        ------
        UpgradeError
            If an image is missing, or a subject would lose an eye. Nothing is changed.
        """
        originals = None if images is None else Path(images)
        with Store.open(self.path, self._access) as store:
            new = model or default_model()
            return upgrading.upgrade(store, new, originals, drop, workers, progress)

    def merge(
        self,
        other: "Gallery | str | os.PathLike[str]",
        *,
        workers: int | None = None,
        progress: Progress = silent,
    ) -> merging.MergeReport:
        """Bring in the subjects of another gallery. Run again, it does only what is new.

        It leaves out and lists the subjects who were erased here, and those whose id has other eyes
        here. Subjects who seem to be duplicates are kept and reported.

        Parameters
        ----------
        other
            A gallery with the same model, which is only read. A path is opened with this one's key.
        workers, progress
            As for `import_dataset`.
        """
        if isinstance(other, Gallery):
            path, key = other.path, other._access.key
        else:
            path, key = Path(other).absolute(), self._access.key
        with Store.open(self.path, self._access) as store:
            if path.exists() and path.samefile(self.path):
                raise InputError(f"{path}: this is the gallery itself. Name the other one.")
            with Store.visit(path, Access(key)) as visited:
                return merging.merge(store, visited, workers, progress)

    def join(self, keep: str, other: str, *, force: bool = False) -> settling.Joining:
        """Make one subject of two.

        Parameters
        ----------
        keep
            The id that stays, with its end date. It gets the other's samples and log entries.
        other
            The id that is erased.
        force
            Join them even if the identity checks object.

        Raises
        ------
        IdentityError
            If their eyes don't match, or they have no eye in common.
        """
        with Store.open(self.path, self._access) as store:
            return settling.join(store, normalised(keep), normalised(other), force)

    def dismiss(self, first: str, second: str) -> None:
        """Take a false alarm off the list of `duplicates`.

        Parameters
        ----------
        first, second
            The ids of the pair, in either order.
        """
        with Store.open(self.path, self._access) as store:
            settling.dismiss(store, normalised(first), normalised(second))

    def duplicates(self) -> list[Duplicate]:
        """List the pairs of subjects who were found to share an eye, and stored all the same."""
        with Store.read(self.path, self._access) as store:
            return duplicates.recorded(store)

    def backup(self, target: str | os.PathLike[str]) -> None:
        """Copy the gallery, even while others use it. The copy is a gallery with the same key.

        Parameters
        ----------
        target
            A path where there is no file yet. The copy appears there once it is complete.

        Raises
        ------
        DamageError
            If the gallery is damaged. No copy is made.
        """
        back_up(self.path, self._access, Path(target))

    def rekey(
        self, passphrase: Passphrase = None, *, key_file: KeyFile = None, decrypt: bool = False
    ) -> None:
        """Change the key, or encrypt a plain gallery, whole or not at all.

        This object goes on with the new key. Earlier backups keep the old one.

        Parameters
        ----------
        passphrase, key_file
            The new key, or a file that holds it. Nobody can open the gallery without it.
        decrypt
            Make it a plain file instead.

        Raises
        ------
        DamageError
            If the gallery is damaged. Its key stays as it is.
        """
        if decrypt == (passphrase is not None or key_file is not None):
            raise InputError("Give either a new key, as a passphrase or a key file, or decrypt.")
        new = KeySource(passphrase, key_file)
        rekey(self.path, self._access, None if decrypt else new.secret())
        self._access.key = new

    def check(self) -> CheckReport:
        """Look for damage in the whole file, and for a pattern that the enrolled eyes share.

        Returns
        -------
        CheckReport
            True in an `if` only if there is neither.
        """
        return check(self.path, self._access, refuse_shared_pattern)

    def log(self, subject: str | None = None, *, last: int | None = None) -> list[LogEntry]:
        """List the changes, decisions and refusals, oldest first.

        Parameters
        ----------
        subject
            List only the entries about this subject.
        last
            List only so many of the newest entries.
        """
        with Store.read(self.path, self._access) as store:
            return log.entries(store, None if subject is None else normalised(subject), last)

    def prune_log(self, before: datetime) -> int:
        """Delete the log's old entries.

        Parameters
        ----------
        before
            Entries that are older than this go.

        Returns
        -------
        int
            How many were deleted.
        """
        with Store.open(self.path, self._access) as store:
            return log.prune(store, before)

    def _create(self, model: Model, rules: Rules, retention: Retention) -> bool:
        """Makes the gallery, unless there is one, and returns whether it did."""
        model.threshold(rules.fmr)
        with Store.create(self.path, self._access) as store:
            if store:
                store.settings.set_model(model)
                store.settings.set_rules(rules)
                store.settings.set_retention(retention)
                store.log.add("init", detail=str(rules))
        return store is not None

    def _create_default(self) -> tuple[str, ...]:
        """Makes a gallery that wasn't asked for, and returns the note that says so."""
        note = f"Made a new gallery at {self.path}. If you meant an existing one, check the path."
        if not self._create(default_model(), Rules(), Retention()):
            return ()
        return (note, f"It is encrypted. {LOST_KEY}") if self.encrypted else (note,)
