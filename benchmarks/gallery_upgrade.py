"""Whether an upgraded gallery refuses as few owners as one that is enrolled afresh, on Lamp.

    python benchmarks/gallery_upgrade.py RELEASED [PROBES]

RELEASED is the `irisfuse` program of an earlier release, which imports the first image of each eye.
Each of an eye's last PROBES images is then verified alone, at the default rate.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from real_sets import LAMP, real_images
from timing import row

from irisfuse import Gallery, UnusableImageError, open_dataset
from irisfuse.datasets import Photo


def eyes_of(gallery: Gallery) -> set[tuple[str, str]]:
    """The subject and the side of each enrolled eye."""
    return {(s.subject, u) for s in gallery.subjects() for u in ("left", "right") if getattr(s, u)}


def is_refused(gallery: Gallery, photo: Photo) -> bool:
    """An unusable image counts as a refusal."""
    try:
        return not gallery.verify(photo.subject, **{photo.unit: photo.file})
    except UnusableImageError:
        return True


def main(folder: Path, lamp: Path, released: str, count: int) -> None:
    """Prints a row for each gallery. The refusals are of the eyes that all of them hold."""
    eyes, images = dict[tuple[str, str], list[Photo]](), folder / "images"
    for photo in open_dataset(lamp).photos:
        eyes.setdefault((photo.subject, photo.unit), []).append(photo)
    for (subject, unit), (first, *_) in eyes.items():
        (images / subject / unit).mkdir(parents=True)
        shutil.copy(lamp / first.path, images / subject / unit)
    old = Gallery(folder / "released.db")
    subprocess.check_output([released, "gallery", "import", images, "--gallery", old.path])
    upgraded = Gallery(shutil.copy(old.path, folder / "upgraded.db"))
    for lost in upgraded.upgrade(images=images, drop=True).dropped:
        print(f"Dropped from the folder: {lost.reason}")
    fresh = Gallery.create(folder / "fresh.db", keep_images=True)
    empty = fresh.path.stat().st_size
    stored = fresh.import_dataset(images).stored
    print(
        f"With its image, a sample takes {(fresh.path.stat().st_size - empty) / stored:,.0f} bytes."
    )
    cropped = Gallery(shutil.copy(fresh.path, folder / "cropped.db"))
    for lost in cropped.upgrade(drop=True).dropped:
        print(f"Dropped from the kept images: {lost.reason}")
    galleries = {
        "as released": old,
        "upgraded from its folder": upgraded,
        "enrolled afresh": fresh,
        "that one, upgraded from its kept images": cropped,
    }
    common = set.intersection(*map(eyes_of, galleries.values()))
    probes = [photo for eye in sorted(common) for photo in eyes[eye][1:][-count:]]
    for title, gallery in galleries.items():
        refused = sum(is_refused(gallery, photo) for photo in probes)
        row(title, f"{len(eyes_of(gallery))} eyes", f"{refused} of {len(probes):,} refused")


if __name__ == "__main__":
    if found := real_images(LAMP):
        with tempfile.TemporaryDirectory() as scratch:
            main(Path(scratch), found, sys.argv[1], int(sys.argv[2]) if len(sys.argv) > 2 else 5)
