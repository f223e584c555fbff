"""The tables of one row each: the gallery's model, its rules and its retention."""

import hashlib
from functools import lru_cache
from pathlib import Path

import apsw

from irisfuse.core.archive import unpack_archive
from irisfuse.core.errors import BusyError, InputError
from irisfuse.core.model import Model
from irisfuse.core.model_file import model_from_bytes, model_to_bytes
from irisfuse.gallery.rules import Retention, Rules
from irisfuse.gallery.store.checksums import CorruptionError, sealed, unsealed

BuiltModels = dict[bytes, Model]
"""The model that was last built from a file, by its digest. Building one takes a while."""


class SettingsTables:
    """What a gallery decides with."""

    def __init__(self, db: apsw.Connection, path: Path, built: BuiltModels) -> None:
        self._db, self._path, self._built = db, path, built
        self.in_use: bytes | None = None
        """The digest of the model that was handed out."""

    def model(self) -> Model:
        """The model, if its plugins are installed and give the codes that they gave."""
        self.require_same_model()
        digest = self._digest()
        model = self._built.get(digest)
        if model is None:
            content = self.model_file()
            digest, model = hashlib.sha256(content).digest(), model_from_bytes(content, self._path)
            self._built.clear()
            self._built[digest] = model
        self.in_use = digest
        return model

    def require_same_model(self) -> None:
        """Keeps one model's probes from meeting another's templates."""
        if self.in_use is not None and self.in_use != self._digest():
            raise BusyError(f"{self._path}: upgraded to another model during this call. Try again.")

    def encoders(self) -> list[str]:
        """The names of the model's encoders. This needs none of its plugins."""
        header, _ = unpack_archive(self.model_file(), self._path)
        return [encoder["name"] for encoder in header["recipe"]["encoders"]]

    def model_file(self) -> bytes:
        """The model's bytes, checked. This needs none of its plugins."""
        digest, content = self._db.execute("SELECT * FROM model").fetchone() or (b"", None)
        if not isinstance(content, bytes) or hashlib.sha256(content).digest() != digest:
            raise CorruptionError("its model has changed")
        return content

    def set_model(self, model: Model) -> None:
        """Stores the model. Any templates must be its own."""
        content = model_to_bytes(model)
        digest = hashlib.sha256(content).digest()
        self._db.execute("DELETE FROM model")
        self._db.execute("INSERT INTO model VALUES (?, ?)", (digest, content))
        self._built.clear()
        self._built[digest], self.in_use = model, digest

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

    def retention(self) -> Retention:
        """What is kept, and for how long."""
        row = self._db.execute("SELECT * FROM retention").fetchone()
        what = (
            "the record of what it keeps (`gallery set` with all three --keep options restores it)"
        )
        _, images, subjects, log = unsealed(row, what)
        return Retention(keep_images=images, keep_subjects=subjects, keep_log=log)

    def set_retention(self, retention: Retention) -> None:
        """Replaces the retention."""
        row = sealed(1, int(retention.keep_images), retention.keep_subjects, retention.keep_log)
        self._db.execute("DELETE FROM retention")
        self._db.execute("INSERT INTO retention VALUES (?, ?, ?, ?, ?)", row)

    def _digest(self) -> bytes:
        digest: bytes = (self._db.execute("SELECT digest FROM model").fetchone() or (b"",))[0]
        return digest


@lru_cache(maxsize=4)
def _parsed_rules(fmr: object, fpir: object, policy: object) -> Rules:
    try:
        return Rules.parse({"fmr": fmr, "fpir": fpir, "policy": policy}, "its rules")
    except InputError as error:
        raise CorruptionError(error) from error
