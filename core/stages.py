"""The versions of the core's own stages, which shape a template as much as plugins do.

Stored templates can't be converted, so a stage must never change what it gives. To improve one,
add the new code to its table under the next number. Recipes then get the new version, and a model
keeps the version that it was made with.

The defences against shared patterns have no versions, since they must protect every gallery. They
only hide bits and lower scores, so stored templates stay comparable.
"""

from collections.abc import Mapping
from typing import Any, Self

from irisfuse.core.imaging.sheet import RubberSheet
from irisfuse.core.matching.redundancy import of_code_alone, within_texture
from irisfuse.core.quality.screening import screen
from irisfuse.core.settings import Settings

SHEETS = {1: RubberSheet}
"""Unwrap the iris and even out its brightness. A later version is a subclass."""
MASKS = {1: screen}
"""Mask what has no pattern, and refuse an image that is unusable."""
REDUNDANCIES = {1: of_code_alone, 2: within_texture}
"""Measure how much a code of bits repeats itself."""

_TABLES: dict[str, Mapping[int, Any]] = {
    "sheet": SHEETS,
    "masks": MASKS,
    "redundancy": REDUNDANCIES,
}


class Stages(Settings):
    """A version for each stage. A model that names none was made with version 1."""

    sheet: int = 1
    masks: int = 1
    redundancy: int = 1

    @classmethod
    def newest(cls) -> Self:
        """The versions that a recipe gets."""
        return cls(**{stage: max(table) for stage, table in _TABLES.items()})

    @property
    def unknown(self) -> list[str]:
        """The stages whose version this release of irisfuse does not have."""
        return [stage for stage, version in self if version not in _TABLES[stage]]
