"""What the operator sets: error rates and the policy."""

import sqlite3
from typing import Literal

from pydantic import Field

from irisfuse.core.errors import InputError
from irisfuse.core.model import DEFAULT_FMR, MAX_FMR
from irisfuse.core.settings import Settings
from irisfuse.gallery.database import DamageError

Policy = Literal["any", "both"]


class Rules(Settings):
    """How a gallery decides."""

    fmr: float = Field(DEFAULT_FMR, gt=0, le=MAX_FMR, description="False matches a verification")
    fpir: float = Field(1e-3, gt=0, le=MAX_FMR, description="False matches a search")
    policy: Policy = Field("any", description="Use any usable eye, or demand that both match")

    def changed(self, fmr: float | None, fpir: float | None, policy: Policy | None) -> "Rules":
        """A validated copy with the values that are not None."""
        given = {"fmr": fmr, "fpir": fpir, "policy": policy}
        changes = {name: value for name, value in given.items() if value is not None}
        return self.parse(dict(self) | changes, "The gallery's rules")


def read_rules(db: sqlite3.Connection) -> Rules:
    """The rules in force."""
    row = db.execute("SELECT fmr, fpir, policy FROM rules").fetchone() or (None,) * 3
    try:
        return Rules.parse(dict(zip(Rules.model_fields, row, strict=True)), "its rules")
    except InputError as error:
        raise DamageError(error) from error


def write_rules(db: sqlite3.Connection, rules: Rules) -> None:
    """Replaces them."""
    db.execute("DELETE FROM rules")
    db.execute("INSERT INTO rules VALUES (:fmr, :fpir, :policy)", dict(rules))
