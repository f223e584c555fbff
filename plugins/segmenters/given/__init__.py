"""The `given` segmenter, which reads boundaries and masks that another program made."""

from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from irisfuse.core.errors import InputError
from irisfuse.core.extension.contracts import Segmenter
from irisfuse.core.imaging.images import SUFFIXES
from irisfuse.core.values import Contour, Grey, Segmentation
from irisfuse.plugins.segmenters.given.lookup import file_for
from irisfuse.plugins.segmenters.given.masks import boundaries_of, read_mask
from irisfuse.plugins.segmenters.given.osiris import read_osiris
from irisfuse.plugins.segmenters.given.table import listed_boundaries

_OSIRIS_NAMES = ("{}_para", "{}")


class GivenSegmenter(Segmenter):
    """Boundaries and masks from your own files."""

    name = "given"
    version = 1
    boundaries: Path | None = Field(
        None,
        description="A CSV of circles or ellipses, or a folder of OSIRIS parameter files. "
        "Without it, ellipses are fitted to the masks",
    )
    masks: Path | None = Field(None, description="A folder of images, white on the visible iris")
    mask_names: tuple[str, ...] = Field(
        ("{}_mask", "{}-mask", "{}"),
        min_length=1,
        description="A mask's possible names, without the extension; {} is the image's",
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not (self.boundaries or self.masks):
            raise ValueError("set boundaries (a CSV or a folder), masks (a folder) or both")
        if not all("{}" in name for name in self.mask_names):
            raise ValueError("each of mask_names needs {} in place of the image's name")
        return self

    def segment(self, image: Grey) -> Segmentation:
        raise InputError(
            "The segmenter 'given' looks images up by name: pass a file, not an array."
        )

    def segment_file(self, image: Grey, path: Path) -> Segmentation:
        if self.masks is None:
            return Segmentation(*self._boundaries(image, path))
        file = file_for(path, self.masks, self.mask_names, SUFFIXES)
        mask = read_mask(file, image.shape)
        contours = self._boundaries(image, path) if self.boundaries else boundaries_of(mask, file)
        return Segmentation(*contours, mask)

    def companions(self, path: Path) -> list[Path]:
        files = []
        try:
            if self.boundaries:
                files.append(self._boundary_file(path))
            if self.masks:
                files.append(file_for(path, self.masks, self.mask_names, SUFFIXES))
        except InputError:
            pass  # `segment_file` reports it.
        return files

    def _boundary_file(self, path: Path) -> Path:
        assert self.boundaries
        if self.boundaries.is_dir():
            return file_for(path, self.boundaries, _OSIRIS_NAMES, {".txt"})
        if not self.boundaries.exists():
            raise InputError(f"{self.boundaries}: no such file or folder of boundaries.")
        return self.boundaries

    def _boundaries(self, image: Grey, path: Path) -> tuple[Contour, Contour]:
        file = self._boundary_file(path)
        listed = file == self.boundaries
        pupil, limbus = listed_boundaries(file, path) if listed else read_osiris(file)
        (height, width), (x, y) = image.shape, pupil.centre
        if not (0 <= x < width and 0 <= y < height and limbus.radius < width + height):
            raise InputError(
                f"{file}: the boundaries of {path} lie outside its {width} x {height} pixels. "
                "x counts from the left and y from the top."
            )
        if abs(complex(x, y) - complex(*limbus.centre)) + pupil.radius >= limbus.radius:
            raise InputError(f"{file}: the pupil of {path} does not lie inside its iris.")
        return pupil, limbus
