"""The built-in encoders."""

from irisfuse.core.contracts import Encoder
from irisfuse.core.hookspecs import hookimpl
from irisfuse.plugins.encoders.masek import MasekEncoder


@hookimpl
def irisfuse_encoders() -> list[type[Encoder]]:
    """Offers them to the registry."""
    return [MasekEncoder]
