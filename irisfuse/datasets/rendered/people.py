"""Rendered subjects with two eyes each, and data sets of them."""

from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from PIL import Image

from irisfuse.core.runtime.parallel import Progress, silent
from irisfuse.core.runtime.processes import process_map
from irisfuse.core.values import UNITS, Unit
from irisfuse.core.writing import whole_file
from irisfuse.datasets.dataset import Dataset, Photo
from irisfuse.datasets.rendered.eye import RenderedEye, render_eye
from irisfuse.datasets.rendered.scene import Scene


def render_sample(
    subject: int,
    unit: Unit = "left",
    sample: int = 0,
    difficulty: float = 0.3,
    size: tuple[int, int] = (320, 240),
) -> RenderedEye:
    """Draw one capture of a subject's eye. The same arguments always give the same image.

    Parameters
    ----------
    subject
        The subject's number. Each subject has two irises of their own.
    unit
        "left" or "right".
    sample
        The capture's number. Each number gives another random scene.
    difficulty
        From 0 for ideal conditions to 1 for barely usable ones.
    size
        The image's width and height in pixels.

    Returns
    -------
    RenderedEye
        The `image`, and its exact boundaries and mask as `truth`.
    """
    identity = 2 * subject + UNITS.index(unit)
    scene = Scene.random(np.random.default_rng([identity, sample]), difficulty, size)
    return render_eye(identity, scene)


def render_dataset(
    folder: str | Path,
    subjects: int = 20,
    samples: int = 4,
    difficulty: float = 0.3,
    size: tuple[int, int] = (320, 240),
    progress: Progress = silent,
) -> Dataset:
    """Write a data set of rendered eyes, as `folder`/001/left/1.png and so on.

    Parameters
    ----------
    folder
        Where to write the images. It is made if it is missing.
    subjects
        The number of subjects. Each has a left and a right eye.
    samples
        The number of images of each eye.
    difficulty
        From 0 for ideal conditions to 1 for barely usable ones.
    size
        The images' width and height in pixels.
    progress
        A function that is called with a task's name, the work done and the total.

    Returns
    -------
    Dataset
        The images that were written.
    """
    jobs = list(product(range(1, subjects + 1), UNITS, range(1, samples + 1)))
    photos = []
    for photo in process_map(partial(_written, folder, difficulty, size), jobs, None, len(jobs)):
        photos.append(photo)
        progress("Rendering", len(photos), len(jobs))
    return Dataset(Path(folder).name, tuple(photos))


def _written(
    folder: str | Path, difficulty: float, size: tuple[int, int], job: tuple[int, Unit, int]
) -> Photo:
    subject, unit, sample = job
    path = f"{subject:03d}/{unit}/{sample}.png"
    file = Path(folder, path)
    image = render_sample(subject, unit, sample, difficulty, size).image
    with whole_file(file) as out:
        Image.fromarray(image).save(out, "PNG", compress_level=1)
    return Photo(path, file, f"{subject:03d}", unit)
