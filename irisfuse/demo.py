"""The whole product at work on rendered eyes."""

from dataclasses import dataclass
from itertools import count
from pathlib import Path

from irisfuse.core.errors import InputError
from irisfuse.core.runtime.parallel import Progress, silent
from irisfuse.datasets.rendered import render_dataset
from irisfuse.gallery import Gallery
from irisfuse.gallery.identification import Identification
from irisfuse.gallery.verification import Verification
from irisfuse.study.experiments.results import Study
from irisfuse.study.image_study import run_study

_SUBJECTS, _ENROLLED = 24, 10
_MARKER = ".irisfuse-demo"


@dataclass(frozen=True, eq=False)
class Demo:
    """The result of `run_demo`: the paths of what it made, and the answers that it got."""

    eyes: Path
    gallery: Path
    report: Path
    enrolled: list[str]
    genuine: Verification
    """The verification of the first subject, from new images."""
    impostor: Verification
    """The verification of a stranger who claims to be the first subject."""
    identified: Identification
    """The identification of the last enrolled subject, from new images."""
    study: Study


def run_demo(out: str | Path = "irisfuse-demo", progress: Progress = silent) -> Demo:
    """Render some eyes, enrol, verify and identify them, and run a study on them.

    Parameters
    ----------
    out
        The folder for the images, the gallery and the report.
    progress
        A function that is called with a task's name, the work done and the total.

    Returns
    -------
    Demo
        The paths and the answers.

    Raises
    ------
    InputError
        If the demo would overwrite something that it did not make.
    """
    folder = Path(out)
    eyes, file, study = folder / "eyes", folder / "demo.db", folder / "study"
    for path in (eyes, file, study):
        if path.exists() and not (folder / _MARKER).exists():
            raise InputError(f"{path}: the demo would overwrite this. Choose another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _MARKER).touch()
    # People may have been enrolled in an earlier demo's gallery since, so it stays.
    spare_names = (folder / f"demo-{number}.db" for number in count(2))
    while file.exists():
        file = next(spare_names)
    dataset = render_dataset(eyes, _SUBJECTS, samples=4, difficulty=0.4, progress=progress)

    def images(subject: str, sample: int) -> tuple[Path, Path]:
        return eyes / subject / f"left/{sample}.png", eyes / subject / f"right/{sample}.png"

    gallery, enrolled = Gallery(file), dataset.subjects[:_ENROLLED]
    for subject in enrolled:
        gallery.enroll(subject, *images(subject, 1))
    return Demo(
        eyes=eyes,
        gallery=file,
        report=study / "report.html",
        enrolled=enrolled,
        genuine=gallery.verify(enrolled[0], *images(enrolled[0], 2)),
        impostor=gallery.verify(enrolled[0], *images(dataset.subjects[-1], 2)),
        identified=gallery.identify(*images(enrolled[-1], 2)),
        study=run_study(dataset, "multi-unit", study, progress=progress),
    )
