"""Whether a model with a learned score fuser, trained on one camera, runs a gallery on another.

Two thirds of the other set's subjects are enrolled with one image of each eye. Then everybody is
identified from new images, all at the default rates. False matches are counted over all impostor
pairs of that set, for the left eye, the right eye and both, and the worst of the three is shown.
"""

import tempfile
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np
from real_sets import INTERVAL, LAMP, MMU, real_images
from timing import row

import irisfuse
from irisfuse import Dataset, Gallery, IrisFuseError, Model, Recipe
from irisfuse.datasets import Photo
from irisfuse.study.comparing.captures import Captures
from irisfuse.study.comparing.samples import samples_of
from irisfuse.study.training.impostors import by_pattern, two_eye_pairs

FUSERS = ("sum", "plr", "svm", "rvm")
RUNS = ((LAMP, INTERVAL), (INTERVAL, MMU), (MMU, LAMP))
SUBJECTS, IMAGES_AN_EYE = 100, 4


def subset(folder: Path) -> Dataset:
    """The first images of the last subjects."""
    data, seen = irisfuse.open_dataset(folder), Counter[tuple[str, str]]()
    subjects = set(data.subjects[-SUBJECTS:])

    def keep(photo: Photo) -> bool:
        seen[photo.subject, photo.unit] += 1
        return photo.subject in subjects and seen[photo.subject, photo.unit] <= IMAGES_AN_EYE

    return data.where(keep)


def identifications(model: Model, data: Dataset) -> tuple[str, str]:
    """How many owners were found, and how many searches named the wrong person."""
    shown: dict[str, list[dict[str, Path]]] = {}
    for sample in samples_of(data.photos):
        files = {unit: photo.file for unit, photo in sample.photos.items()}
        shown.setdefault(sample.subject, []).append(files)
    people = {subject: samples for subject, samples in shown.items() if len(samples) > 1}
    enrolled, found, wrong = set(), 0, 0
    with tempfile.TemporaryDirectory() as folder:
        gallery = Gallery.create(Path(folder, "gallery.db"), model)
        for subject in list(people)[: 2 * len(people) // 3]:
            with suppress(IrisFuseError):  # an image that is too poor to enrol
                gallery.enroll(subject, **people[subject][0])
                enrolled.add(subject)
        for subject, samples in people.items():
            with suppress(irisfuse.UnusableImageError):
                named = gallery.identify(**samples[1]).subject
                found, wrong = found + (named == subject), wrong + (named not in (subject, None))
    return f"{found} of {len(enrolled)}", f"{wrong} of {len(people)}"


def rates(model: Model, data: Dataset, captures: Captures) -> list[str]:
    """The worst false match rates at 1e-3 and 1e-4, and the genuine pairs refused at 1e-6."""
    pairs = two_eye_pairs(model.pipeline, captures, samples_of(data.photos))
    impostors = [model.evidence(rows.scores, rows.quality) for rows in by_pattern(pairs).values()]
    cells = []
    for fmr in (1e-3, 1e-4):
        worst = max((evidence >= model.threshold(fmr) for evidence in impostors), key=np.mean)
        cells.append(f"{worst.sum()} of {len(worst):,}")
    genuine = pairs.where(pairs.genuine)
    matched = model.evidence(genuine.usable, genuine.coverage) >= model.threshold()
    return [*cells, f"{1 - matched.mean():.1%}"]


def main() -> None:
    """Print a row for each pair of sets and each fuser."""
    row(
        "Trained on", "Run on", "Fuser", "Owners found", "Wrong names", "False matches at 1e-3",
        "At 1e-4", "Refused at 1e-6",
    )  # fmt: skip
    for names in RUNS:
        folders = list(filter(None, map(real_images, names)))
        if len(folders) < 2:
            continue
        training, test = map(subset, folders)
        captures = Captures.of(irisfuse.open_model().pipeline, test.photos)
        for fuser in FUSERS:
            model = irisfuse.train(training, Recipe(score_fuser=fuser)).model
            short = (name.removeprefix("CASIA-Iris-") for name in names)
            row(*short, f"`{fuser}`", *identifications(model, test), *rates(model, test, captures))


if __name__ == "__main__":
    main()
