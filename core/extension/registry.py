"""Finds plugins and looks their components up by name."""

import inspect
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any, TypeVar, cast

import pluggy

from irisfuse.core.errors import PluginError, suggestion
from irisfuse.core.extension import hookspecs
from irisfuse.core.extension.contracts import CONTRACTS, Component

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
    """Component classes by kind and name. A bad plugin is noted and harms no other.

    Plugins load in order, and only until the component that is sought has turned up.
    """

    def __init__(self, points: Iterable[EntryPoint] = ()) -> None:
        self._entries: dict[tuple[str, str], Entry] = {}
        self._problems: list[Problem] = []
        self._waiting, self._lock = deque(points), threading.RLock()

    @property
    def entries(self) -> dict[tuple[str, str], Entry]:
        """Every component."""
        self._load()
        return self._entries

    @property
    def problems(self) -> list[Problem]:
        """Everything that was left out."""
        self._load()
        return self._problems

    def entry(self, kind: str, name: str) -> Entry | None:
        """One component, if there is such a one."""
        self._load(until=(kind, name))
        return self._entries.get((kind, name))

    def package(self, kind: str, name: str) -> str:
        """What brought a component that is known to be there."""
        self._load(until=(kind, name))
        return self._entries[kind, name].package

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
        taken = self._entries.get(key)
        if taken and taken.component is component:
            if taken.package == SCRIPT:  # an installed module that also registers its class
                self._entries[key] = Entry(component, package)
            return
        if taken and not taken.package == package == SCRIPT:
            raise PluginError(f"the {key[0]} name {key[1]!r} is already taken by {taken.package}")
        self._entries[key] = Entry(component, package)

    def register(self, component: type[Component]) -> None:
        """Adds a script's class, after all that is installed."""
        self._load()
        self.add(component, SCRIPT)

    def find(self, contract: type[C], name: str) -> type[C]:
        """The class of that contract and name."""
        if entry := self.entry(contract.kind, name):
            return cast("type[C]", entry.component)
        known = [other for kind, other in self.entries if kind == contract.kind]
        causes = "".join(f" Not loaded: {problem}." for problem in self.problems)
        raise PluginError(
            f"No {contract.kind} is named {name!r}. {suggestion(name, known)}{causes}"
        )

    def _load(self, until: tuple[str, str] | None = None) -> None:
        with self._lock:
            while self._waiting and until not in self._entries:
                point = self._waiting.popleft()
                with self._noting(point.name, package := _package(point)):
                    self.add_plugin(point.load(), point.name, package)

    @contextmanager
    def _noting(self, plugin: str, package: str) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:
            cause = str(error) if isinstance(error, PluginError) else repr(error)
            self._problems.append(Problem(plugin, package, cause))


@cache
def registry() -> Registry:
    """The registry of this process. The built-ins come first, so nothing can take their names."""
    points = entry_points(group=GROUP)
    return Registry(
        sorted(points, key=lambda p: ((package := _package(p)) != GROUP, package, p.name))
    )


def _package(point: EntryPoint) -> str:
    return point.dist.name if point.dist else "?"


def register(component: type[C]) -> type[C]:
    """Makes a class in a script or notebook available by name. Works as a decorator."""
    registry().register(component)
    return component
