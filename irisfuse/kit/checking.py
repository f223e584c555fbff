"""Runs all the checks on a plugin."""

from dataclasses import dataclass
from math import isfinite
from typing import Any

from irisfuse.core.errors import IrisFuseError
from irisfuse.core.extension.checked import blaming
from irisfuse.core.extension.contracts import Component
from irisfuse.core.extension.registry import Registry
from irisfuse.kit.catalogue import find_plugin
from irisfuse.kit.encoders import EncoderTrial
from irisfuse.kit.score_fusers import ScoreFuserTrial
from irisfuse.kit.segmenters import SegmenterTrial
from irisfuse.kit.template_fusers import TemplateFuserTrial
from irisfuse.kit.trial import NotApplicableError, Outcome, Trial

Plugin = str | type[Component] | Component
"""A registered name; or a class or an instance, which need not be registered."""

_TRIALS: dict[str, type[Trial[Any]]] = {
    "segmenter": SegmenterTrial,
    "encoder": EncoderTrial,
    "template-fuser": TemplateFuserTrial,
    "score-fuser": ScoreFuserTrial,
}


@dataclass(frozen=True)
class Report:
    """True in an `if` only if no check failed."""

    name: str
    kind: str
    checks: tuple[Outcome, ...]
    figures: dict[str, float]
    """Speed and separation on rendered eyes; empty if a check failed."""

    def __bool__(self) -> bool:
        return all(outcome.status != "failed" for outcome in self.checks)


def check_plugin(
    plugin: Plugin, kind: str | None = None, parameters: dict[str, Any] | None = None
) -> Report:
    """Checks the plugin against its contract, and measures it."""
    trial = trial_of(plugin, kind, parameters)
    outcomes = [trial.run(check) for check in trial.checks]
    figures = {}
    if all(outcome.status != "failed" for outcome in outcomes):
        try:
            with blaming(trial.component):
                figures = {key: value for key, value in trial.figures().items() if isfinite(value)}
        except NotApplicableError:
            pass
        except IrisFuseError as error:
            outcomes.append(Outcome("measurement", "failed", str(error)))
    return Report(trial.component.name, trial.component.kind, tuple(outcomes), figures)


def trial_of(
    plugin: Plugin, kind: str | None = None, parameters: dict[str, Any] | None = None
) -> Trial[Any]:
    """The checks of the plugin's kind, ready to run on it."""
    given = find_plugin(plugin, kind) if isinstance(plugin, str) else plugin
    component = type(given) if isinstance(given, Component) else given
    # A registry of its own refuses a malformed class, and leaves the real one as it is.
    Registry().add(component, "")
    trial = _TRIALS[component.kind]
    if parameters or not isinstance(given, Component):
        own = dict(given) if isinstance(given, Component) else {}
        given = trial.build(component, own | (parameters or {}))
    return trial(given)
