"""The hooks through which a plugin offers its classes, one for each contract."""

import pluggy

from irisfuse.core.extension.contracts import Encoder, Matcher, ScoreFuser, Segmenter, TemplateFuser

hookspec = pluggy.HookspecMarker("irisfuse")
hookimpl = pluggy.HookimplMarker("irisfuse")


@hookspec
def irisfuse_segmenters() -> list[type[Segmenter]]:
    """The plugin's segmenter classes."""
    raise NotImplementedError


@hookspec
def irisfuse_encoders() -> list[type[Encoder]]:
    """The plugin's encoder classes."""
    raise NotImplementedError


@hookspec
def irisfuse_template_fusers() -> list[type[TemplateFuser]]:
    """The plugin's template fuser classes."""
    raise NotImplementedError


@hookspec
def irisfuse_matchers() -> list[type[Matcher]]:
    """The plugin's matcher classes."""
    raise NotImplementedError


@hookspec
def irisfuse_score_fusers() -> list[type[ScoreFuser]]:
    """The plugin's score fuser classes."""
    raise NotImplementedError
