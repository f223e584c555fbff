"""The built-in template fusers."""

from irisfuse.core.contracts import TemplateFuser
from irisfuse.core.hookspecs import hookimpl


@hookimpl
def irisfuse_template_fusers() -> list[type[TemplateFuser]]:
    """Offers them to the registry."""
    return []
