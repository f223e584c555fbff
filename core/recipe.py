"""Which components to use and how: a model before it is fitted."""

from collections.abc import Callable
from typing import Any, Self, TypeVar, cast

import numpy as np
from pydantic import ConfigDict, Field, model_validator

from irisfuse.core.extension.contracts import Component
from irisfuse.core.extension.registry import registry
from irisfuse.core.imaging.sheet import RubberSheet
from irisfuse.core.matching.comparison import Scale
from irisfuse.core.settings import Settings
from irisfuse.core.values import Array

C = TypeVar("C", bound=Component)

# A broader filter on more bands than Masek's own, in as many bits.
_FINE_MASEK: Any = {
    "name": "masek",
    "wavelength": 16,
    "bandwidth": 0.35,
    "bands": 19,
    "band_rows": 3,
    "smoothing": 1.6,
    "step": 2,
}


class Choice(Settings):
    """A component by name: `"masek"`, or with parameters, `{name = "masek", wavelength = 20}`."""

    model_config = ConfigDict(extra="allow")

    name: str

    @model_validator(mode="before")
    @classmethod
    def _from_short_forms(cls, given: Any) -> Any:
        if isinstance(given, Component):
            return {"name": given.name, **given.model_dump(mode="json")}
        return {"name": given} if isinstance(given, str) else given

    def build(self, contract: Callable[..., C]) -> C:
        """The component, unfitted. `contract` is one of the four abstract classes."""
        component = registry().find(cast("type[C]", contract), self.name)
        return component.parse(self.model_extra, f"{component.kind} {self.name!r}")


class Recipe(Settings):
    """Everything that decides a score, short of what is learned."""

    segmenter: Choice = Field(default_factory=lambda: Choice(name="neural"))
    sheet: RubberSheet = Field(default_factory=RubberSheet)
    encoders: tuple[Choice, ...] = Field((_FINE_MASEK,), validate_default=True)
    template_fuser: Choice | None = None
    score_fuser: Choice = Field(default_factory=lambda: Choice(name="sum"))
    masks: bool = Field(True, description="Leave occluded bits out of comparisons")
    max_shift: int = Field(72, ge=0, description="The largest rotation, in texture columns")
    shift_step: int = Field(3, ge=1, description="Texture columns between rotations")
    scale: Scale = "significance"

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.encoders:
            raise ValueError("at least one encoder is needed")
        if 2 * self.max_shift > self.sheet.columns:
            raise ValueError(f"max_shift is over half of the {self.sheet.columns} columns")
        return self

    @property
    def shifts(self) -> Array:
        """The rotations searched, in texture columns. The middle one is 0."""
        steps = self.max_shift // self.shift_step
        return np.arange(-steps, steps + 1) * self.shift_step

    def changed(self, **changes: Any) -> Self:
        """A validated copy with the given fields replaced."""
        return self.parse(dict(self) | changes, "recipe")
