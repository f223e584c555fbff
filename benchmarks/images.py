"""Image file to template, on one core.

$BASELINE may name a Python file whose `encode(path)` does the same job; it is timed beside ours.
"""

import os
import runpy
import tempfile

import cv2
from real_sets import real_sets
from timing import race, report

import irisfuse


def image_to_template(dataset: irisfuse.Dataset) -> None:
    """Times about 100 images from all over the data set."""
    files = [str(photo.file) for photo in dataset.photos[:: max(len(dataset.photos) // 100, 1)]]
    pipeline = irisfuse.open_model().pipeline

    def ours() -> None:
        for file in files:
            pipeline.reference(pipeline.capture(file).texture, "left").to_bytes()

    rivals = {"ours": ours}
    if baseline := os.environ.get("BASELINE"):
        encode = runpy.run_path(baseline)["encode"]
        rivals["baseline"] = lambda: [encode(file) for file in files]
    times = {name: 1e3 * seconds / len(files) for name, seconds in race(rivals).items()}
    height, width = irisfuse.read_image(files[0]).shape
    theirs = times.get("baseline", float("nan"))
    job = f"Image to template, {dataset.name} ({width} x {height}), ms"
    report(job, f"{times['ours']:.2f}", f"baseline {theirs:.2f}", theirs / times["ours"])


if __name__ == "__main__":
    cv2.setNumThreads(1)
    for data in real_sets():
        image_to_template(data)
    with tempfile.TemporaryDirectory() as scratch:
        image_to_template(irisfuse.render_dataset(f"{scratch}/rendered", 5, 1, size=(1920, 1440)))
