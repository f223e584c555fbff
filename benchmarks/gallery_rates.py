"""A default gallery's error rates on the real sets under $IRISFUSE_DATA.

    python benchmarks/gallery_rates.py [enrolment] [verification] [identification]

"Unseen" eyes are those that played no part in tuning or calibration.
"""

import random
import sys
import tempfile
from collections import Counter
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path

from real_sets import TUNING, real_sets
from timing import row

from irisfuse.core.errors import GalleryError, UnusableImageError
from irisfuse.core.values import UNITS, Unit
from irisfuse.datasets import Dataset
from irisfuse.gallery import Gallery

LEVELS = (3, 4, 6)
TOP = 6

Eyes = dict[str, dict[Unit, list[Path]]]


def by_eye(dataset: Dataset) -> Eyes:
    """Each subject's images of each unit."""
    eyes: Eyes = {subject: {unit: [] for unit in UNITS} for subject in dataset.subjects}
    for photo in dataset.photos:
        eyes[photo.subject][photo.unit].append(photo.file)
    return eyes


def share(count: int, total: int) -> str:
    """A count with its percentage."""
    return f"{count:,} of {total:,} ({count / total:.2%})" if total else "-"


def enrolment(folder: Path) -> None:
    """What `import` skips, and whom it takes for duplicates."""
    row("Set", "Unusable or poor", "Unlike the subject's others", "Same eye twice", "Duplicates")
    for dataset in real_sets():
        name = dataset.name
        done = Gallery(folder / f"import-{name}.db").import_dataset(dataset)
        unlike = sum(s.reason.startswith("does not match") for s in done.skipped)
        twice = sum(s.reason.startswith("is given as") for s in done.skipped)
        poor = len(done.skipped) - len(dataset.skipped) - unlike - twice
        pairs = [f"{' and '.join(pair.subjects)} ({pair.score:.0f})" for pair in done.duplicates]
        row(name, *(share(n, len(dataset.photos)) for n in (poor, unlike, twice)), ", ".join(pairs))


def enrol_first(gallery: Gallery, subject: str, unit: Unit, files: list[Path], count: int) -> int:
    """Retakes as an operator would until `count` are stored. Returns how many files that took."""
    for used, file in enumerate(files, 1):
        with suppress(UnusableImageError):
            if gallery.enroll(subject, **{unit: file}, force=True).samples[unit] == count:
                return used
    return len(files)


def verification(folder: Path) -> None:
    """False matches and refusals, with up to 1 and 10 samples an eye.

    `identify` gives each candidate the score that `verify` would, so one call makes a claim to
    every subject. Subjects who share an eye, by the gallery's own finding, are not impostors.
    """
    rates = [f"False matches at 1e-{level}" for level in LEVELS]
    row("Set", "Samples", "Eyes", "Part", "Impostors", *rates, "Refused", "Refused by `both`")
    for dataset in real_sets():
        name = dataset.name
        eyes = by_eye(dataset)
        unseen = {(p.subject, p.unit) for p in dataset.photos if not TUNING[name](p)}
        for count in (1, 10):
            gallery = Gallery(folder / f"{count}-{name}.db")
            used = {
                (subject, unit): enrol_first(gallery, subject, unit, files, count)
                for subject, own in eyes.items()
                for unit, files in own.items()
            }
            tallies = _claims(gallery, eyes, used, unseen)
            for (shown, part), tally in sorted(tallies.items()):
                trials = tally["impostors"]
                false = [f"{tally[k]} ({tally[k] / trials:.1e})" for k in map(str, LEVELS)]
                refused = share(tally["refused"], tally["genuine"])
                strict = share(tally["strict"], tally["genuine"]) if shown == 2 else "-"
                row(name, count, shown, part, f"{trials:,}", *false, refused, strict)


def _claims(
    gallery: Gallery,
    eyes: Eyes,
    used: dict[tuple[str, Unit], int],
    unseen: set[tuple[str, Unit]],
) -> dict[tuple[int, str], Counter[str]]:
    """Counts by the number of eyes shown, and by whether the probe's eyes are unseen."""
    twins = {frozenset(pair.subjects) for pair in gallery.duplicates() if pair.score > 10}
    tallies: dict[tuple[int, str], Counter[str]] = {}
    for subject, own in eyes.items():
        for number, files in enumerate(zip_longest(*own.values())):
            single = [{unit: file} for unit, file in zip(UNITS, files, strict=True) if file]
            for shown in single + ([single[0] | single[1]] if len(single) == 2 else []):
                tally = Counter[str]()
                with suppress(UnusableImageError):
                    found = gallery.identify(**shown, top=TOP)
                    if found.candidates[-1].score >= min(LEVELS):
                        found = gallery.identify(**shown, top=found.searched)
                    tally["impostors"] = found.searched - 1
                    for other in found.candidates:
                        if other.subject != subject and {subject, other.subject} not in twins:
                            tally.update(str(level) for level in LEVELS if other.score >= level)
                if all(number >= used[subject, unit] for unit in shown):
                    tally.update(_attempt(gallery, subject, shown))
                for part in ["all", "unseen"][
                    : 1 + all((subject, unit) in unseen for unit in shown)
                ]:
                    tallies.setdefault((len(shown), part), Counter()).update(tally)
    return tallies


def _attempt(gallery: Gallery, subject: str, shown: dict[Unit, Path]) -> dict[str, int]:
    """One genuine verification. An unusable image is a refusal."""
    try:
        decision = gallery.verify(subject, **shown)
    except (UnusableImageError, GalleryError):
        return {"genuine": 1, "refused": 1, "strict": 1}
    each = sum(eye.score >= decision.threshold for eye in decision.units.values())
    return {"genuine": 1, "refused": int(not decision), "strict": int(not decision or each < 2)}


def identification(folder: Path) -> None:
    """Searches that name a stranger, as every real eye is enrolled in turn as a subject.

    The rate for a search must be high to be measured, and the rate for a verification is set out
    of its way. A probe's own eye is passed over.
    """
    eyes = [
        (f"{dataset.name} {subject} {unit}", files)
        for dataset in real_sets()
        for subject, own in by_eye(dataset).items()
        for unit, files in own.items()
        if len(files) > 1
    ]
    random.Random(0).shuffle(eyes)
    gallery = Gallery.create(folder / "growing.db", fmr=0.1, fpir=0.1)
    row("Subjects", "False at 1e-1 a search", "At 1e-2", "At 1e-3")
    for size, (subject, files) in enumerate(eyes, 1):
        enrol_first(gallery, subject, "left", files[:-1], 1)
        if size not in (10, 100, len(eyes)):
            continue
        twins = {frozenset(pair.subjects) for pair in gallery.duplicates() if pair.score > 10}
        margins = []
        for owner, images in eyes:
            with suppress(UnusableImageError):
                found = gallery.identify(images[-1], top=5)
                strangers = [
                    c for c in found.candidates if c.subject != owner
                    and {owner, c.subject} not in twins
                ]  # fmt: skip
                margins.append(strangers[0].score - found.threshold)
        row(size, *(share(sum(m >= extra for m in margins), len(margins)) for extra in range(3)))


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (enrolment, verification, identification)}
    with tempfile.TemporaryDirectory() as scratch:
        for chosen in sys.argv[1:] or jobs:
            jobs[chosen](Path(scratch))
            print()
