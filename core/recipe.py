"""Which components to use and how: a model before it is fitted."""

from collections.abc import Callable, Mapping
from typing import Any, Self, TypeVar, cast

import numpy as np
from pydantic import ConfigDict, Field, model_validator

from irisfuse.core.extension.contracts import Component, Encoder, TemplateFuser
from irisfuse.core.extension.registry import registry
from irisfuse.core.imaging.sheet import RubberSheet
from irisfuse.core.matching.comparison import Scale
from irisfuse.core.settings import Settings
from irisfuse.core.values import Array

C = TypeVar("C", bound=Component)

Versions = Mapping[tuple[str, str], int]
"""The versions of plugins, by kind and name."""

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
    """A component by name: `"masek"`, or with parameters, `{name = "masek", wavelength = 20}`.

    An encoder or a template fuser also takes the key `matcher`, which is a choice in its turn.
    """

    model_config = ConfigDict(extra="allow")

    name: str

    @model_validator(mode="before")
    @classmethod
    def _from_short_forms(cls, given: Any) -> Any:
        if isinstance(given, Component):
            return {"name": given.name, **given.model_dump(mode="json")}
        return {"name": given} if isinstance(given, str) else given

    @property
    def matcher(self) -> "Choice | None":
        """The matcher that this encoder or template fuser names, if any."""
        given = (self.model_extra or {}).get("matcher")
        return None if given is None else Choice.parse(given, f"the matcher of {self.name!r}")

    def build(self, contract: Callable[..., C], versions: Versions | None = None) -> C:
        """The component, unfitted, in the version that `versions` gives or else in its newest.

        `contract` is one of the five abstract classes.
        """
        kind = cast("type[C]", contract)
        component = registry().find(kind, self.name, (versions or {}).get((kind.kind, self.name)))
        parameters = dict(self.model_extra or {})
        if issubclass(component, Encoder | TemplateFuser):
            parameters.pop("matcher", None)
        return component.parse(parameters, f"{component.kind} {self.name!r}")


class Recipe(Settings):
    """A choice of components and settings: all that decides a score, short of what is learned.

    A component is given as its name, or as a dict of `name` and parameters.

    Parameters
    ----------
    segmenter
        Finds the iris.
    sheet
        The texture's `rows` and `columns`, and how its `brightness` is evened out.
    encoders
        Each makes one part of a template. Bits are compared by the matcher `hamming` and vectors by
        `cosine`, unless the encoder names another: ``{"name": "mine", "matcher": "euclid"}``.
    template_fuser
        Joins the encoders' bits into one part, and may name that part's `matcher`.
    score_fuser
        Makes one score of the scores of all parts and both eyes.
    masks
        Whether hidden bits are left out of comparisons.
    max_shift, shift_step
        The largest rotation that is searched and the step between rotations, in texture columns.
    scale
        "significance" allows for how many bits were compared; "agreement" is 1 minus the Hamming
        distance.
    """

    segmenter: Choice = Field(default_factory=lambda: Choice(name="neural"))
    sheet: RubberSheet = Field(default_factory=RubberSheet)
    encoders: tuple[Choice, ...] = Field((_FINE_MASEK,), validate_default=True)
    template_fuser: Choice | None = None
    score_fuser: Choice = Field(default_factory=lambda: Choice(name="sum"))
    masks: bool = Field(True, description="Leave occluded bits out of comparisons")
    max_shift: int = Field(72, ge=0, description="The largest rotation, in texture columns")
    shift_step: int = Field(3, ge=1, description="Texture columns between rotations")
    scale: Scale = "significance"

    @model_validator(mode="before")
    @classmethod
    def _point_to_the_matcher(cls, given: Any) -> Any:
        if isinstance(given, Mapping) and {"matcher", "matchers"} & given.keys():
            raise ValueError(
                'each encoder names its own matcher: encoders = [{ name = "mine", matcher = '
                '"cosine" }]'
            )
        return given

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.template_fuser and any(encoder.matcher for encoder in self.encoders):
            raise ValueError("the template fuser joins the codes, so name the matcher in it")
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
        """Return a validated copy with the given fields replaced."""
        return self.parse(dict(self) | changes, "recipe")
