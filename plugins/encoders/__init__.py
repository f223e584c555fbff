"""The built-in encoders."""

from irisfuse.core.extension.contracts import Encoder
from irisfuse.core.extension.hookspecs import hookimpl
from irisfuse.plugins.encoders.gabor import GaborEncoder
from irisfuse.plugins.encoders.ko import KoEncoder, KoEncoderV1
from irisfuse.plugins.encoders.learned import LearnedEncoder
from irisfuse.plugins.encoders.ma import MaEncoder
from irisfuse.plugins.encoders.masek import MasekEncoder


@hookimpl
def irisfuse_encoders() -> list[type[Encoder]]:
    """Offers the built-in encoders to the registry."""
    return [MasekEncoder, LearnedEncoder, MaEncoder, KoEncoder, KoEncoderV1, GaborEncoder]
