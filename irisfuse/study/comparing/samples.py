"""Photos grouped into samples: what one subject presents at one time."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from irisfuse.core.errors import InputError
from irisfuse.core.values import Unit
from irisfuse.datasets import Photo


@dataclass(frozen=True, eq=False)
class PhotoSample:
    """What a subject presented at one time: an image of one eye, or one of each eye."""

    subject: str
    session: str | None
    photos: Mapping[Unit, Photo]

    @property
    def name(self) -> str:
        """The paths of the sample's images, joined by a plus sign."""
        return " + ".join(photo.path for photo in self.photos.values())


def samples_of(photos: Iterable[Photo]) -> list[PhotoSample]:
    """Group photos by their `sample`, or else a session's k-th left one with its k-th right."""
    seen: Counter[tuple[str, str | None, Unit]] = Counter()
    groups: dict[tuple[str, str | None, str | int], dict[Unit, Photo]] = {}
    for photo in photos:
        eye = (photo.subject, photo.session, photo.unit)
        seen[eye] += photo.sample is None
        group = groups.setdefault((photo.subject, photo.session, photo.sample or seen[eye]), {})
        if photo.unit in group:
            raise InputError(
                f"{group[photo.unit].path} and {photo.path} are both the {photo.unit} eye of "
                f"sample {photo.sample!r} of subject {photo.subject!r}. Give each its own sample."
            )
        group[photo.unit] = photo
    return [PhotoSample(subject, session, group) for (subject, session, _), group in groups.items()]
