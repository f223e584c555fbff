"""Every error that irisfuse raises on purpose. The message names the thing and the cause."""

from collections.abc import Iterable
from difflib import get_close_matches


class IrisFuseError(Exception):
    """The base of them all."""


class InputError(IrisFuseError):
    """A file, option or value from the user can't be used."""


class UnusableImageError(IrisFuseError):
    """The image was read, but holds no iris that can be compared."""

    def __init__(self, reason: str, source: str | None = None) -> None:
        super().__init__(reason, source)
        self.reason = reason
        self.source = source

    def __str__(self) -> str:
        return f"{self.source}: {self.reason}" if self.source else self.reason


class NoIrisError(UnusableImageError):
    """A segmenter found no iris."""


class PluginError(IrisFuseError):
    """A plugin is missing, failed, or broke its contract."""


class ModelError(IrisFuseError):
    """A model can't be read, or can't do what was asked of it."""


class GalleryError(IrisFuseError):
    """A gallery can't be opened, or refuses a request."""


def suggestion(wrong: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest of the `known` names, or else all of them."""
    names = sorted(known)
    close = get_close_matches(wrong.lower(), names, n=1)
    return f"Did you mean {close[0]!r}?" if close else f"Choose from: {', '.join(names)}."
