"""`score`: all pairs of a data set's images of one unit, or the listed ones, as a CSV file."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from irisfuse.core.errors import InputError
from irisfuse.core.fusion.inflation import ADVICE, Inflation, cohort_of
from irisfuse.core.model import DEFAULT_FMR, Model, sources_of
from irisfuse.core.runtime.parallel import Progress, silent
from irisfuse.core.values import UNITS, Array, Floats, Unit
from irisfuse.datasets import DatasetSource, Photo, open_dataset
from irisfuse.models import ModelSource, open_model
from irisfuse.study.comparing.all_pairs import PairScorer, References, all_pairs
from irisfuse.study.comparing.captures import Captures
from irisfuse.study.comparing.cluster import Workers, threads_of, working
from irisfuse.study.comparing.listed_pairs import listed_pairs
from irisfuse.study.comparing.samples import PhotoSample
from irisfuse.study.files.writing import as_text, replacing
from irisfuse.study.measures.pairs import Pairs, numbered

_HEADER = b"reference,probe,reference_subject,probe_subject,score,match\n"
_WRITTEN_ROWS = 2**18


@dataclass(frozen=True)
class Scored:
    """The result of `score`.

    Attributes
    ----------
    out
        The file that was written.
    images
        How many images were paired.
    genuine, impostor
        How many pairs of each kind the file has.
    threshold
        The score that a match needs.
    false_matches, false_non_matches
        How many impostor pairs matched, and how many genuine pairs did not.
    """

    out: str
    images: int
    genuine: int
    impostor: int
    threshold: float
    false_matches: int
    false_non_matches: int
    failures: Mapping[str, str]
    """Why each failed image failed. Its pairs count as non-matches."""
    skipped: Mapping[str, str]
    """Why each image that is not part of the data set was left out."""
    notes: tuple[str, ...] = ()
    """How a pair list was read, and whether scores were lowered for a pattern in the images."""


def score(
    dataset: DatasetSource,
    out: str | Path,
    *,
    pattern: str | None = None,
    pairs: str | Path | None = None,
    unit: Unit | None = None,
    model: ModelSource = None,
    fmr: float = DEFAULT_FMR,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Scored:
    """Compare every pair of a data set's images of the same unit, and write the scores.

    Parameters
    ----------
    dataset
        A folder of images, a CSV manifest, or a `Dataset`.
    out
        The CSV file to write. It gets one row for each unordered pair.
    pattern
        How a folder's paths tell their labels, as for `open_dataset`.
    pairs
        A CSV with the columns reference and probe. Only these pairs are scored, in this order.
    unit
        Score this eye only. By default, left is paired with left and right with right.
    model
        Anything that `open_model` takes. By default, the shipped model.
    fmr
        The false match rate at which the file's `match` column is decided.
    workers
        The number of cores to use. By default, all of them.
    scheduler
        The address of a Dask scheduler, whose workers then segment and compare.
    progress
        A function that is called with a task's name, the work done and the total.

    Returns
    -------
    Scored
        Counts of pairs and of errors, and the images that failed.

    Raises
    ------
    InputError
        If the data set can't be read or has no pair, or `out` can't be written.
    """
    import polars as pl

    data, chosen = open_dataset(dataset, pattern), open_model(model)
    threshold = chosen.threshold(fmr)
    photos = [photo for photo in data.photos if unit in (None, photo.unit)]
    listed, notes = None, list[str]()
    if pairs is None:
        if all(sum(photo.unit == eye for photo in photos) < 2 for eye in UNITS):
            raise InputError(
                f"{data.name}: there are no two images of a {unit or 'like'} eye to pair."
            )
    else:
        photos, listed, notes = _listed(Path(pairs), data.photos, unit)
    paths = pl.Series(as_text(photo.path for photo in photos), dtype=pl.String)
    subjects = pl.Series(as_text(photo.subject for photo in photos), dtype=pl.String)
    owners, counts = numbered(photo.subject for photo in photos), np.zeros(4, int)
    with working(workers, scheduler) as crew, replacing(Path(out), [dataset, model, pairs]) as file:
        file.write(_HEADER)
        run = _Scoring(chosen, photos, crew, progress, notes)
        for rows, evidence in run.all_pairs() if listed is None else run.listed_pairs(listed):
            match = evidence >= threshold
            counts += np.bincount(2 * np.equal(*owners[rows.T]) + match, minlength=4)
            columns = [names.gather(at) for names in (paths, subjects) for at in rows.T]
            columns.append(pl.Series(evidence, dtype=pl.Float32).fill_nan(None))
            columns.append(pl.Series(match.view(np.uint8)))
            table = pl.DataFrame({str(at): column for at, column in enumerate(columns)})
            table.write_csv(file, include_header=False)
    return Scored(
        out=str(out),
        images=len(photos),
        genuine=int(counts[2:].sum()),
        impostor=int(counts[:2].sum()),
        threshold=threshold,
        false_matches=int(counts[1]),
        false_non_matches=int(counts[2]),
        failures=run.failures,
        skipped=dict(data.skipped),
        notes=tuple(dict.fromkeys(run.notes)),
    )


def _listed(
    file: Path, photos: Sequence[Photo], unit: Unit | None
) -> tuple[list[Photo], Array, list[str]]:
    """The photos that a pair list names, its (rows, 2) pairs of their numbers, and notes."""
    from irisfuse.study.files.pair_list import PairList

    listed = PairList.read(file, photos)
    pairs, notes = listed.pairs, list(listed.notes)
    units = np.array([UNITS.index(photo.unit) for photo in photos], np.int8)
    if unit and not len(pairs := pairs[(units[pairs] == UNITS.index(unit)).all(axis=1)]):
        raise InputError(f"{file}: it lists no pair of {unit} eyes.")
    if np.not_equal(*units[pairs.T]).any():
        photos = [replace(photo, subject=f"{photo.subject} {photo.unit}") for photo in photos]
        notes.append(
            f"{file}: it pairs left eyes with right ones, so each eye counts as a subject."
        )
    used, pairs = _renumbered(pairs)
    return [photos[at] for at in used], pairs, notes


def _renumbered(pairs: Array) -> tuple[Array, Array]:
    """The distinct numbers in `pairs`, and the pairs as places among those."""
    used = np.bincount(pairs.ravel()) > 0
    return np.flatnonzero(used), (np.cumsum(used, dtype=np.int32) - 1)[pairs]


@dataclass(frozen=True, eq=False)
class _Scoring:
    """Yields blocks of (rows, 2) pairs of the photos' numbers, with their evidence."""

    model: Model
    photos: Sequence[Photo]
    crew: Workers
    progress: Progress
    notes: list[str]
    failures: dict[str, str] = field(default_factory=dict)

    def all_pairs(self) -> Iterator[tuple[Array, Floats]]:
        for eye in UNITS:
            members = np.flatnonzero([photo.unit == eye for photo in self.photos])
            if len(members):
                scorer, samples, side, own = self._prepared(eye, members)
                for pairs in all_pairs([scorer], samples, None, self.crew, self.progress, [side]):
                    yield members[pairs.samples], _evidence(own, eye, pairs)

    def listed_pairs(self, pairs: Array) -> Iterator[tuple[Array, Floats]]:
        evidence, done = np.full(len(pairs), np.nan), 0
        for eye in UNITS:
            of_eye = np.array([photo.unit == eye for photo in self.photos])
            if not len(chosen := np.flatnonzero(of_eye[pairs[:, 0]])):
                continue
            members, among = _renumbered(pairs[chosen])
            scorer, samples, side, own = self._prepared(eye, members)
            textures = scorer.textures_of(samples)
            for rows, scores, coverage in listed_pairs(side, textures, among, self.crew):
                block = Pairs(np.zeros(len(rows), bool), scores, coverage=coverage)
                evidence[chosen[rows]] = _evidence(own, eye, block)
                self.progress("Comparing", done := done + len(rows), len(pairs))
        for start in range(0, len(pairs), _WRITTEN_ROWS):
            yield pairs[start : start + _WRITTEN_ROWS], evidence[start : start + _WRITTEN_ROWS]

    def _prepared(
        self, eye: Unit, members: Array
    ) -> tuple[PairScorer, list[PhotoSample], References, Model]:
        """Segment and encode these photos as `eye`, and allow for any pattern that they share."""
        photos, pipeline = [self.photos[at] for at in members], self.model.pipeline
        captures = Captures.of(pipeline, photos, self.crew, self.progress)
        self.failures.update({photo.path: reason for photo, reason in captures.failures.items()})
        samples = [PhotoSample(photo.subject, photo.session, {eye: photo}) for photo in photos]
        scorer = PairScorer(pipeline, eye, captures.textures)
        (side,) = References.of([scorer], samples, threads_of(self.crew))
        own = replace(self.model, inflation=_inflation(self.model, side, samples))
        if own.inflation.proven > 1:
            self.notes.append(ADVICE)
        return scorer, samples, side, own


def _inflation(model: Model, side: References, samples: Sequence[PhotoSample]) -> Inflation:
    """What a gallery of these subjects would measure, with one usable image of each."""
    rows = {sample.subject: row for row, sample in enumerate(samples) if side.usable[row]}
    if side.bank is None or side.bank.records is None:
        return Inflation()
    return model.inflation_among({side.unit: side.bank.records[cohort_of(list(rows.values()))]})


def _evidence(model: Model, unit: Unit, pairs: Pairs) -> Floats:
    assert pairs.coverage is not None
    if not np.isfinite(pairs.scores).any():
        return np.full(len(pairs), np.nan)
    return model.evidence(sources_of({unit: pairs.usable}), sources_of({unit: pairs.coverage}))
