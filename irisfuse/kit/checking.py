"""Runs all the checks on a plugin."""

from dataclasses import dataclass
from math import isfinite
from typing import Any

from irisfuse.core.errors import IrisFuseError
from irisfuse.core.extension.checked import blaming
from irisfuse.core.extension.contracts import Component
from irisfuse.core.extension.registry import Registry
from irisfuse.kit.catalogue import find_plugin
from irisfuse.kit.checks.checker import Checker, CheckResult, NotApplicableError
from irisfuse.kit.checks.encoders import EncoderChecker
from irisfuse.kit.checks.matchers import MatcherChecker
from irisfuse.kit.checks.score_fusers import ScoreFuserChecker
from irisfuse.kit.checks.segmenters import SegmenterChecker
from irisfuse.kit.checks.template_fusers import TemplateFuserChecker

Plugin = str | type[Component] | Component
"""A registered name; or a class or an instance, which need not be registered."""

_CHECKERS: dict[str, type[Checker[Any]]] = {
    "segmenter": SegmenterChecker,
    "encoder": EncoderChecker,
    "template-fuser": TemplateFuserChecker,
    "matcher": MatcherChecker,
    "score-fuser": ScoreFuserChecker,
}


@dataclass(frozen=True)
class Report:
    """The result of `check_plugin`. It is true in an `if` only if no check failed.

    Attributes
    ----------
    name, kind
        Those of the plugin.
    checks
        For each check, its name in `check`, its `status` and the `detail` of a failure.
    figures
        Speed and separation on rendered eyes; empty if a check failed.
    """

    name: str
    kind: str
    checks: tuple[CheckResult, ...]
    figures: dict[str, float]

    def __bool__(self) -> bool:
        return all(result.status != "failed" for result in self.checks)


def check_plugin(
    plugin: Plugin, kind: str | None = None, parameters: dict[str, Any] | None = None
) -> Report:
    """Check a plugin against its contract, and measure it on rendered eyes.

    Parameters
    ----------
    plugin
        A registered name; or a class or an instance, which need not be registered.
    kind
        Needed only if plugins of two kinds have that name.
    parameters
        Values to use in place of the plugin's defaults.

    Returns
    -------
    Report
        How each check went, and the figures.
    """
    checker = checker_for(plugin, kind, parameters)
    results = [checker.run(check) for check in checker.checks]
    figures = {}
    if all(result.status != "failed" for result in results):
        try:
            with blaming(checker.component):
                figures = {
                    key: value for key, value in checker.figures().items() if isfinite(value)
                }
        except NotApplicableError:
            pass
        except IrisFuseError as error:
            results.append(CheckResult("measurement", "failed", str(error)))
    return Report(checker.component.name, checker.component.kind, tuple(results), figures)


def checker_for(
    plugin: Plugin, kind: str | None = None, parameters: dict[str, Any] | None = None
) -> Checker[Any]:
    """Build the plugin and return the checker for its kind."""
    given = find_plugin(plugin, kind) if isinstance(plugin, str) else plugin
    component = type(given) if isinstance(given, Component) else given
    # A registry of its own refuses a malformed class, and leaves the real one as it is.
    Registry().add(component, "")
    checker = _CHECKERS[component.kind]
    if parameters or not isinstance(given, Component):
        own = dict(given) if isinstance(given, Component) else {}
        given = checker.build(component, own | (parameters or {}))
    return checker(given)
