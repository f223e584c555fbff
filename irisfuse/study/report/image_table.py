"""image-measures.csv: each image's labels and measures, or why it failed."""

import csv
import io
from collections.abc import Sequence

from irisfuse.datasets import Photo
from irisfuse.study.comparing.captures import Captures
from irisfuse.study.comparing.raw_texture import MEASURES
from irisfuse.study.files.writing import as_text


def image_table(photos: Sequence[Photo], captures: Captures) -> str:
    """A CSV with one row for each photo."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["path", "subject", "unit", "session", "failure", *MEASURES])
    for photo in photos:
        labels = [photo.path, photo.subject, photo.unit, photo.session or ""]
        raw = captures.textures.get(photo)
        values = [f"{value:.5g}" for value in raw.measures] if raw else [""] * len(MEASURES)
        writer.writerow([*as_text([*labels, captures.failures.get(photo, "")]), *values])
    return text.getvalue()
