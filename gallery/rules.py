"""What the operator sets: error rates, the policy, and what is kept."""

from typing import Literal

from pydantic import Field

from irisfuse.core.model import DEFAULT_FMR, MAX_FMR
from irisfuse.core.settings import Settings

Policy = Literal["any", "both"]
MAX_DAYS = 36500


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

    def fmr_among(self, subjects: int) -> float:
        """The rate for each comparison of a search: each subject is a chance of a false match."""
        return min(self.fmr, self.fpir / max(subjects, 1))


class Retention(Settings):
    """What a gallery keeps, and for how many days. None is for ever."""

    keep_images: bool = Field(False, description="Store a crop of each enrolled eye")
    keep_subjects: int | None = Field(
        None, ge=0, le=MAX_DAYS, description="Days from the end date, or else from the last match"
    )
    keep_log: int | None = Field(None, ge=0, le=MAX_DAYS, description="Days for a log entry")

    def changed(self, *given: object) -> "Retention":
        """A validated copy with a value for each field in turn, where `...` leaves it as it is."""
        fields = zip(self, given, strict=True)
        values = {name: old if new is ... else new for (name, old), new in fields}
        return self.parse(values, "What the gallery keeps")
