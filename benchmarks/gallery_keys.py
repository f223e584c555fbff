"""What the gallery benchmarks need to run on encrypted files."""

import os
from contextlib import closing
from pathlib import Path

import apsw

from irisfuse import Gallery

VARIABLE = "IRISFUSE_PASSPHRASE"


def encrypt_from_now_on() -> None:
    """Sets a key for this process and its children."""
    os.environ[VARIABLE] = "a passphrase for a benchmark"


def readable_bytes(path: Path) -> bytes:
    """Every page of a gallery, free or in use, as somebody who has the key can read it."""
    if not Gallery(path).encrypted:
        return path.read_bytes()
    with closing(apsw.Connection(str(path))) as db:
        db.pragma("cipher", "aegis")
        db.pragma("hmac_check", 0)
        db.pragma("key", os.environ[VARIABLE])
        return db.serialize("main")
