"""`score`: every pair of a data set's images of the same unit, as a CSV file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from irisfuse.core.errors import InputError
from irisfuse.core.fusion.inflation import ADVICE, Inflation, cohort_of
from irisfuse.core.model import DEFAULT_FMR, Model, sources_of
from irisfuse.core.runtime.parallel import Progress, silent
from irisfuse.core.values import UNITS, Floats, Unit
from irisfuse.datasets import DatasetSource, open_dataset
from irisfuse.models import ModelSource, open_model
from irisfuse.study.comparing.all_pairs import PairScorer, References, all_pairs
from irisfuse.study.comparing.captures import Captures
from irisfuse.study.comparing.cluster import threads_of, working
from irisfuse.study.comparing.samples import PhotoSample
from irisfuse.study.files.writing import as_text, replacing
from irisfuse.study.measures.pairs import Pairs

_HEADER = b"reference,probe,reference_subject,probe_subject,score,match\n"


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
    """Says so if the images share a pattern, for which the scores were lowered."""


def score(
    dataset: DatasetSource,
    out: str | Path,
    *,
    pattern: str | None = None,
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
    by_unit = {u: [p for p in data.photos if p.unit == u] for u in UNITS if unit in (None, u)}
    if all(len(photos) < 2 for photos in by_unit.values()):
        raise InputError(f"{data.name}: there are no two images of a {unit or 'like'} eye to pair.")
    counts = np.zeros(4, int)
    failures: dict[str, str] = {}
    notes: set[str] = set()
    with working(workers, scheduler) as crew, replacing(Path(out), [dataset, model]) as file:
        file.write(_HEADER)
        for eye, photos in by_unit.items():
            captures = Captures.of(chosen.pipeline, photos, crew, progress)
            failures |= {photo.path: reason for photo, reason in captures.failures.items()}
            paths = pl.Series(as_text(photo.path for photo in photos), dtype=pl.String)
            subjects = pl.Series(as_text(photo.subject for photo in photos), dtype=pl.String)
            samples = [PhotoSample(photo.subject, photo.session, {eye: photo}) for photo in photos]
            scorer = PairScorer(chosen.pipeline, eye, captures.textures)
            (side,) = References.of([scorer], samples, threads_of(crew))
            own = replace(chosen, inflation=_inflation(chosen, side, samples))
            notes |= {ADVICE} if own.inflation.proven > 1 else set()
            for pairs in all_pairs([scorer], samples, None, crew, progress, [side]):
                assert pairs.samples is not None
                evidence = _evidence(own, eye, pairs)
                match = evidence >= threshold
                counts += np.bincount(2 * pairs.genuine + match, minlength=4)
                columns = [
                    names.gather(at) for names in (paths, subjects) for at in pairs.samples.T
                ]
                columns.append(pl.Series(evidence, dtype=pl.Float32).fill_nan(None))
                columns.append(pl.Series(match.view(np.uint8)))
                table = pl.DataFrame({str(at): column for at, column in enumerate(columns)})
                table.write_csv(file, include_header=False)
    return Scored(
        out=str(out),
        images=sum(map(len, by_unit.values())),
        genuine=int(counts[2:].sum()),
        impostor=int(counts[:2].sum()),
        threshold=threshold,
        false_matches=int(counts[1]),
        false_non_matches=int(counts[2]),
        failures=failures,
        skipped=dict(data.skipped),
        notes=tuple(notes),
    )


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
