"""Finds plugins and looks their components up by name."""

import inspect
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any, TypeVar, cast

import pluggy

from irisfuse.core.errors import PluginError, suggestion
from irisfuse.core.extension import hookspecs
from irisfuse.core.extension.contracts import CONTRACTS, Component, Matcher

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
    """Component classes by kind, name and version. A bad plugin is noted and harms no other.

    The first package to claim a name owns it, and may offer it in several versions. Plugins load
    in order, and only until the component that is sought has turned up.
    """

    def __init__(self, points: Iterable[EntryPoint] = ()) -> None:
        self._entries: dict[tuple[str, str], list[Entry]] = {}
        self._problems: list[Problem] = []
        self._waiting = deque((_package(point), point) for point in points)
        self._lock = threading.RLock()

    @property
    def entries(self) -> dict[tuple[str, str], Entry]:
        """The newest version of every component, by kind and name."""
        self._load()
        return {key: max(own, key=_version) for key, own in self._entries.items()}

    @property
    def problems(self) -> list[Problem]:
        """Why each plugin or class that failed to load was left out."""
        self._load()
        return self._problems

    def versions(self, kind: str, name: str) -> dict[int, Entry]:
        """Every version of one component; empty if there is no such component."""
        # Its package may offer other versions through its other entry points.
        self._load(lambda: self._owner(kind, name) not in (None, self._waiting[0][0]))
        return self._loaded(kind, name)

    def entry(self, kind: str, name: str, version: int | None = None) -> Entry | None:
        """One component in the given version, or in its newest; None if there is none."""
        if version is None:
            return max(self.versions(kind, name).values(), key=_version, default=None)
        self._load(lambda: version in self._loaded(kind, name))
        return self._loaded(kind, name).get(version)

    def package(self, kind: str, name: str) -> str:
        """The distribution that brought a component, or `SCRIPT` if none did."""
        self._load(lambda: (kind, name) in self._entries)
        return self._owner(kind, name) or SCRIPT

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
        version = component.version
        if not isinstance(version, int):
            raise PluginError(f"the version of {component.__name__} must be a whole number")
        if issubclass(component, Matcher) and component.takes not in ("vectors", "bits"):
            raise PluginError(f'{component.__name__}.takes must be "vectors" or "bits"')
        kind, name = component.kind, component.name
        owner, versions = self._owner(kind, name), self._loaded(kind, name)
        taken = versions.get(version)
        if taken and taken.component is component:
            if taken.package != SCRIPT:  # else an installed module has also registered its class
                return
        elif owner not in (None, package) or (taken and package != SCRIPT):
            raise PluginError(f"the {kind} name {name!r} is already taken by {owner}")
        self._entries[kind, name] = list((versions | {version: Entry(component, package)}).values())

    def register(self, component: type[Component]) -> None:
        """Adds a script's class, after all that is installed."""
        self._load()
        self.add(component, SCRIPT)

    def find(self, contract: type[C], name: str, version: int | None = None) -> type[C]:
        """The class of that contract and name, in the given version or in its newest."""
        if entry := self.entry(contract.kind, name, version):
            return cast("type[C]", entry.component)
        if self.versions(contract.kind, name):
            raise PluginError(f"Version {version} of the {contract.kind} {name!r} is missing.")
        known = [other for kind, other in self.entries if kind == contract.kind]
        causes = "".join(f" Not loaded: {problem}." for problem in self.problems)
        raise PluginError(
            f"No {contract.kind} is named {name!r}. {suggestion(name, known)}{causes}"
        )

    def _owner(self, kind: str, name: str) -> str | None:
        return next((entry.package for entry in self._entries.get((kind, name), ())), None)

    def _loaded(self, kind: str, name: str) -> dict[int, Entry]:
        return {_version(entry): entry for entry in self._entries.get((kind, name), ())}

    def _load(self, is_enough: Callable[[], bool] = lambda: False) -> None:
        with self._lock:
            while self._waiting and not is_enough():
                package, point = self._waiting.popleft()
                with self._noting(point.name, package):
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


def _version(entry: Entry) -> int:
    return entry.component.version


def _package(point: EntryPoint) -> str:
    return point.dist.name if point.dist else "?"


def register(component: type[C]) -> type[C]:
    """Make a plugin class in a script or notebook available by name, for this process.

    It works as a decorator. A class of the same kind, name and version replaces an earlier one.

    Parameters
    ----------
    component
        A subclass of `Segmenter`, `Encoder`, `TemplateFuser`, `Matcher` or `ScoreFuser`.

    Returns
    -------
    type
        The same class.

    Raises
    ------
    PluginError
        If the class is incomplete, or an installed package has its name.
    """
    registry().register(component)
    return component
