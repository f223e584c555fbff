"""A study file: which methods to compare, and on which pairs."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from importlib.resources import as_file, files
from itertools import islice, product
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator

from irisfuse.core.errors import InputError, suggestion
from irisfuse.core.recipe import Choice, Recipe
from irisfuse.core.settings import Settings
from irisfuse.core.values import UNITS, Unit

BUILT_IN = ("multi-unit", "selective-bits")
MAX_METHODS = 200
MAX_SPLITS = 1000


def label(choice: Choice, used: Sequence[Choice]) -> str:
    """Name a component, adding the parameters that tell it from others of that name in `used`."""
    namesakes = [other.model_dump() for other in used if other.name == choice.name]
    telling = [
        f"{key}={value}"
        for key, value in choice.model_dump().items()
        if any(other.get(key) != value for other in namesakes)
    ]
    return f"{choice.name}({', '.join(telling)})" if telling else choice.name


@dataclass(frozen=True)
class Method:
    """One combination of components and eyes, which makes one row of a study's tables."""

    name: str
    group: str
    recipe: Recipe
    units: tuple[Unit, ...]
    guard: bool

    @property
    def choices(self) -> list[Choice]:
        """The components that the method's recipe chooses."""
        recipe = self.recipe
        fusers = filter(None, [recipe.template_fuser, recipe.score_fuser])
        return [recipe.segmenter, *recipe.encoders, *fusers]

    @property
    def scorers(self) -> list[tuple[Unit, Recipe]]:
        """A one-part recipe for each source, in the order of `sources_of`."""
        whole = self.recipe.changed(score_fuser=Recipe().score_fuser)
        parts = [whole.changed(encoders=(encoder,)) for encoder in whole.encoders]
        return list(product(self.units, [whole] if whole.template_fuser else parts))


class Grid(Settings):
    """Every combination of the lists is a method. A list that is left out takes the recipe's."""

    name: str | None = Field(None, description="May hold {encoders} and the other stages")
    segmenters: tuple[Choice, ...] = ()
    encoders: tuple[tuple[Choice, ...], ...] = ()
    template_fusers: tuple[Choice, ...] = Field((), description='"none" is no template fuser')
    units: tuple[Literal["left", "right", "both"], ...] = ()
    score_fusers: tuple[Choice, ...] = ()
    guard: bool = Field(True, description="Keep score fusers monotone, as a gallery does")

    @field_validator("encoders", mode="before")
    @classmethod
    def _one_is_a_set_of_one(cls, given: Any) -> Any:
        if not isinstance(given, list | tuple):
            return given
        return [each if isinstance(each, list | tuple) else [each] for each in given]

    def cells(
        self, base: Recipe, units: Sequence[Unit]
    ) -> Iterator[tuple[Recipe, tuple[Unit, ...]]]:
        """Yield each combination's recipe and eyes. `base` and `units` are the defaults."""
        for segmenter, encoders, template_fuser, eyes, score_fuser in product(
            self.segmenters or [base.segmenter],
            self.encoders or [base.encoders],
            self.template_fusers or [base.template_fuser],
            [UNITS if unit == "both" else (unit,) for unit in self.units] or [tuple(units)],
            self.score_fusers or [base.score_fuser],
        ):
            unfused = template_fuser is None or template_fuser.name == "none"
            lone = len(eyes) == 1 and (len(encoders) == 1 or not unfused)
            recipe = base.changed(
                segmenter=segmenter,
                encoders=encoders,
                template_fuser=None if unfused else template_fuser,
                score_fuser=Recipe().score_fuser if lone else score_fuser,
            )
            yield recipe, eyes


class Protocol(Settings):
    """What a study compares, and how it splits the subjects. Its keys are a study file's.

    Parameters
    ----------
    title
        The report's title.
    recipes
        Recipes by name. Each grid is run under each of them.
    grid
        One dict or several, with lists of `segmenters`, `encoders`, `template_fusers`, `units` and
        `score_fusers`. Every combination is a method.
    splits, train_share
        The number of random splits, and the share of the subjects that trains in each.
    train_first
        In their place, one split in which so many of the first subjects train.
    baseline
        The method that the others are tested against. By default, the first.
    by
        Measures, such as "dilation", or columns of a manifest, to give the errors by.
    different_sessions
        Leave out pairs of images from one session.
    fmr
        False match rates to report besides 0.01, 0.001 and 0.0001.
    seed
        For the splits and the intervals.
    """

    title: str = "Study"
    recipes: dict[str, Recipe] = Field(default_factory=lambda: {"default": Recipe()}, min_length=1)
    grid: tuple[Grid, ...] = Field(default_factory=lambda: (Grid(),), min_length=1)
    splits: int = Field(3, ge=1, le=MAX_SPLITS)
    train_share: float = Field(0.3, ge=0, lt=1, description="Of the subjects, in each split")
    train_first: int | None = Field(None, ge=1, description="One split: the first subjects train")
    baseline: str | None = Field(None, description="What the other methods are tested against")
    by: tuple[str, ...] = Field((), description="Measures or columns to give the errors by")
    different_sessions: bool = Field(False, description="Leave out pairs from one session")
    fmr: tuple[Annotated[float, Field(ge=0, lt=1)], ...] = Field((), description="More targets")
    seed: int = Field(0, ge=0)

    @field_validator("grid", mode="before")
    @classmethod
    def _one_is_a_list_of_one(cls, given: Any) -> Any:
        return [given] if isinstance(given, dict | Grid) else given

    @classmethod
    def open(cls, source: str | Path) -> Self:
        """Read a protocol.

        Parameters
        ----------
        source
            The name of a built-in protocol, or the path of a study file.

        Returns
        -------
        Protocol
            The validated protocol.

        Raises
        ------
        InputError
            If there is no such protocol, or the file has a mistake.
        """
        if str(source) in BUILT_IN:
            with as_file(files(__package__) / "protocols" / f"{source}.toml") as file:
                return cls.read(file)
        if not Path(source).suffix and not Path(source).exists():
            hint = suggestion(str(source), BUILT_IN)
            raise InputError(f"{source}: neither a TOML file nor a built-in protocol. {hint}")
        return cls.read(source)

    def methods(self, units: Sequence[Unit]) -> list[Method]:
        """List the methods that the study compares, each named by what sets it apart.

        Parameters
        ----------
        units
            The eyes that the data set has.

        Returns
        -------
        list of Method
            One method for each combination of a grid's choices.
        """
        cells = [
            (Method("", group, recipe, eyes, grid.guard), grid.name)
            for (group, base), grid in product(self.recipes.items(), self.grid)
            for recipe, eyes in islice(grid.cells(base, units), MAX_METHODS + 1)
        ]
        if len(cells) > MAX_METHODS:
            raise InputError(f"The study has over {MAX_METHODS} methods. Divide it.")
        used = [choice for method, _ in cells for choice in method.choices]
        described = [_words(method, used) for method, _ in cells]
        varying = [key for key in described[0] if len({words[key] for words in described}) > 1]
        methods: dict[str, Method] = {}
        for (method, pattern), words in zip(cells, described, strict=True):
            name = _name(pattern, words, varying) + f" ({method.group})" * (len(self.recipes) > 1)
            if methods.setdefault(name, replace(method, name=name)) != replace(method, name=name):
                raise InputError(f"Two methods are named {name!r}. Give their grids other names.")
        return list(methods.values())


def _words(method: Method, used: Sequence[Choice]) -> dict[str, str]:
    recipe = method.recipe
    score_fuser = label(recipe.score_fuser, used) + " unguarded" * (not method.guard)
    return {
        "segmenter": label(recipe.segmenter, used),
        "encoders": "+".join(label(encoder, used) for encoder in recipe.encoders),
        "template_fuser": label(recipe.template_fuser, used) if recipe.template_fuser else "",
        "units": method.units[0] if len(method.units) == 1 else "",
        "score_fuser": score_fuser if len(method.scorers) > 1 else "",
    }


def _name(pattern: str | None, words: dict[str, str], varying: Sequence[str]) -> str:
    if pattern:
        return re.sub(r"\{(\w+)\}", lambda key: words.get(key[1], key[0]), pattern)
    return " ".join(filter(None, (words[key] for key in varying))) or words["encoders"]
