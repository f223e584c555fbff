"""Writes the gallery of the newest format, with the probes that later builds must verify.

    python tests/gallery/formats/make.py

Run it once for each new format. The folder of a released format is never made again.
"""

from pathlib import Path

from PIL import Image

from irisfuse import render_sample
from irisfuse.gallery import Gallery
from irisfuse.gallery.store.migrations import MIGRATIONS


def pair(person, sample):
    return [render_sample(person, unit, sample, 0.2).image for unit in ("left", "right")]


folder = Path(__file__).parent / str(len(MIGRATIONS))
folder.mkdir(exist_ok=True)
gallery = Gallery(folder / "gallery.db")
gallery.path.unlink(missing_ok=True)
for person, subject in enumerate(["ann", "007", "gone"], 1):
    gallery.enroll(subject, *pair(person, 1))
gallery.enroll("twin", pair(2, 2)[0], force=True)
gallery.remove("gone")
for unit, image in zip(("left", "right"), pair(1, 2), strict=True):
    Image.fromarray(image).save(folder / f"ann-{unit}.png", optimize=True)
