"""The model that a gallery was made with, kept in its file."""

import hashlib
import sqlite3
from pathlib import Path

from irisfuse.core.model import Model
from irisfuse.core.model_file import model_from_bytes, model_to_bytes
from irisfuse.gallery.database import DamageError


class EmbeddedModel:
    """Builds the model once, and again only if the file comes to hold another."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._built: dict[bytes, Model] = {}

    def read(self, db: sqlite3.Connection) -> Model:
        """The model, if its plugins are installed and give the bits that they gave."""
        (digest,) = db.execute("SELECT digest FROM model").fetchone() or (b"",)
        model = self._built.get(digest)
        if model is None:
            (content,) = db.execute("SELECT content FROM model").fetchone() or (None,)
            if not isinstance(content, bytes) or hashlib.sha256(content).digest() != digest:
                raise DamageError("its model has changed")
            model = model_from_bytes(content, self._path)
            self._built = {digest: model}
        return model

    def write(self, db: sqlite3.Connection, model: Model) -> None:
        """Puts `model` in a new gallery."""
        content = model_to_bytes(model)
        digest = hashlib.sha256(content).digest()
        db.execute("INSERT INTO model VALUES (?, ?)", (digest, content))
        self._built = {digest: model}
