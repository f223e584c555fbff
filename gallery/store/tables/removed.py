"""The images whose samples were removed, so that an import doesn't bring them back.

Only a mark of each is kept: a hash of its hash. Marks are stored sorted, with no subject, time or
order. They are spread over a fixed number of rows, so that a lost row is noticed.
"""

import hashlib

import apsw
import numpy as np

from irisfuse.core.values import Array
from irisfuse.gallery.store.checksums import sealed, unsealed

ROWS = 64
_MARK = np.dtype("<i8")


def mark_of(image_digest: bytes) -> int:
    """The 64 bits that stand for an image once it is removed."""
    return int.from_bytes(hashlib.sha256(b"removed" + image_digest).digest()[:8], signed=True)


class RemovedImages:
    """A set of images, by their digests. Call it within a transaction."""

    def __init__(self, db: apsw.Connection) -> None:
        self._db = db

    def __contains__(self, image_digest: bytes) -> bool:
        mark = mark_of(image_digest)
        return mark in self._marks(mark % ROWS)

    def __len__(self) -> int:
        return sum(len(self._marks(number)) for number in range(ROWS))

    def add(self, mark: int) -> None:
        """Notes an image by its mark."""
        marks = np.union1d(self._marks(mark % ROWS), [mark]).astype(_MARK)
        self._db.execute(
            "REPLACE INTO removed VALUES (?, ?, ?)", sealed(mark % ROWS, marks.tobytes())
        )

    def _marks(self, number: int) -> Array:
        row = self._db.execute("SELECT * FROM removed WHERE id = ?", (number,)).fetchone()
        return np.frombuffer(unsealed(row, "its list of removed images")[1], _MARK)
