"""The result of `inspect`: an image's boundaries, texture, quality and codes."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from PIL import Image

from irisfuse.core.imaging.images import ImageSource
from irisfuse.core.imaging.pictures import code_picture, overlay, stretched
from irisfuse.core.pipeline import Capture, Pipeline
from irisfuse.core.quality.enrolment_limits import complaint, measures
from irisfuse.core.values import Code
from irisfuse.core.writing import whole_file


@dataclass(frozen=True, eq=False)
class Inspection(Capture):
    """What each stage of a pipeline found in one image.

    Attributes
    ----------
    image
        The (height, width) grey levels.
    segmentation
        The boundaries of the pupil and the iris, and which pixels are visible iris.
    texture
        The unwrapped iris.
    quality
        The measures that decide whether the image can be compared at all.
    codes
        Each encoder's code, by the name of its part.
    """

    codes: Mapping[str, Code]

    @classmethod
    def of(cls, pipeline: Pipeline, image: ImageSource) -> Self:
        """Run every stage of `pipeline` on `image`."""
        capture = pipeline.capture(image)
        codes = {part: pipeline.encode(part, capture.texture) for part in pipeline.encoders}
        return cls(**vars(capture), codes=codes)

    @cached_property
    def measures(self) -> dict[str, float]:
        """All quality measures by name, including the ones that only enrolment checks."""
        return asdict(self.quality) | measures(self)

    @property
    def enrolment_refusal(self) -> str | None:
        """Why enrolment would refuse the image, or None."""
        return complaint(self.measures)

    def summary(self) -> dict[str, Any]:
        """The boundaries in pixels and the quality measures, as `inspect --json` prints them."""
        circles = {
            name: {"x": contour.centre[0], "y": contour.centre[1], "radius": contour.radius}
            for name, contour in vars(self.segmentation).items()
            if name != "mask"
        }
        height, width = self.image.shape
        frame = {"image": self.source, "width": width, "height": height}
        verdict = {"quality": dict(self.measures), "enrolment_refusal": self.enrolment_refusal}
        return frame | circles | verdict

    def describe(self) -> list[str]:
        """The summary as lines of text."""
        summary = self.summary()
        quality = [f"{name} {value:.3g}" for name, value in summary["quality"].items()]
        circle = "centre ({x:.1f}, {y:.1f}), radius {radius:.1f} px"
        return [
            "{image}: {width} x {height}".format(**summary),
            f"  pupil    {circle.format(**summary['pupil'])}",
            f"  limbus   {circle.format(**summary['limbus'])}",
            f"  quality  {', '.join(quality[:6])},",
            f"           {', '.join(quality[6:-4])}",
            f"  foreign  {', '.join(quality[-4:])}",
            f"  enrol    {summary['enrolment_refusal'] or 'good enough'}",
        ]

    def save_pictures(self, folder: str | Path, stem: str) -> list[Path]:
        """Write the overlay, texture, mask and codes as PNG files. They are biometric data.

        Parameters
        ----------
        folder
            Where to write them. It is made if it is missing.
        stem
            How their names start, as in `stem`-overlay.png.

        Returns
        -------
        list of Path
            The files that were written.
        """
        pictures = {
            "overlay": overlay(self.image, self.segmentation),
            "texture": stretched(self.texture.pixels),
            "mask": self.texture.mask * np.uint8(255),
            **{f"code-{part}": code_picture(code) for part, code in self.codes.items()},
        }
        Path(folder).mkdir(mode=0o700, parents=True, exist_ok=True)
        files = [Path(folder, f"{stem}-{name}.png") for name in pictures]
        for file, picture in zip(files, pictures.values(), strict=True):
            with whole_file(file, private=True) as out:
                Image.fromarray(picture).save(out, "PNG")
        return files
