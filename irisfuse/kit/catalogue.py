"""Lists the installed plugins, and finds one by name."""

import inspect
from dataclasses import dataclass
from typing import Any

from pydantic_core import to_jsonable_python

from irisfuse.core.errors import InputError, PluginError, suggestion
from irisfuse.core.extension.contracts import CONTRACTS, Component
from irisfuse.core.extension.registry import Entry, Problem, registry

KINDS = {contract.kind: contract for contract in CONTRACTS}


@dataclass(frozen=True)
class Listing:
    """The description of one installed plugin, as `plugins list` shows it."""

    name: str
    kind: str
    version: int
    package: str
    summary: str
    parameters: dict[str, Any]
    """Each parameter's default, or None if it has no fixed default."""


@dataclass(frozen=True)
class Catalogue:
    """The installed plugins, and the reason for each one that could not be loaded."""

    plugins: tuple[Listing, ...]
    problems: tuple[Problem, ...]


def list_plugins(kind: str | None = None) -> Catalogue:
    """List all plugins, or those of one kind, in the order of the pipeline's stages."""
    kinds = [contract_of(kind).kind] if kind else KINDS
    entries = sorted(registry().entries.items())
    listings = (_listing(entry) for each in kinds for key, entry in entries if key[0] == each)
    return Catalogue(tuple(listings), tuple(registry().problems))


def contract_of(kind: str) -> type[Component]:
    """The abstract class that plugins of this kind derive from."""
    if kind not in KINDS:
        raise InputError(f"There is no kind of plugin called {kind!r}. {suggestion(kind, KINDS)}")
    return KINDS[kind]


def find_plugin(name: str, kind: str | None = None) -> type[Component]:
    """Find a plugin's class by name. `kind` is needed only if two kinds share the name."""
    if kind:
        return registry().find(contract_of(kind), name)
    found = [entry.component for key, entry in registry().entries.items() if key[1] == name]
    if len(found) > 1:
        kinds = " and ".join(component.kind for component in found)
        raise InputError(f"{name!r} names plugins of the kinds {kinds}. Give the kind too.")
    if not found:
        hint = suggestion(name, {known for _, known in registry().entries})
        causes = "".join(f" Not loaded: {problem}." for problem in registry().problems)
        raise PluginError(f"No plugin is named {name!r}. {hint}{causes}")
    return found[0]


def _listing(entry: Entry) -> Listing:
    component = entry.component
    defaults = {
        name: None if field.is_required() or field.default_factory else field.default
        for name, field in component.model_fields.items()
    }
    return Listing(
        name=component.name,
        kind=component.kind,
        version=component.version,
        package=entry.package,
        summary=inspect.cleandoc(component.__doc__ or "").partition("\n")[0],
        parameters=to_jsonable_python(defaults, serialize_unknown=True, inf_nan_mode="strings"),
    )
