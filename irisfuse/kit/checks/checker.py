"""The checks that every kind of plugin must pass."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass, is_dataclass
from functools import cached_property
from typing import Any, ClassVar, Generic, Literal, TypeVar

import numpy as np

from irisfuse.core.archive import pack_archive, unpack_archive
from irisfuse.core.errors import IrisFuseError
from irisfuse.core.extension.checked import blaming
from irisfuse.core.extension.contracts import Component
from irisfuse.core.runtime.parallel import ordered_map

C = TypeVar("C", bound=Component)


class BreachError(IrisFuseError):
    """A check failed. The message says what the plugin did, and what it should do."""


class NotApplicableError(IrisFuseError):
    """A check has nothing to say about this plugin."""


@dataclass(frozen=True)
class CheckResult:
    """The outcome of one check, with the reason if it failed or was skipped."""

    check: str
    status: Literal["passed", "failed", "skipped"]
    detail: str = ""


class Checker(ABC, Generic[C]):
    """Runs the checks on one plugin. Each name in `checks` has a method check_<name>."""

    checks: ClassVar[tuple[str, ...]] = ("shapes", "determinism", "inputs", "state")

    def __init__(self, component: C) -> None:
        self.component = component

    @classmethod
    def build(cls, component: type[C], parameters: dict[str, Any]) -> C:
        """Builds the component with the given parameters."""
        return component.parse(parameters, f"{component.kind} {component.name!r}")

    @abstractmethod
    def fit(self) -> C:
        """Return the component, fitted afresh if it learns."""

    @abstractmethod
    def inputs(self) -> Sequence[Any]:
        """Two or more inputs to call the component on."""

    @abstractmethod
    def call(self, component: C, given: Any) -> object:
        """Call the component on one input, and check the form of its answer."""

    @abstractmethod
    def figures(self) -> dict[str, float]:
        """The component's speed and separation on rendered eyes."""

    @cached_property
    def fitted(self) -> C:
        """The fitted component, which all checks share."""
        return self.fit()

    def run(self, check: str) -> CheckResult:
        """Runs one check."""
        try:
            with blaming(self.component):
                getattr(self, f"check_{check}")()
        except NotApplicableError as reason:
            return CheckResult(check, "skipped", str(reason))
        except IrisFuseError as error:
            return CheckResult(check, "failed", str(error))
        return CheckResult(check, "passed")

    def answers(self, component: C, workers: int = 1) -> list[object]:
        """The component's answers to copies of all the inputs."""
        inputs = deepcopy(self.inputs())
        return list(ordered_map(lambda x: deepcopy(self.call(component, x)), inputs, workers))

    def check_shapes(self) -> None:
        """Every answer has the form that the contract asks for."""
        self.answers(self.fitted)

    def check_determinism(self) -> None:
        """The same input gives the same answer: again, in threads, and after another fit."""
        first = self.answers(self.fitted)
        require(
            same(first, self.answers(self.fitted)),
            "The same input gave two answers. Seed what is random, and keep nothing between calls.",
        )
        require(
            same(first, self.answers(self.fitted, workers=3)),
            "Its answers changed when threads called it at once. Share no buffer between calls.",
        )
        require(
            same(first, self.answers(self.fit())),
            "Two fits on the same data gave different answers. Seed what is random in fit.",
        )

    def check_inputs(self) -> None:
        """The component does not change its input, which other plugins get next."""
        for given in self.inputs():
            copy = deepcopy(given)
            self.call(self.fitted, copy)
            require(same(given, copy), "It changed its input. Work on a copy.")

    def check_state(self) -> None:
        """The component answers the same once it has been saved in a model file and loaded."""
        fitted = self.fitted
        before = self.answers(fitted)
        packed = pack_archive(fitted.model_dump(mode="json"), {fitted.name: fitted.state})
        parameters, states = unpack_archive(packed, "its state")
        restored = fitted.parse(parameters, "its parameters")
        restored = restored.with_state(states.get(fitted.name, {}))
        require(
            same(before, self.answers(restored)),
            "It answers differently once saved and loaded. Return all that it learns from fit.",
        )


def require(condition: object, breach: str) -> None:
    """Fails the check with that message unless `condition` holds."""
    if not condition:
        raise BreachError(breach)


def same(first: Any, second: Any) -> bool:
    """Compare two values exactly, looking inside lists, dicts, dataclasses and arrays."""
    if type(first) is not type(second):
        return False
    if is_dataclass(first):
        names = first.__dataclass_fields__
        return all(same(getattr(first, name), getattr(second, name)) for name in names)
    if isinstance(first, dict):
        return same(list(first.items()), list(second.items()))
    if isinstance(first, list | tuple):
        return len(first) == len(second) and all(map(same, first, second))
    return np.array_equal(first, second, equal_nan=isinstance(first, np.ndarray))


def seconds_each(function: Callable[[Any], object], inputs: Sequence[Any]) -> float:
    """Call `function` on each input, and return the median time in seconds."""
    times = []
    for given in inputs:
        start = time.perf_counter()
        function(given)
        times.append(time.perf_counter() - start)
    return float(np.median(times))
