"""Every error that irisfuse raises on purpose.

A message names the thing and the cause, and may be reworded. A `code` is for programs, and stays.
"""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any, ClassVar, Self


class IrisFuseError(Exception):
    """The base class of all irisfuse errors.

    Attributes
    ----------
    code
        A stable name for the kind of error, which the command line prints with `--json`.
    """

    code: ClassVar[str] = "error"


class InputError(IrisFuseError):
    """A file, option or value from the user can't be used."""

    code = "invalid_input"


class WriteError(InputError, OSError):
    """An output file can't be written."""

    code = "write_failed"

    @classmethod
    def of(cls, path: object, cause: OSError) -> Self:
        """The error for `path`, with the system's reason."""
        return cls(f"{path}: can't be written: {cause.strerror or cause}.")


class UnusableImageError(IrisFuseError):
    """The image was read, but holds no iris that can be compared.

    Attributes
    ----------
    reason
        What is wrong, and how to retake the image.
    source
        The image's path, or which array it is.
    """

    code = "unusable_image"

    def __init__(self, reason: str, source: str | None = None) -> None:
        super().__init__(reason, source)
        self.reason = reason
        self.source = source

    def __str__(self) -> str:
        return f"{self.source}: {self.reason}" if self.source else self.reason


class NoIrisError(UnusableImageError):
    """A segmenter found no iris."""

    code = "no_iris"


class PoorImageError(UnusableImageError):
    """The image could be compared, but is too poor to enrol."""

    code = "poor_image"


class SharedPatternError(UnusableImageError):
    """A lens, a reflection or the camera lays a pattern over the iris that strangers may share."""

    code = "shared_pattern"


class PluginError(IrisFuseError):
    """A plugin is missing, failed, or broke its contract."""

    code = "plugin_error"


class ModelError(IrisFuseError):
    """A model can't be read, or can't do what was asked of it."""

    code = "model_error"


class GalleryError(IrisFuseError):
    """A gallery can't be opened, or refuses a request."""

    code = "gallery_error"


class NoGalleryError(GalleryError):
    """There is no gallery at the path."""

    code = "no_gallery"


class GalleryKeyError(GalleryError):
    """The gallery is encrypted, and its key is missing or wrong."""

    code = "wrong_key"


class UnknownSubjectError(GalleryError):
    """Nobody is enrolled under the id."""

    code = "unknown_subject"


class DuplicateError(GalleryError):
    """An eye that was given for enrolment is already enrolled under another id."""

    code = "duplicate"


class IdentityError(GalleryError):
    """The images that were given for enrolment are not shown to be the subject's own two eyes."""

    code = "identity_conflict"


class UpgradeError(GalleryError):
    """Some subjects can't be carried over to a new model, so the gallery was left as it is.

    Attributes
    ----------
    lost
        Their samples that can't be encoded, each with `subject`, `sample`, `unit` and `reason`.
    """

    code = "not_carried_over"
    lost: tuple[Any, ...] = ()


class DamageError(GalleryError):
    """The gallery file holds something that irisfuse did not write."""

    code = "damaged"


class BusyError(GalleryError):
    """Another program held the gallery for too long. The call may be tried again."""

    code = "busy"


def suggestion(wrong: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest of the `known` names, or else all of them."""
    names = sorted(known)
    close = get_close_matches(wrong.lower(), names, n=1)
    return f"Did you mean {close[0]!r}?" if close else f"Choose from: {', '.join(names)}."
