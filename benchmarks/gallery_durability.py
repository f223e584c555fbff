"""Kills, a full disk and eight writers: nothing acknowledged is lost, and nothing half-stored.

    python benchmarks/gallery_durability.py [KILLS [EYES]]

EYES is a folder of 24 rendered subjects with three samples an eye. A breach exits non-zero.
With IRISFUSE_PASSPHRASE set, the galleries are encrypted.
"""

import multiprocessing
import os
import random
import resource
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from gallery_keys import readable_bytes

from irisfuse.core.errors import GalleryError
from irisfuse.core.imaging.images import read_image
from irisfuse.datasets import Dataset, Photo
from irisfuse.datasets.rendered import render_dataset
from irisfuse.gallery import Gallery

PEOPLE = range(1, 25)
WRITERS = 8
SECONDS = {"enrolment": 0.04, "import": 0.08, "removal": 0.004}
"""About how long each takes."""
FORK = multiprocessing.get_context("fork")  # so that a child starts with the model loaded

Roster = dict[str, tuple[int, int]]
Message = tuple[str, list[Roster]]


def name(person: int) -> str:
    """An id that chance won't put in the file's bytes."""
    return f"employee-{person:03d}"


def pair(eyes: Path, person: int, sample: int = 1) -> list[Path]:
    """A left and a right image."""
    return [eyes / f"{person:03d}/{unit}/{sample}.png" for unit in ("left", "right")]


def retaken(file: Path) -> Any:
    """The image with a few other pixels, since import skips one that has been removed."""
    image = read_image(file).copy()
    image[0, :8] = list(os.urandom(8))
    return image


def roster(gallery: Gallery) -> Roster:
    """Who is enrolled with how many samples, once `check` has passed."""
    report = gallery.check()
    assert report.ok, report.problems
    return {subject.subject: (subject.left, subject.right) for subject in gallery.subjects()}


def started(work: Callable[[Connection], None]) -> tuple[multiprocessing.Process, Connection]:
    """A child that runs `work`, and the pipe on which it reports."""
    ours, theirs = FORK.Pipe(duplex=False)
    child = FORK.Process(target=work, args=(theirs,))
    child.start()
    theirs.close()
    return child, ours


def messages(pipe: Connection) -> Iterator[Any]:
    """All that a child sends until it ends."""
    with suppress(EOFError):
        while True:
            yield pipe.recv()


def churn(gallery: Gallery, eyes: Path, state: Roster, seed: int, pipe: Connection) -> None:
    """Enrols, imports and removes for ever. Before each, it sends the states that may result."""
    rng = random.Random(seed)
    while True:
        absent = [person for person in PEOPLE if name(person) not in state]
        rng.shuffle(absent)
        if len(absent) < 2 or (state and rng.random() < 0.6):
            gone = rng.choice(sorted(state))
            states = [state, {key: value for key, value in state.items() if key != gone}]
            kind, act = "removal", partial(gallery.remove, gone)
        elif rng.random() < 0.7:
            states = [state, state | {name(absent[0]): (1, 1)}]
            kind, act = (
                "enrolment",
                partial(gallery.enroll, name(absent[0]), *pair(eyes, absent[0])),
            )
        else:
            photos = tuple(
                Photo(file.name, retaken(file), name(person), unit)
                for person in absent[:2]
                for unit, file in zip(("left", "right"), pair(eyes, person), strict=True)
            )
            states = [state | {name(p): (1, 1) for p in absent[:count]} for count in range(3)]
            kind, act = "import", partial(gallery.import_dataset, Dataset("two", photos))
        pipe.send((kind, states))
        try:
            act()
        except GalleryError as error:
            pipe.send((str(error), states[:-1]))
            return
        state = states[-1]
        pipe.send(("rest", [state]))


def settled(gallery: Gallery, heard: Message, pipe: Connection) -> tuple[str, Roster]:
    """What the child was last doing, and the state that it left, which must be a possible one."""
    *_, (kind, possible) = [heard, *messages(pipe)]
    state = roster(gallery)
    assert state in possible, f"after {kind}: {state} is none of {possible}"
    content = readable_bytes(gallery.path)
    assert not [p for p in PEOPLE if name(p) not in state and name(p).encode() in content]
    return kind, state


def all_verify(gallery: Gallery, eyes: Path) -> None:
    """Everybody who is listed must match their own new images."""
    for subject in roster(gallery):
        assert gallery.verify(subject, *pair(eyes, int(subject[-3:]), 2)), subject


def kills(gallery: Gallery, eyes: Path, count: int) -> str:
    """Every other kill waits for the journal, so as to strike within a transaction."""
    rng, state, struck, journals = random.Random(0), roster(gallery), Counter[str](), 0
    journal = Path(f"{gallery.path}-journal")
    for seed in range(count):
        child, pipe = started(partial(churn, gallery, eyes, state, seed))
        target, seconds = list(SECONDS.items())[seed % len(SECONDS)]
        heard = next(message for message in messages(pipe) if message[0] == target)
        time.sleep(0 if seed % 2 else rng.uniform(0, seconds))
        while seed % 2 and child.is_alive() and not journal.exists():
            time.sleep(0.0001)
        time.sleep(rng.uniform(0, 0.001))
        child.kill()
        child.join()
        assert child.exitcode == -9
        journals += journal.exists()
        for file in gallery.path.parent.glob(f"{gallery.path.name}*") if gallery.encrypted else ():
            assert not any(word in file.read_bytes() for word in (b"employee-", b"CREATE ")), file
        kind, state = settled(gallery, heard, pipe)
        struck[kind] += 1
        gallery.set()  # a write clears a journal that was never begun, so the next is a new one
    all_verify(gallery, eyes)
    during = ", ".join(f"{number} in {kind}" for kind, number in sorted(struck.items()))
    return f"{count} kills ({during}; {journals} left a journal)"


def full_disk(gallery: Gallery, eyes: Path, count: int) -> str:
    """No file may grow past a limit, which falls in the journal, the gallery or its growth."""

    def confined(limit: int, state: Roster, pipe: Connection) -> None:
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
        churn(gallery, eyes, state, limit, pipe)

    state = roster(gallery)
    for step in range(count):
        size = gallery.path.stat().st_size
        limit = (step * 8191, size - 1 - step * 4099, size + step * 701)[step % 3]
        child, pipe = started(partial(confined, limit, state))
        error, state = settled(gallery, ("rest", [state]), pipe)
        child.join()
        assert "full" in error, error
    all_verify(gallery, eyes)
    return f"{count} full disks"


def writers(gallery: Gallery, eyes: Path) -> str:
    """They race to create the gallery and to enrol one eye under their own ids, then all write."""
    barrier = FORK.Barrier(WRITERS)

    def write(number: int, pipe: Connection) -> None:
        barrier.wait()
        try:
            pipe.send(gallery.enroll(f"rival-{number}-024", *pair(eyes, 24)).subject)
        except GalleryError as error:
            assert "already enrolled" in str(error), error
        for person in (number + 1, number + 1 + WRITERS):
            gallery.enroll(name(person), *pair(eyes, person))
            assert gallery.identify(*pair(eyes, person, 2)).subject == name(person)
        gallery.remove(name(number + 1))
        pipe.send(name(number + 1 + WRITERS))

    children = [started(partial(write, number)) for number in range(WRITERS)]
    acknowledged = [subject for _, pipe in children for subject in messages(pipe)]
    for child, _ in children:
        child.join()
        assert child.exitcode == 0
    assert len(acknowledged) == WRITERS + 1, acknowledged
    assert roster(gallery) == dict.fromkeys(acknowledged, (1, 1))
    return f"{WRITERS} writers at once"


def main(folder: Path, count: int, eyes: Path) -> None:
    """Prints a row for each trial that passes."""
    if not eyes.exists():
        render_dataset(eyes, subjects=len(PEOPLE), samples=3, difficulty=0.2)
    gallery = Gallery(folder / "staff.db")
    gallery.enroll(name(1), *pair(eyes, 1))
    for trial in (
        partial(kills, gallery, eyes, count),
        partial(full_disk, gallery, eyes, max(count // 8, 3)),
        partial(writers, Gallery(folder / "shared.db"), eyes),
    ):
        print(f"| {trial()} | nothing lost, nothing half-stored |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        wanted = int(sys.argv[1]) if len(sys.argv) > 1 else 200
        main(Path(scratch), wanted, Path(sys.argv[2] if len(sys.argv) > 2 else f"{scratch}/eyes"))
