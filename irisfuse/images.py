"""One or two images under any model, without a gallery."""

from irisfuse.core.fusion.decision import Decision
from irisfuse.core.imaging.images import ImageSource
from irisfuse.core.model import DEFAULT_FMR
from irisfuse.core.values import Unit
from irisfuse.inspection import Inspection
from irisfuse.models import ModelSource, open_model


def compare(
    reference: ImageSource,
    probe: ImageSource,
    unit: Unit = "left",
    *,
    model: ModelSource = None,
    fmr: float = DEFAULT_FMR,
) -> Decision:
    """Whether two images show the same eye, at the false match rate `fmr`."""
    return open_model(model).compare(reference, probe, unit, fmr)


def inspect(image: ImageSource, *, model: ModelSource = None) -> Inspection:
    """The image's segmentation, texture, quality and codes."""
    return Inspection.of(open_model(model).pipeline, image)
