"""Flips one bit in each used byte of a small gallery: each result is right, or a clear error.

    python benchmarks/gallery_damage.py [--flips N] [--seed N] [--format 1] [--encrypt]

Of the model's and the templates' bytes it takes a sample, and of the file's header every bit.
`--flips` makes only so many of the flips, and `--format 1` damages a gallery of that format before
its migration. A wrong result exits non-zero. An error is clear if it says "damaged": "no such
subject" would be a wrong result. `--encrypt` damages an encrypted gallery, in which a flip in the
few bytes that show whether a key fits can only be reported as a wrong key; those are counted apart.
"""

import argparse
import os
import random
import shutil
import sqlite3
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path

from gallery_keys import VARIABLE, encrypt_from_now_on, readable_bytes
from PIL import Image

from irisfuse import Dataset, Gallery, GalleryError, GalleryKeyError, Pipeline, render_sample
from irisfuse.datasets import Photo
from irisfuse.gallery.store.tables import settings

FORMAT_1 = Path(__file__).parents[1] / "tests/gallery/formats/1/gallery.db"
PAGE, HEADER = 16384, 100
BULK_SAMPLE = 150
PEOPLE = {"ann": 1, "007": 2, "gone": 3, "stranger": 4}
NOT_IN_FORMAT_1 = {"times and visible shares", "log", "duplicates' scores"}
"""What format 1 holds with nothing to check it against. No decision or erasure rests on these."""

Job = Callable[[Gallery], Iterator[object]]


class Trials:
    """What is asked of each damaged gallery. A job yields results until it meets an error."""

    def __init__(self, folder: Path, old: bool, encrypt: bool) -> None:
        self.folder, self.path = folder, folder / "gallery.db"
        gallery = Gallery(self.path)
        if old:
            shutil.copy(FORMAT_1, self.path)
        else:
            for name in ("ann", "007", "gone"):
                gallery.enroll(name, *self.pair(name, 1))
            gallery.set_retention(keep_images=True, keep_subjects=30)
            gallery.enroll("twin", self.pair("007", 2)[0], force=True, until="2001-01-01")
            gallery.remove("gone")
        self.sound = self.path.read_bytes()
        with closing(sqlite3.connect(self.path)) as db:
            self.templates = db.execute(
                "SELECT name, template FROM samples JOIN names USING (subject)"
            ).fetchall()
            (self.model,) = db.execute("SELECT content FROM model").fetchone()
            self.images = [] if old else [png for (png,) in db.execute("SELECT png FROM images")]
        if encrypt:
            encrypt_from_now_on()
            gallery.rekey(os.environ[VARIABLE])
            self.sound = self.path.read_bytes()

    def pair(self, name: str, sample: int) -> list[Path]:
        """A person's left and right image."""
        files = {unit: self.folder / f"{name}-{unit}-{sample}.png" for unit in ("left", "right")}
        for unit, file in files.items():
            if not file.exists():
                Image.fromarray(render_sample(PEOPLE[name], unit, sample, 0.2).image).save(file)
        return list(files.values())

    def reads(self) -> dict[str, Job]:
        """The jobs that change nothing but the log."""
        ann, other, stranger = (self.pair(name, 3) for name in ("ann", "007", "stranger"))
        calls: dict[str, Callable[[Gallery], object]] = {
            "log": lambda g: g.log(),
            "rules": lambda g: g.rules,
            "retention": lambda g: g.retention,
            "what a purge would erase": lambda g: g.purge(dry_run=True),
            "list": roster,
            "times and visible shares": lambda g: (g.subjects(), g.samples("ann")),
            "duplicates": lambda g: [(pair.subjects, pair.units) for pair in g.duplicates()],
            "duplicates' scores": lambda g: g.duplicates(),
            "verify the owner": lambda g: g.verify("ann", *ann),
            "verify another owner": lambda g: g.verify("007", *other),
            "verify an impostor": lambda g: g.verify("ann", *other),
            "verify a twin": lambda g: g.verify("twin", other[0]),
            "verify nobody": lambda g: g.verify("gone", *ann),
            "identify": lambda g: g.identify(*ann, top=1),
            "identify by sketches": lambda g: g.identify(*ann, top=1, staged=True),
            "identify twins": lambda g: g.identify(other[0], top=1),
            "identify a stranger": lambda g: g.identify(*stranger, top=1),
            "enrol a duplicate": lambda g: g.enroll("again", right=other[1]),
        }
        return {name: lambda g, call=call: map(call, [g]) for name, call in calls.items()}

    def remove(self, name: str) -> Job:
        """Erases a subject, and looks at whose id and templates are left in the bytes."""

        def job(gallery: Gallery) -> Iterator[object]:
            yield gallery.remove(name)
            left = readable_bytes(self.path)
            # One piece may hold the flipped bit.
            yield [any(t[at : at + 32] in left for at in (200, 600)) for _, t in self.templates]
            yield name == "twin" and b"twin" in left
            yield [any(png[at : at + 32] in left for at in (99, 999, -999)) for png in self.images]
            yield roster(gallery)

        return job

    def change(self, gallery: Gallery) -> Iterator[object]:
        """Every other kind of change, one after another."""
        yield gallery.enroll("stranger", *self.pair("stranger", 1))
        yield gallery.enroll("ann", self.pair("ann", 3)[0])
        yield gallery.rename("007", "bond")
        yield gallery.set(fpir=1e-4)
        yield roster(gallery)
        yield gallery.verify("bond", *self.pair("007", 3))
        yield gallery.identify(*self.pair("stranger", 3), top=1)
        gallery.prune_log(datetime.now(UTC) + timedelta(seconds=2))
        yield [entry.event for entry in gallery.log()]

    def join(self, gallery: Gallery) -> Iterator[object]:
        """Makes one subject of the twins."""
        yield gallery.join("007", "twin")
        yield roster(gallery)
        yield gallery.verify("007", *self.pair("007", 3))

    def import_again(self, gallery: Gallery) -> Iterator[object]:
        """Imports the images of a subject who was removed."""
        files = zip(self.pair("gone", 1), ("left", "right"), strict=True)
        photos = tuple(Photo(file.name, file, "gone", unit) for file, unit in files)
        yield gallery.import_dataset(Dataset("again", photos), workers=1)

    def results(self, content: bytes) -> tuple[bool, bool, dict[str, list[str]]]:
        """Whether `check` passes, whether `backup` does, and each job's results."""
        self.path.write_bytes(content)
        gallery, copy = Gallery(self.path, cache=False), self.folder / "copy.db"
        sound = False
        with suppress(GalleryError):
            sound = gallery.check().ok
        found = {name: outcomes(job, gallery) for name, job in self.reads().items()}
        writes: dict[str, Job] = {
            "remove": self.remove("ann"),
            "remove a twin": self.remove("twin"),
            "change": self.change,
            "join": self.join,
            "import": self.import_again,
            "backup": lambda g: map(g.backup, [copy]),
        }
        copy.unlink(missing_ok=True)
        for name, job in writes.items():
            self.path.write_bytes(content)
            found[name] = outcomes(job, gallery)
        return sound, copy.exists(), found

    def refuses_key(self, content: bytes) -> bool:
        """Whether the damage is reported as a wrong key."""
        self.path.write_bytes(content)
        try:
            Gallery(self.path).log(last=0)
        except GalleryError as error:
            return isinstance(error, GalleryKeyError)
        return False

    def places(self, rng: random.Random) -> list[int]:
        """The used bytes: all of the structure and the small values, and a sample of the rest."""
        if not self.sound.startswith(b"SQLite"):  # in each page: its content, its nonce and its tag
            pages = range(0, len(self.sound), PAGE)
            spans = (0, PAGE - 64), (PAGE - 64, PAGE - 32), (PAGE - 32, PAGE)
            return [at + n for at in pages for span in spans for n in rng.sample(range(*span), 32)]
        used, bulk = set[int](), set[int]()
        for page in range(0, len(self.sound), PAGE):
            head = page or HEADER
            if self.sound[head] in (2, 5, 10, 13):  # a page of a table or an index
                cells, start = (int.from_bytes(self.sound[head + at :][:2]) for at in (3, 5))
                pointers = head + (8 if self.sound[head] > 5 else 12)
                used.update(range(page, pointers + 2 * cells), range(page + start, page + PAGE))
            elif any(self.sound[page : page + PAGE]):  # the model goes on, after a page number
                used.update(range(page, page + 4))
                bulk.update(rng.sample(range(page + 4, page + PAGE), 1))
        blobs = [(self.sound.index(t), len(t)) for _, t in self.templates]
        for png in self.images:  # the part that lies in its row; the rest has pages of its own
            first = self.sound.index(png[:200])
            blobs.append((first, -first % PAGE - 4))
        start = self.sound.index(self.model[:200])
        within = {at for first, size in blobs for at in range(first, first + size)}
        within.update(range(start, start - start % PAGE + PAGE - 4))
        # The space of erased rows is zeroed, and not in use.
        used -= {at for at in used if not any(self.sound[at - 40 : at + 40]) and at > 140}
        return sorted(used - within | bulk | set(rng.sample(sorted(within), BULK_SAMPLE)))


def roster(gallery: Gallery) -> list[tuple[str, int, int]]:
    """Who is enrolled, with how many samples."""
    return [(subject.subject, subject.left, subject.right) for subject in gallery.subjects()]


def outcomes(job: Job, gallery: Gallery) -> list[str]:
    """The job's results as text. If it meets a clear error, the last is "damaged"."""
    found = []
    try:
        for result in job(gallery):
            found.append(repr(result))
    except Exception as error:
        clear = isinstance(error, GalleryError) and "damaged" in str(error).split(": ", 1)[-1]
        found.append("damaged" if clear or isinstance(error, GalleryKeyError) else repr(error))
    return found


def sweep(folder: Path, flips: int | None, seed: int, old: bool, encrypt: bool) -> Counter[str]:
    """Counts the flips by their outcome, and prints each wrong result."""
    # The images never change and the model's bytes seldom do, so the work on them is done once.
    settings.model_from_bytes = cache(settings.model_from_bytes)
    Pipeline.capture, Pipeline.probe = cache(Pipeline.capture), cache(Pipeline.probe)
    trials, rng, counts = Trials(folder, old, encrypt), random.Random(seed), Counter[str]()
    *passed, right = trials.results(trials.sound)
    assert all(passed) and not any("damaged" in results for results in right.values())
    keyed, chosen = 0, [(place, bit) for place in range(HEADER) for bit in range(8)]
    chosen += [(place, rng.randrange(8)) for place in trials.places(rng) if place >= HEADER]
    for place, bit in rng.sample(chosen, flips) if flips else chosen:
        content = bytearray(trials.sound)
        content[place] ^= 1 << bit
        sound, copied, found = trials.results(bytes(content))
        refused = {name for name, results in found.items() if results[-1] == "damaged"}
        wrong = {
            name: results
            for name, results in found.items()
            if results
            != ([*right[name][: len(results) - 1], "damaged"] if name in refused else right[name])
            and not (old and name in NOT_IN_FORMAT_1)
        }
        if (sound and refused) or copied != sound:
            wrong["check"] = [f"sound: {sound}, backed up: {copied}, refused: {sorted(refused)}"]
        for name, results in wrong.items():
            where = f"Page {place // PAGE + 1}, byte {place % PAGE}, bit {bit}"
            print(f"{where}: {name}: {str(results)[-300:]}", flush=True)
        counts["wrong" if wrong else "harmless" if sound else "caught"] += 1
        keyed += encrypt and trials.refuses_key(bytes(content))
    if encrypt:
        print(f"Of the flips that were caught, {keyed} were reported as a wrong key.")
    return counts


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--flips", type=int)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--format", type=int, choices=[1])
    parser.add_argument("--encrypt", action="store_true")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        tally = sweep(Path(scratch), given.flips, given.seed, given.format == 1, given.encrypt)
    print(
        f"| {tally.total():,} flips | {tally['caught']:,} caught by `check` | "
        f"{tally['harmless']:,} harmless | {tally['wrong']} wrong |"
    )
    raise SystemExit(bool(tally["wrong"]))
