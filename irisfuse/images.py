"""`compare` and `inspect`: one or two images under any model, without a gallery."""

from irisfuse.core.fusion.decision import Decision
from irisfuse.core.imaging.images import ImageSource, read_frame
from irisfuse.core.model import DEFAULT_FMR
from irisfuse.core.values import Unit
from irisfuse.inspection import Inspection
from irisfuse.models import ModelSource, open_model


def compare(
    reference: ImageSource,
    probe: ImageSource,
    unit: Unit | None = None,
    *,
    model: ModelSource = None,
    fmr: float = DEFAULT_FMR,
) -> Decision:
    """Decide whether two images show the same eye.

    Parameters
    ----------
    reference, probe
        Paths, bytes, binary files, PIL images or arrays, as `read_image` takes them.
    unit
        Which eye both show. It matters only to a model that was fitted for each eye, and to a
        record that names its eyes. By default, what a record says, or else left.
    model
        Anything that `open_model` takes. By default, the shipped model.
    fmr
        The false match rate to allow, as a fraction.

    Returns
    -------
    Decision
        The score and the threshold. It is true in an `if` only for a match.

    Raises
    ------
    InputError
        If an image can't be read, or a record is labelled as the other eye.
    UnusableImageError
        If either image has no iris to compare.
    """
    chosen = open_model(model)
    first, second = read_frame(reference, "reference", unit), read_frame(probe, "probe", unit)
    return chosen.compare(first, second, unit or first.unit or second.unit or "left", fmr)


def inspect(image: ImageSource, *, model: ModelSource = None) -> Inspection:
    """Show what each stage finds in one image.

    Parameters
    ----------
    image
        A path, bytes, a binary file, a PIL image or an array, as `read_image` takes it.
    model
        Anything that `open_model` takes. By default, the shipped model.

    Returns
    -------
    Inspection
        The boundaries, texture, quality measures and codes, and whether it could be enrolled.

    Raises
    ------
    InputError
        If the image can't be read.
    UnusableImageError
        If it has no usable iris.
    """
    return Inspection.of(open_model(model).pipeline, image)
