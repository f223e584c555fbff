"""The table of one row that saves measuring the gallery's strangers anew for every decision."""

from contextlib import suppress

import apsw

from irisfuse.gallery.store.checksums import CorruptionError, checksum, sealed, unsealed
from irisfuse.gallery.store.tables.blocks import Stamps


class InflationTable:
    """The inflation of the samples that some stamps stand for. Call it within a transaction."""

    def __init__(self, db: apsw.Connection) -> None:
        self._db = db

    def get(self, stamps: Stamps) -> float | None:
        """None if samples have changed since it was stored, or the row is damaged."""
        with suppress(CorruptionError):
            state, inflation = unsealed(self._db.execute("SELECT * FROM inflation").fetchone(), "")
            if state == _state(stamps):
                return float(inflation)
        return None

    def put(self, stamps: Stamps, inflation: float) -> None:
        """Replaces the row, unless it says the same."""
        if self.get(stamps) == inflation:
            return
        self._db.execute("DELETE FROM inflation")
        row = sealed(_state(stamps), float(inflation))
        self._db.execute("INSERT INTO inflation VALUES (?, ?, ?)", row)


def _state(stamps: Stamps) -> int:
    return checksum(*sorted(stamps.items()))
