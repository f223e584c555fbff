"""Score files side by side, joined by the ids of the reference and the probe."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from irisfuse.core.errors import InputError
from irisfuse.core.fusion.separation import FAILED
from irisfuse.core.values import Array, Bools, Floats
from irisfuse.datasets.dataset import natural_key
from irisfuse.study.files.eyes import SampleId, two_eye_samples
from irisfuse.study.files.reading import JOINT, ScoreFile
from irisfuse.study.measures.pairs import Pairs, Roster, numbered

_LEAST_OVERLAP = 0.1


@dataclass(frozen=True, eq=False)
class ScoreTable:
    """The scores of several files as they were written, with one source for each file."""

    pairs: Pairs
    roster: Roster | None
    notes: Sequence[str] = ()

    @classmethod
    def of_lists(cls, genuine: ScoreFile, impostor: ScoreFile) -> Self:
        """Make a table of one source from a list of genuine scores and one of impostor scores."""
        scores = np.concatenate([_scores(genuine), _scores(impostor)])
        return cls(Pairs(np.arange(len(scores)) < len(genuine.rows), scores[:, None]), None)

    @classmethod
    def of(cls, files: Sequence[ScoreFile]) -> Self:
        """Join files by id, in any order of rows. A pair that a file lacks is NaN in its source."""
        for file in files:
            if "genuine" in file.rows.columns:
                if len(files) > 1:
                    raise InputError(
                        f"{file.path}: it has no ids, so it can't be joined to others."
                    )
                return cls(Pairs(file.rows["genuine"].to_numpy(), _scores(file)[:, None]), None)
        unordered = any(file.unordered for file in files)
        ids, numbers, notes = _samples(files, unordered)
        files, keys = list(files), []
        for at, (first, second) in enumerate(numbers):
            ends = (np.minimum(first, second), np.maximum(first, second))
            key = np.ravel_multi_index(ends if unordered else (first, second), (len(ids),) * 2)
            if unordered and (twice := _mirrored(key, first > second)).any():
                note = f"{files[at].path}: {twice.sum():,} pairs are listed in both directions."
                if len(files) > 1:
                    files[at], key = (
                        replace(files[at], rows=files[at].rows.filter(~twice)),
                        key[~twice],
                    )
                    notes.append(f"{note} Each counts once, with the earlier id as the reference.")
                else:
                    notes.append(f"{note} Both count, though they are hardly independent.")
            keys.append(key)
        joined, scores, quality, distinct = _join(files, keys)
        samples = np.stack(np.divmod(joined, len(ids)), axis=1, dtype=np.int32)
        subjects = [subject for subject, _, _ in ids]
        owners, is_probe = numbered(subjects), np.array([probe for _, _, probe in ids], bool)
        pairs = Pairs(np.equal(*owners[samples.T]), scores, samples, owners[samples], quality)
        is_probe[samples[pairs.genuine, 1]] = True
        labels = [own or subject for subject, own, _ in ids]
        enrolled = ~is_probe if distinct else None
        return cls(pairs, Roster(labels, list(dict.fromkeys(subjects)), owners, enrolled), notes)


def _scores(file: ScoreFile) -> Floats:
    return file.rows["score"].fill_null(FAILED).to_numpy()


def _qualities(file: ScoreFile) -> Floats:
    return file.rows["quality"].fill_null(1).to_numpy()


def _samples(
    files: Sequence[ScoreFile], unordered: bool
) -> tuple[list[SampleId], list[list[Array]], list[str]]:
    """The samples in order, each file's references and probes by number, and notes."""
    sides = {"reference": False, "probe": not unordered}
    spelt = [{side: file.rows[side].unique() for side in sides} for file in files]

    def identity(side: str, name: str) -> SampleId:
        subject, own = unicodedata.normalize("NFC", name).split(JOINT, 1)
        return subject, own.replace("\\", "/"), sides[side]

    def place(sample: SampleId) -> tuple[object, ...]:
        return natural_key(sample[0]), natural_key(sample[1]), sample[2]

    found = [{identity(side, name) for side in sides for name in file[side]} for file in spelt]
    renamed, note = two_eye_samples(found)
    ids = sorted({renamed.get(sample, sample) for file in found for sample in file}, key=place)
    number = {sample: at for at, sample in enumerate(ids)}
    number |= {sample: number[joint] for sample, joint in renamed.items()}

    def numbers(column: pl.Series, side: str, distinct: pl.Series) -> Array:
        codes = distinct.to_physical().to_numpy()
        lookup = np.zeros(int(codes.max(initial=0)) + 1, np.int32)
        lookup[codes] = [number[identity(side, name)] for name in distinct]
        return np.asarray(lookup[column.to_physical().to_numpy()])

    rows = [
        [numbers(file.rows[side], side, distinct[side]) for side in sides]
        for file, distinct in zip(files, spelt, strict=True)
    ]
    return ids, rows, [note] * bool(note)


def _mirrored(keys: Array, backward: Bools) -> Bools:
    """Mark the rows B-A of those pairs that are also listed as A-B."""
    if backward.all() or not backward.any():
        return np.zeros(len(keys), bool)
    forward = pl.Series(keys[~backward]).implode()
    return np.asarray(backward & pl.Series(keys).is_in(forward).to_numpy())


def _join(
    files: Sequence[ScoreFile], keys: Sequence[Array]
) -> tuple[Array, Floats, Floats | None, bool]:
    """The keys in order, their scores and qualities, and whether the keys tell the rows apart."""
    orders = [np.argsort(own) for own in keys]
    ordered = [own[order] for own, order in zip(keys, orders, strict=True)]
    repeats = [np.flatnonzero(own[1:] == own[:-1]) for own in ordered]
    rated = any("quality" in file.rows.columns for file in files)
    if len(files) == 1:
        quality = _qualities(files[0])[orders[0], None] if rated else None
        return ordered[0], _scores(files[0])[orders[0], None], quality, not len(repeats[0])
    joined = np.sort(np.concatenate(ordered))
    joined = joined[np.diff(joined, prepend=-1) > 0]
    scores = np.full((len(joined), len(files)), np.nan)
    quality = np.ones(scores.shape, np.float32) if rated else None
    for source, (file, order, repeat) in enumerate(zip(files, orders, repeats, strict=True)):
        if len(repeat):
            first, second = sorted(file.rows["line"].gather(order[repeat[0] : repeat[0] + 2]))
            raise InputError(
                f"{file.path}, line {second}: the same reference and probe as in line {first}. "
                "Files are joined by id, so each pair needs ids of its own."
            )
        places = np.searchsorted(joined, ordered[source])
        scores[places, source] = _scores(file)[order]
        if quality is not None and "quality" in file.rows.columns:
            quality[places, source] = _qualities(file)[order]
    _check_overlap(files, ~np.isnan(scores))
    return joined, scores, quality, True


def _check_overlap(files: Sequence[ScoreFile], given: Bools) -> None:
    """Refuse files that have so few pairs in common that next to nothing would be fused."""
    shared = given[given.sum(axis=1) > 1].sum(axis=0)
    for file, count in reversed(list(zip(files, shared, strict=True))):
        if count < _LEAST_OVERLAP * len(file.rows):
            how_many = f"only {count:,}" if count else "none"
            raise InputError(
                f"{file.path}: the other files have {how_many} of its {len(file.rows):,} pairs. "
                "Files are joined by the ids of the subjects, the reference and the probe, so "
                "spell those alike, or give the columns reference_sample and probe_sample. If "
                "the ids are right, cut the files down to the pairs that they share."
            )
