"""What was removed or changed its owner, so that an import or a merge doesn't bring it back.

Only a mark of each thing is kept: 64 bits of a hash. Marks are stored sorted, with no kind,
subject, time or order. They are spread over a fixed number of rows, so that a lost row is noticed.
"""

import hashlib

import apsw
import numpy as np

from irisfuse.core.values import Array
from irisfuse.gallery.store.checksums import sealed, unsealed

ROWS = 64
_MARK = np.dtype("<i8")


def image_mark(image_digest: bytes) -> int:
    """The mark that an image leaves when it is removed."""
    return _hashed(b"removed" + image_digest)


def moved_mark(image: int) -> int:
    """The mark that an image leaves when it goes to another id, from its `image_mark`."""
    return _hashed(b"moved" + image.to_bytes(8, signed=True))


def id_mark(name: str) -> int:
    """The mark that an id leaves when its subject is erased."""
    return _hashed(b"id" + name.encode())


def _hashed(content: bytes) -> int:
    return int.from_bytes(hashlib.sha256(content).digest()[:8], signed=True)


class MarkTable:
    """A set of marks. Call it within a transaction."""

    def __init__(self, db: apsw.Connection) -> None:
        self._db = db

    def __contains__(self, mark: int) -> bool:
        return mark in self._marks(mark % ROWS)

    def all(self) -> set[int]:
        """Every mark, for those who look up many."""
        return {mark for number in range(ROWS) for mark in self._marks(number).tolist()}

    def add(self, mark: int) -> None:
        """Keeps a mark for good."""
        marks = np.union1d(self._marks(mark % ROWS), [mark]).astype(_MARK)
        self._db.execute(
            "REPLACE INTO removed VALUES (?, ?, ?)", sealed(mark % ROWS, marks.tobytes())
        )

    def _marks(self, number: int) -> Array:
        row = self._db.execute("SELECT * FROM removed WHERE id = ?", (number,)).fetchone()
        return np.frombuffer(unsealed(row, "its list of removed images")[1], _MARK)
