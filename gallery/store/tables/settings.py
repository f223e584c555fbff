"""The tables of one row each: the gallery's model and its rules."""

import hashlib
from functools import lru_cache
from pathlib import Path

import apsw

from irisfuse.core.errors import InputError
from irisfuse.core.model import Model
from irisfuse.core.model_file import model_from_bytes, model_to_bytes
from irisfuse.gallery.rules import Rules
from irisfuse.gallery.store.checksums import CorruptionError, sealed, unsealed

BuiltModels = dict[bytes, Model]
"""The model that was last built from a file, by its digest. Building one takes a while."""


class SettingsTables:
    """What a gallery decides with."""

    def __init__(self, db: apsw.Connection, path: Path, built: BuiltModels) -> None:
        self._db, self._path, self._built = db, path, built

    def model(self) -> Model:
        """The model, if its plugins are installed and give the codes that they gave."""
        (digest,) = self._db.execute("SELECT digest FROM model").fetchone() or (b"",)
        model = self._built.get(digest)
        if model is None:
            model = model_from_bytes(self.model_file(), self._path)
            self._built.clear()
            self._built[digest] = model
        return model

    def model_file(self) -> bytes:
        """The model's bytes, checked. This needs none of its plugins."""
        digest, content = self._db.execute("SELECT * FROM model").fetchone() or (b"", None)
        if not isinstance(content, bytes) or hashlib.sha256(content).digest() != digest:
            raise CorruptionError("its model has changed")
        return content

    def set_model(self, model: Model) -> None:
        """Puts `model` in a new gallery."""
        content = model_to_bytes(model)
        digest = hashlib.sha256(content).digest()
        self._db.execute("INSERT INTO model VALUES (?, ?)", (digest, content))
        self._built[digest] = model

    def rules(self) -> Rules:
        """The rules in force."""
        row = self._db.execute("SELECT * FROM rules").fetchone()
        what = "the record of its rules (`gallery set` with all three options restores it)"
        return _parsed_rules(*unsealed(row, what))

    def set_rules(self, rules: Rules) -> None:
        """Replaces the rules."""
        row = sealed(float(rules.fmr), float(rules.fpir), str(rules.policy))
        self._db.execute("DELETE FROM rules")
        self._db.execute("INSERT INTO rules VALUES (?, ?, ?, ?)", row)


@lru_cache(maxsize=4)
def _parsed_rules(fmr: object, fpir: object, policy: object) -> Rules:
    try:
        return Rules.parse({"fmr": fmr, "fpir": fpir, "policy": policy}, "its rules")
    except InputError as error:
        raise CorruptionError(error) from error
