"""How stored values are checked. All of this is part of the file format, and never changes."""

import math
import zlib
from collections.abc import Sequence
from typing import Any

import apsw
import numpy as np

from irisfuse.core.values import Array


class CorruptionError(apsw.Error):
    """A stored value fails its check. Callers outside the store get a `DamageError` for it."""


def checksum(*values: object) -> int:
    """The CRC-32 of some numbers, texts and bytes, with their types."""
    return zlib.crc32(ascii(values).encode())


def sealed(*values: object) -> tuple[Any, ...]:
    """A row to store: the values, then their checksum."""
    return (*values, checksum(*values))


def unsealed(row: Sequence[Any] | None, what: str) -> Sequence[Any]:
    """The values of a stored row, which must exist and fit its checksum. `what` names the row."""
    if row is None or checksum(*row[:-1]) != row[-1]:
        raise CorruptionError(f"{what} is lost or has changed")
    return row[:-1]


def template_checksum(key: int, unit: str, template: bytes) -> int:
    """Ties a template to its owner and side."""
    return zlib.crc32(template, zlib.crc32(f"{key} {unit}".encode()))


def search_terms(keys: Array, templates: bytes) -> Array:
    """What each of some templates, laid end to end, adds to the total that a search checks.

    A search has no time for a CRC of every template, and a sum of words costs little. Both
    factors are odd, so that a change to either one changes the product, even modulo 2 ** 64.
    """
    word = np.dtype(f"<u{math.gcd(len(templates) // len(keys), 4)}")
    sums = np.frombuffer(templates, word).reshape(len(keys), -1).sum(axis=1, dtype=np.uint32)
    return np.asarray((2 * sums.astype(np.int64) + 1) * (2 * keys + 1))


def wrapped(total: int) -> int:
    """A sum of search terms as the signed 64-bit integer that SQLite can hold."""
    return (total + 2**63) % 2**64 - 2**63


def bucket_of(name: str) -> int:
    """What an id is indexed by. An index keeps stray copies, and 16 bits name nobody."""
    return zlib.crc32(name.encode()) & 0xFFFF
