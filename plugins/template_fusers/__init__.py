"""The built-in template fusers."""

from irisfuse.core.extension.contracts import TemplateFuser
from irisfuse.core.extension.hookspecs import hookimpl
from irisfuse.plugins.template_fusers.concatenate import ConcatenateFuser
from irisfuse.plugins.template_fusers.selective_bits import SelectiveBitsFuser


@hookimpl
def irisfuse_template_fusers() -> list[type[TemplateFuser]]:
    """Offers the built-in template fusers to the registry."""
    return [SelectiveBitsFuser, ConcatenateFuser]
