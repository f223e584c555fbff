"""What a door is told. Short of a match, it depends on the images alone, not on who is enrolled.

So no note or error of the gallery's decision is passed on: the advice is worked out apart from it.
"""

from contextlib import suppress
from dataclasses import dataclass

from irisfuse.core.errors import GalleryError, UnknownSubjectError, UnusableImageError
from irisfuse.gallery import Gallery
from irisfuse.service.failures import is_refusal
from irisfuse.service.uploads import Eyes


@dataclass(frozen=True)
class DoorAnswer:
    """The outcome, the subject if they matched, and advice on retaking the images."""

    match: bool
    subject: str | None
    notes: tuple[str, ...]

    def __bool__(self) -> bool:
        return self.match


def verify(gallery: Gallery, subject: str, eyes: Eyes) -> DoorAnswer:
    """An unknown id, an end date and an eye that is not enrolled all look like a stranger's eye."""
    try:
        if decision := gallery.verify(subject, **eyes):
            return DoorAnswer(True, decision.subject, ())
        encoded = not decision.expired
    except UnusableImageError:  # it may only be that the usable eye is not enrolled
        encoded = True
    except GalleryError as error:
        if not is_refusal(error, gallery.path):
            raise
        encoded = not isinstance(error, UnknownSubjectError) and gallery.rules.policy == "any"
    if not encoded:  # the same work is done for every id, so that none is answered sooner
        with suppress(UnusableImageError):
            gallery.retake_advice(**eyes)
    return DoorAnswer(False, None, gallery.retake_advice(**eyes))


def identify(gallery: Gallery, eyes: Eyes) -> DoorAnswer:
    """Name the subject who matches, and nobody else."""
    if found := gallery.identify(**eyes, top=1):
        return DoorAnswer(True, found.subject, ())
    return DoorAnswer(False, None, gallery.retake_advice(**eyes))
