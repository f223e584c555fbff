"""Scores in the CSV format of bob.bio.base."""

from typing import BinaryIO

import numpy as np
import polars as pl

from irisfuse.study.files.writing import as_text
from irisfuse.study.measures.pairs import Pairs, Roster

_COLUMNS = ("bio_ref_subject_id", "probe_subject_id", "bio_ref_template_id", "probe_template_id")


class BobWriter:
    """Writes one source's scores a block at a time. A failed comparison is written as `nan`."""

    def __init__(self, file: BinaryIO, roster: Roster) -> None:
        self._file = file
        self._samples = pl.Series(as_text(roster.samples))
        self._subjects = pl.Series(as_text(roster.subjects))
        file.write(",".join([*_COLUMNS, "score\n"]).encode())

    def write(self, pairs: Pairs) -> None:
        """Appends the rows."""
        assert pairs.samples is not None and pairs.subjects is not None
        ids = [self._subjects.gather(side) for side in pairs.subjects.T]
        ids += [self._samples.gather(side) for side in pairs.samples.T]
        score = pl.Series(np.asarray(pairs.usable[:, 0])).fill_nan(None)
        table = pl.DataFrame({**dict(zip(_COLUMNS, ids, strict=True)), "score": score})
        table.write_csv(self._file, include_header=False, null_value="nan")
