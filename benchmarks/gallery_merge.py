"""Merges two galleries of 20,000 two-eye subjects, with 20 people enrolled in both.

    python benchmarks/gallery_merge.py [SUBJECTS] [--model FILE]

The crowds' templates are random bits. The planted people have other images and another id at each
site. They come from Lamp if that is under $IRISFUSE_DATA, and are rendered otherwise.
"""

import argparse
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
from real_sets import LAMP, real_images
from timing import row

from irisfuse import Gallery, IrisFuseError, open_dataset, open_model, render_sample
from irisfuse.core.imaging.images import ImageSource
from irisfuse.core.values import UNITS
from irisfuse.gallery.store import SampleContent, Store

PLANTED = 20


def add_crowd(gallery: Gallery, prefix: str, count: int, seed: int) -> None:
    """Adds subjects whose templates have the masks of a rendered eye, and random bits."""
    pipeline, rng = gallery.model.pipeline, np.random.default_rng(seed)
    like = pipeline.reference(pipeline.capture(render_sample(1, "left").image).texture, "left")
    records = np.frombuffer(like.to_bytes() * 2, like.record_type).copy()
    with Store.open(gallery.path) as store, store.writing():
        for number in range(count):
            for bits in (records[part]["words"][:, 0] for part in like.parts):
                bits[:] = rng.bit_generator.random_raw(bits.shape)
            contents = [
                SampleContent(unit, 1.0, rng.bytes(8), record.tobytes())
                for unit, record in zip(UNITS, records, strict=True)
            ]
            store.add_samples(f"{prefix}-{number}", contents)


def visits(person: int, lamp: Path | None) -> list[list[ImageSource]]:
    """A person's first left and right image, and their last."""
    if not lamp:
        return [[render_sample(person, unit, n).image for unit in UNITS] for n in (1, 2)]
    photos = [photo for photo in open_dataset(lamp).photos if int(photo.subject) == 30 + person]
    return [[[p.file for p in photos if p.unit == unit][at] for unit in UNITS] for at in (0, -1)]


def main(folder: Path, count: int, model: Path | None) -> None:
    """Prints the merge's time and what it found."""
    sites = [Gallery.create(folder / name, open_model(model)) for name in ("a.db", "b.db")]
    lamp, planted, person = real_images(LAMP), set[tuple[str, str]](), 0
    while len(planted) < PLANTED:
        person += 1
        names = f"here-{person}", f"there-{person}"
        with suppress(IrisFuseError):  # somebody whom either site can't enrol is passed over
            for site, name, images in zip(sites, names, visits(person, lamp), strict=True):
                site.enroll(name, *images)
            planted.add(names)
    for seed, site in enumerate(sites):
        add_crowd(site, site.path.stem, count - len(site.subjects()), seed)
    for title in ("merge", "again"):
        wall, cpu = time.perf_counter(), time.process_time()
        done = sites[0].merge(sites[1])
        seconds = f"{time.perf_counter() - wall:.0f} s ({time.process_time() - cpu:.0f} s of CPU)"
        found = {pair.subjects for pair in done.duplicates}
        row(
            f"{title}, {count:,} subjects each, {'+'.join(sites[0].encoders)}",
            seconds,
            f"{len(done.created):,} new",
            f"{len(found & planted)} of {PLANTED} found",
            f"{len(found - planted)} false alarms",
        )
    assert sites[0].check()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("subjects", type=int, nargs="?", default=20_000)
    parser.add_argument("--model", type=Path)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), given.subjects, given.model)
