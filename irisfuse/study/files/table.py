"""Score files side by side, joined by the ids of the reference and the probe."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from irisfuse.core.errors import InputError
from irisfuse.core.fusion.separation import FAILED
from irisfuse.core.values import Array, Floats
from irisfuse.datasets.dataset import natural_key
from irisfuse.study.files.reading import JOINT, ScoreFile
from irisfuse.study.measures.pairs import Pairs, Roster, numbered


@dataclass(frozen=True, eq=False)
class ScoreTable:
    """The scores of several files as they were written, with one source for each file."""

    pairs: Pairs
    roster: Roster | None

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
        names, is_probe, numbers = _samples(files, unordered)
        keys = [np.ravel_multi_index(tuple(rows.T), (len(names),) * 2) for rows in numbers]
        joined, scores, distinct = _join(files, keys)
        samples = np.stack(np.divmod(joined, len(names)), axis=1, dtype=np.int32)
        subjects, ids = zip(*(name.split(JOINT, 1) for name in names), strict=True)
        owners = numbered(subjects)
        pairs = Pairs(np.equal(*owners[samples.T]), scores, samples, owners[samples])
        is_probe[samples[pairs.genuine, 1]] = True
        labels = [own or subject for subject, own in zip(subjects, ids, strict=True)]
        enrolled = ~is_probe if distinct else None
        return cls(pairs, Roster(labels, list(dict.fromkeys(subjects)), owners, enrolled))


def _scores(file: ScoreFile) -> Floats:
    return file.rows["score"].fill_null(FAILED).to_numpy()


def _samples(files: Sequence[ScoreFile], unordered: bool) -> tuple[list[str], Array, list[Array]]:
    """The samples' names in order, which of them are probes, and each file's (rows, 2) numbers."""
    sides = {"reference": False, "probe": not unordered}
    spelt = [{side: file.rows[side].unique() for side in sides} for file in files]

    def identity(side: str, name: str) -> tuple[str, bool]:
        subject, own = unicodedata.normalize("NFC", name).split(JOINT, 1)
        return subject + JOINT + own.replace("\\", "/"), sides[side]

    def place(sample: tuple[str, bool]) -> tuple[object, ...]:
        return (*map(natural_key, sample[0].split(JOINT, 1)), sample[1])

    found = {identity(side, name) for file in spelt for side in sides for name in file[side]}
    number = {sample: at for at, sample in enumerate(sorted(found, key=place))}

    def numbers(column: pl.Series, side: str, distinct: pl.Series) -> Array:
        codes = distinct.to_physical().to_numpy()
        lookup = np.zeros(int(codes.max(initial=0)) + 1, np.int32)
        lookup[codes] = [number[identity(side, name)] for name in distinct]
        return np.asarray(lookup[column.to_physical().to_numpy()])

    rows = []
    for file, distinct in zip(files, spelt, strict=True):
        first, second = (numbers(file.rows[side], side, distinct[side]) for side in sides)
        ends = (
            [np.minimum(first, second), np.maximum(first, second)] if unordered else [first, second]
        )
        rows.append(np.stack(ends, axis=1))
    return [name for name, _ in number], np.array([probe for _, probe in number], bool), rows


def _join(files: Sequence[ScoreFile], keys: Sequence[Array]) -> tuple[Array, Floats, bool]:
    """The keys in order, their scores, and whether the keys tell the rows apart."""
    orders = [np.argsort(own) for own in keys]
    ordered = [own[order] for own, order in zip(keys, orders, strict=True)]
    repeats = [np.flatnonzero(own[1:] == own[:-1]) for own in ordered]
    if len(files) == 1:
        return ordered[0], _scores(files[0])[orders[0], None], not len(repeats[0])
    joined = np.sort(np.concatenate(ordered))
    joined = joined[np.diff(joined, prepend=-1) > 0]
    scores = np.full((len(joined), len(files)), np.nan)
    for source, (file, order, repeat) in enumerate(zip(files, orders, repeats, strict=True)):
        if len(repeat):
            first, second = sorted(file.rows["line"].gather(order[repeat[0] : repeat[0] + 2]))
            raise InputError(
                f"{file.path}, line {second}: the same reference and probe as in line {first}. "
                "Files are joined by id, so each pair needs ids of its own."
            )
        scores[np.searchsorted(joined, ordered[source]), source] = _scores(file)[order]
    given = ~np.isnan(scores)
    shared = given[given.sum(axis=1) > 1].any(axis=0)
    if not shared.all():
        raise InputError(
            f"{files[int(np.flatnonzero(~shared)[-1])].path}: no other file has any of its pairs. "
            "Files are joined by the ids of the subjects, the reference and the probe."
        )
    return joined, scores, True
