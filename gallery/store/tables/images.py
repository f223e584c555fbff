"""The table of kept images. A sample's row of `sample_checks` says which row is its image."""

import zlib

import apsw

from irisfuse.gallery.store.checksums import CorruptionError


class ImageTable:
    """PNG files of enrolled eyes. Call it within a transaction."""

    def __init__(self, db: apsw.Connection) -> None:
        self._db = db

    def add(self, png: bytes | None) -> int | None:
        """Appends an image, if one is given, and returns the number of its row."""
        if png is None:
            return None
        number = self._db.execute("SELECT ifnull(max(id), 0) + 1 FROM images").get
        self._db.execute("INSERT INTO images VALUES (?, ?, ?)", (number, _crc(number, png), png))
        return int(number)

    def get(self, number: int | None) -> bytes | None:
        """The image in that row, checked. None if there is no number, or the row was erased."""
        if number is None:
            return None
        row = self._db.execute("SELECT checksum, png FROM images WHERE id = ?", (number,)).get
        if row == (None, None):
            return None
        if not row or not isinstance(row[1], bytes) or _crc(number, row[1]) != row[0]:
            raise CorruptionError(f"kept image {number} is lost or has changed")
        return row[1]

    def erase(self, number: int | None) -> None:
        """Overwrites an image where it lies."""
        if number is None:
            return
        try:
            self.get(number)
        except CorruptionError:
            # A damaged image can go, unless the damage hides where its bytes are.
            if self._db.execute("PRAGMA quick_check(1)").fetchall() != [("ok",)]:
                raise
        self._db.execute("UPDATE images SET checksum = NULL, png = NULL WHERE id = ?", (number,))
        if self._db.changes() != 1:
            raise CorruptionError(f"kept image {number} is lost")

    def numbers(self) -> list[int]:
        """The rows that are not wholly erased, whichever sample they belong to."""
        rows = self._db.execute("SELECT id FROM images WHERE coalesce(checksum, png) IS NOT NULL")
        return [number for (number,) in rows]


def _crc(number: int, png: bytes) -> int:
    return zlib.crc32(png, zlib.crc32(str(number).encode()))
