"""Several matchers' score files, joined and read the right way."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from irisfuse.core.errors import InputError
from irisfuse.core.values import Bools
from irisfuse.study.files.conventions import Convention, read_as
from irisfuse.study.files.reading import read_score_file
from irisfuse.study.files.table import ScoreTable
from irisfuse.study.measures.pairs import Pairs, Roster


def source_names(paths: Sequence[Path], taken: Sequence[str] = ()) -> list[str]:
    """The files' stems, or as much more of their paths as tells them apart."""
    stems = [(path, path.stem.removesuffix(".tar")) for path in paths]
    for names in (
        [stem for _, stem in stems],
        [f"{path.absolute().parent.name}/{stem}" for path, stem in stems],
        [str(path.resolve()) for path in paths],
    ):
        if len(set(names) - set(taken)) == len(paths):
            return names
    raise InputError("The same score file is given twice. Give one file for each matcher.")


@dataclass(frozen=True, eq=False)
class MatcherFiles:
    """The joined score files of several matchers, each of which is one source."""

    written: Pairs
    roster: Roster
    conventions: Sequence[Convention]
    notes: Sequence[str]

    @classmethod
    def read(cls, paths: Sequence[Path], conventions: Sequence[Convention]) -> Self:
        """Read and join the files. One that seems to run the wrong way is refused."""
        files = [read_score_file(path) for path in paths]
        table = ScoreTable.of(files)
        if table.roster is None:
            raise InputError(f"{paths[0]}: it has no subject ids, so it can't be split by subject.")
        notes, genuine = [note for file in files for note in file.notes], table.pairs.genuine
        notes += table.notes
        if table.pairs.coverage is not None:
            notes.append(
                "The qualities were given to the fusers. The built-in ones don't use them."
            )
        for path, way, column in zip(paths, conventions, table.pairs.scores.T, strict=True):
            notes += way.check_direction(path, way.applied(column), genuine)
            notes += [
                f"{path}: {code:g} looks like a failure code, and was taken as one. "
                f"To declare it, pass --failure-code={code:g}."
                for code in way.undeclared_codes(column, genuine)
            ]
            if lacking := int(np.isnan(column).sum()):
                notes.append(
                    f"{path}: it lacks {lacking:,} of the {len(column):,} pairs, which are "
                    f"fused without it."
                )
        return cls(table.pairs, table.roster, conventions, notes)

    def among(
        self, subjects: Bools | None = None, known: Sequence[Convention] | None = None
    ) -> tuple[Pairs, list[Convention]]:
        """The pairs within these subjects, and how they were read.

        Undeclared failure codes are looked for in these pairs alone, so that training never
        depends on test scores, and added to the `known` conventions.
        """
        pairs = self.written
        if subjects is not None:
            assert pairs.subjects is not None
            pairs = pairs.where(subjects[pairs.subjects[:, 0]] & subjects[pairs.subjects[:, 1]])
        ways = [
            way.with_codes(way.undeclared_codes(column, pairs.genuine))
            for way, column in zip(known or self.conventions, pairs.scores.T, strict=True)
        ]
        return read_as(ways, pairs), ways
