"""The built-in segmenters."""

from irisfuse.core.extension.contracts import Segmenter
from irisfuse.core.extension.hookspecs import hookimpl
from irisfuse.plugins.segmenters.ellipse import EllipseSegmenter
from irisfuse.plugins.segmenters.given import GivenSegmenter
from irisfuse.plugins.segmenters.hough import HoughSegmenter
from irisfuse.plugins.segmenters.neural import NeuralSegmenter


@hookimpl
def irisfuse_segmenters() -> list[type[Segmenter]]:
    """Offers the built-in segmenters to the registry."""
    return [NeuralSegmenter, HoughSegmenter, EllipseSegmenter, GivenSegmenter]
