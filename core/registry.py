"""Finds plugins and looks their components up by name."""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from typing import Any, TypeVar, cast

import pluggy

from irisfuse.core import hookspecs
from irisfuse.core.contracts import CONTRACTS, Component
from irisfuse.core.errors import PluginError, suggestion

GROUP = "irisfuse"
SCRIPT = "a script"

C = TypeVar("C", bound=Component)


@dataclass(frozen=True)
class Entry:
    """A component class and the distribution that brought it."""

    component: type[Component]
    package: str


@dataclass(frozen=True)
class Problem:
    """Why a plugin, or one of its classes, was left out."""

    plugin: str
    package: str
    cause: str

    def __str__(self) -> str:
        return f"plugin {self.plugin!r} of {self.package}: {self.cause}"


class Registry:
    """Component classes by kind and name. A bad plugin is noted and harms no other."""

    def __init__(self) -> None:
        self.entries: dict[tuple[str, str], Entry] = {}
        self.problems: list[Problem] = []

    def load_entry_points(self) -> None:
        """Loads what is installed, the built-ins first so that nothing can take their names."""
        points = [(p.dist.name if p.dist else "?", p) for p in entry_points(group=GROUP)]
        for package, point in sorted(points, key=lambda p: (p[0] != GROUP, p[0], p[1].name)):
            with self._noting(point.name, package):
                self.add_plugin(point.load(), point.name, package)

    def add_plugin(self, plugin: object, name: str, package: str) -> None:
        """Adds a component class, or the classes that a module's hooks return."""
        if inspect.isclass(plugin):
            self.add(plugin, package)
            return
        # A manager for each plugin, so that its failures can be told from the others'.
        manager = pluggy.PluginManager(GROUP)
        manager.add_hookspecs(hookspecs)
        manager.register(plugin, name)
        manager.check_pending()
        hooks = manager.get_hookcallers(plugin)
        if not hooks:
            raise PluginError("it is neither a component class nor a module with a @hookimpl")
        for hook in hooks:
            for classes in hook():
                for component in classes:
                    with self._noting(name, package):
                        self.add(component, package)

    def add(self, component: Any, package: str) -> None:
        """Adds one class. A script may redefine its own, as a notebook cell does when run again."""
        if not (inspect.isclass(component) and issubclass(component, CONTRACTS)):
            kinds = ", ".join(contract.__name__ for contract in CONTRACTS)
            raise PluginError(f"{component!r} is not a subclass of one of {kinds}")
        if not isinstance(getattr(component, "name", None), str):
            raise PluginError(f'{component.__name__} needs a name: add name = "..." to the class')
        if inspect.isabstract(component):
            missing = ", ".join(sorted(component.__abstractmethods__))
            raise PluginError(f"{component.__name__} does not define {missing}")
        key = (component.kind, component.name)
        taken = self.entries.get(key)
        if taken and taken.component is component:
            return
        if taken and not taken.package == package == SCRIPT:
            raise PluginError(f"the {key[0]} name {key[1]!r} is already taken by {taken.package}")
        self.entries[key] = Entry(component, package)

    def find(self, contract: type[C], name: str) -> type[C]:
        """The class of that contract and name."""
        if entry := self.entries.get((contract.kind, name)):
            return cast("type[C]", entry.component)
        known = [other for kind, other in self.entries if kind == contract.kind]
        causes = "".join(f" Not loaded: {problem}." for problem in self.problems)
        raise PluginError(
            f"No {contract.kind} is named {name!r}. {suggestion(name, known)}{causes}"
        )

    @contextmanager
    def _noting(self, plugin: str, package: str) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:
            cause = str(error) if isinstance(error, PluginError) else repr(error)
            self.problems.append(Problem(plugin, package, cause))


@cache
def registry() -> Registry:
    """The registry of this process, loaded at first use."""
    found = Registry()
    found.load_entry_points()
    return found


def register(component: type[C]) -> type[C]:
    """Makes a class in a script or notebook available by name. Works as a decorator."""
    registry().add(component, SCRIPT)
    return component
