"""What the operator sets: error rates and the policy."""

from typing import Literal

from pydantic import Field

from irisfuse.core.model import DEFAULT_FMR, MAX_FMR
from irisfuse.core.settings import Settings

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

    def fmr_among(self, subjects: int) -> float:
        """The rate for each comparison of a search: each subject is a chance of a false match."""
        return min(self.fmr, self.fpir / max(subjects, 1))
