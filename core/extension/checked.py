"""Calls into plugins, with their failures and malformed answers blamed on them by name."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from irisfuse.core.errors import IrisFuseError, NoIrisError, PluginError
from irisfuse.core.extension.contracts import Component, Segmenter
from irisfuse.core.values import Grey, IrisCode, Segmentation


def broken(component: Component, cause: str) -> PluginError:
    """The error for a component that broke its contract."""
    return PluginError(f"The {component.kind} {component.name!r} {cause}.")


@contextmanager
def blaming(component: Component) -> Iterator[None]:
    """Turns a stray exception into a `PluginError` that names the component."""
    try:
        yield
    except (IrisFuseError, MemoryError):
        raise
    except Exception as error:
        raise broken(component, f"failed with {error!r}") from error


def checked_segmentation(segmenter: Segmenter, image: Grey, path: Path | None) -> Segmentation:
    """What `segmenter` finds in `image`."""
    with blaming(segmenter):
        found: object = segmenter.segment_file(image, path) if path else segmenter.segment(image)
        if not isinstance(found, Segmentation):
            raise broken(segmenter, f"returned a {type(found).__name__}, not a Segmentation")
        for points in (found.pupil.points, found.limbus.points):
            if points.shape[1:] != (2,) or len(points) < 8 or not np.isfinite(points).all():
                raise broken(segmenter, "returned a contour that is not 8 or more finite points")
        mask = found.mask
        if mask is not None and (mask.shape != image.shape or mask.dtype != bool):
            raise broken(
                segmenter,
                f"returned a {mask.dtype} mask of shape {mask.shape}, not bool {image.shape}",
            )
    if not 0 < found.pupil.radius < found.limbus.radius:
        raise NoIrisError("no iris was found: the pupil is not smaller than the iris.")
    return found


def checked_code(component: Component, code: object, like: IrisCode | None = None) -> IrisCode:
    """`code`, if it is well formed and has the form of `like`."""
    if not isinstance(code, IrisCode):
        raise broken(component, f"returned a {type(code).__name__}, not an IrisCode")
    for what, plane in (("bits", code.bits), ("a mask", code.mask)):
        if plane is None and what != "bits":
            continue
        if not isinstance(plane, np.ndarray) or plane.dtype != bool:
            found = getattr(plane, "dtype", type(plane).__name__)
            raise broken(component, f"returned {what} of type {found}, not a boolean array")
        if plane.shape != code.bits.shape or not plane.size or not plane.ndim:
            raise broken(component, f"returned {what} of shape {plane.shape} for {code.bits.shape}")
    if like is not None and _form(code) != _form(like):
        raise broken(component, f"returned {_form(code)} after {_form(like)}")
    return code


def _form(code: IrisCode) -> str:
    return f"bits of shape {code.bits.shape} {'without' if code.mask is None else 'with'} a mask"
