"""Calls into plugins, with their failures and malformed answers blamed on them by name."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from irisfuse.core.errors import IrisFuseError, NoIrisError, PluginError
from irisfuse.core.extension.contracts import Component, Matcher, Segmenter
from irisfuse.core.values import Code, Floats, Grey, IrisCode, Segmentation

_LARGEST = 1e18  # float32 can still hold its square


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
    """Runs `segmenter` on `image`, and checks the form of its answer."""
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


def checked_code(component: Component, code: object, like: Code | None = None) -> Code:
    """Returns an encoder's answer, if it is well formed and has the form of `like`."""
    checked: Code
    if isinstance(code, IrisCode):
        checked = checked_bits(component, code)
    else:
        checked = _checked_vector(component, code)
    if like is not None and _form(checked) != _form(like):
        raise broken(component, f"returned {_form(checked)} after {_form(like)}")
    return checked


def checked_bits(component: Component, code: object) -> IrisCode:
    """Returns `code`, if it is a well-formed `IrisCode`."""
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
    return code


def checked_preparation(matcher: Matcher, vectors: Floats) -> Floats:
    """Runs the matcher's `prepare` on (n, dimensions) vectors. The result is read-only."""
    given = _read_only(np.require(vectors, np.float32, ["C", "A"]))
    with blaming(matcher), np.errstate(all="ignore"):
        prepared = np.require(matcher.prepare(given), np.float32, ["C", "A"])
    if prepared.ndim != 2 or len(prepared) != len(given) or not prepared.size:
        raise broken(matcher, f"prepared {len(given)} vectors as shape {prepared.shape}")
    if not np.isfinite(prepared).all():
        raise broken(matcher, "returned NaN or infinity from prepare")
    return _read_only(prepared)


def checked_scores(matcher: Matcher, probes: Code, references: Code) -> Floats:
    """Runs the matcher's `compare` on rows of codes, and checks the form of its answer."""
    with blaming(matcher), np.errstate(all="ignore"):
        answer = np.asarray(matcher.compare(probes, references))
        if answer.dtype.kind not in "fiu":
            raise broken(matcher, f"returned scores of type {answer.dtype}, not numbers")
        scores = answer.astype(np.float32, copy=False)
    shape = tuple(len(c.bits if isinstance(c, IrisCode) else c) for c in (probes, references))
    if scores.shape != shape:
        given = f"{shape[0]} probes and {shape[1]} references"
        raise broken(matcher, f"returned shape {scores.shape} for {given}, not {shape}")
    if not np.isfinite(scores).all():
        raise broken(matcher, "returned a score that is NaN or infinite")
    return scores


def _checked_vector(component: Component, code: object) -> Floats:
    if not isinstance(code, np.ndarray) or code.dtype.kind != "f":
        found = f"{code.dtype} array" if isinstance(code, np.ndarray) else type(code).__name__
        raise broken(component, f"returned a {found}, not an IrisCode or an array of floats")
    if not code.size or not code.ndim:
        raise broken(component, f"returned a vector of shape {code.shape}")
    largest = float(np.abs(code).max())
    if not largest < _LARGEST:
        raise broken(component, f"returned a vector with NaN, or a value past {_LARGEST:g}")
    # A copy, since the plugin may use its buffer again.
    vector = np.array(code, np.float32)
    if not vector.any():
        raise broken(component, "returned a vector of zeros, which would match any other such")
    return vector


def _read_only(values: Floats) -> Floats:
    view = values.view()
    view.flags.writeable = False
    return view


def _form(code: Code) -> str:
    if not isinstance(code, IrisCode):
        return f"a vector of shape {code.shape}"
    return f"bits of shape {code.bits.shape} {'without' if code.mask is None else 'with'} a mask"
