"""Kills `rekey`, `merge` and `upgrade` at any moment: nothing is lost, and a rerun finishes.

    python benchmarks/gallery_interruptions.py [KILLS [EYES]]

KILLS is for each of the three. EYES is as for gallery_durability.py. A breach exits non-zero.
"""

import random
import shutil
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from gallery_durability import PEOPLE, name, pair, roster, started

from irisfuse import Gallery, GalleryKeyError, Pipeline, render_dataset
from irisfuse.gallery.store import Access, KeySource, Store
from irisfuse.gallery.upkeep import merging

OLD, NEW = "the old key", "the new key"
HERE, THERE = range(1, 5), range(5, 11)


def reopened(path: Path) -> tuple[Gallery, str]:
    """The gallery under whichever key opens it."""
    try:
        Gallery(path, passphrase=OLD).log(last=0)
    except GalleryKeyError:
        return Gallery(path, passphrase=NEW), NEW
    return Gallery(path, passphrase=OLD), OLD


def state(path: Path) -> tuple[str, bytes, dict[str, list[bytes]]]:
    """The key, the model and everybody's templates, once `check` has passed."""
    gallery, key = reopened(path)
    names = roster(gallery)
    with Store.read(path, Access(KeySource(key))) as store:
        samples = {n: [s.template for s in store.samples.of(store.subjects.find(n))] for n in names}
        return key, store.settings.model_file(), samples


def kills(sound: Path, work: Callable[[Gallery], object], count: int, stepwise: bool) -> str:
    """Every other kill waits for a side file, so as to strike while something is written."""
    rng, outcomes, path = random.Random(0), Counter[str](), sound.with_name("struck.db")
    sides = [Path(f"{path}-{end}") for end in ("journal", "rekey")]
    shutil.copy(sound, path)
    before, start = state(path), time.perf_counter()
    started(lambda _: work(reopened(path)[0]))[0].join()
    seconds, after = time.perf_counter() - start, state(path)
    assert after != before
    while outcomes.total() < count:
        shutil.copy(sound, path)
        child, _ = started(lambda _: work(reopened(path)[0]))
        waits = outcomes.total() % 2
        while waits and child.is_alive() and not any(side.exists() for side in sides):
            time.sleep(0.0001)
        time.sleep(rng.uniform(0, 0.01 if waits else seconds))
        child.kill()
        child.join()
        if child.exitcode != -9:
            assert child.exitcode == 0
            continue
        left = "with a side file" if any(side.exists() for side in sides) else "without"
        for file in path.parent.glob(f"{path.name}*"):
            assert not any(word in file.read_bytes() for word in (b"employee-", b"CREATE ")), file
        now = state(path)
        if stepwise:
            assert all(now[2][n] == own for n, own in before[2].items())
            assert all(after[2][n] == own for n, own in now[2].items())
        else:
            assert now in (before, after)
        outcomes[
            f"{'undone' if now == before else 'done' if now == after else 'partly done'} {left}"
        ] += 1
        work(reopened(path)[0])
        assert state(path) == after and not any(side.exists() for side in sides)
    return ", ".join(f"{number} {outcome}" for outcome, number in sorted(outcomes.items()))


def main(folder: Path, count: int, eyes: Path) -> None:
    """Prints a row for each command that passes."""
    if not eyes.exists():
        render_dataset(eyes, subjects=len(PEOPLE), samples=3, difficulty=0.2)
    here, there = (Gallery.create(folder / n, passphrase=OLD, keep_images=True) for n in "ab")
    for person in (*HERE, *THERE):
        (here if person in HERE else there).enroll(name(person), *pair(eyes, person))
    model = here.model
    recipe = model.pipeline.recipe
    other = replace(model, pipeline=Pipeline.of(recipe.changed(masks=not recipe.masks)))
    merging._BATCH = 2  # so that a kill can fall between transactions
    for command, work in {
        "rekey": lambda gallery: gallery.rekey(NEW),
        "merge": lambda gallery: gallery.merge(there.path),
        "upgrade": lambda gallery: gallery.upgrade(other),
    }.items():
        outcomes = kills(here.path, work, count, stepwise=command == "merge")
        print(f"| {count} kills of {command} ({outcomes}) | nothing lost |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        wanted = int(sys.argv[1]) if len(sys.argv) > 1 else 40
        main(Path(scratch), wanted, Path(sys.argv[2] if len(sys.argv) > 2 else f"{scratch}/eyes"))
