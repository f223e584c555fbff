"""The table of one row that saves measuring the gallery's strangers anew for every decision."""

from contextlib import suppress

import apsw

from irisfuse.core.fusion.inflation import Inflation
from irisfuse.gallery.store.checksums import CorruptionError, checksum, sealed, unsealed
from irisfuse.gallery.store.tables.blocks import Stamps


class InflationTable:
    """The inflation of the samples that some stamps stand for. Call it within a transaction."""

    def __init__(self, db: apsw.Connection) -> None:
        self._db = db

    def get(self, stamps: Stamps) -> Inflation | None:
        """None if samples have changed since it was stored, or the row is damaged."""
        with suppress(CorruptionError):
            state, *factors = unsealed(self._db.execute("SELECT * FROM inflation").fetchone(), "")
            if state == _state(stamps):
                return Inflation(*factors)
        return None

    def put(self, stamps: Stamps, inflation: Inflation) -> None:
        """Replaces the row, unless it says the same."""
        if self.get(stamps) == inflation:
            return
        self._db.execute("DELETE FROM inflation")
        row = sealed(_state(stamps), *inflation)
        self._db.execute("INSERT INTO inflation VALUES (?, ?, ?, ?, ?)", row)


def _state(stamps: Stamps) -> int:
    return checksum(*sorted(stamps.items()))
