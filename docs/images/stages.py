"""Draws the README's picture, which follows three rendered images from the eye to its code.

Run `python docs/images/stages.py` after any change to the default model.
"""

from io import BytesIO
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

import irisfuse
from irisfuse.core.imaging.pictures import code_picture, overlay, stretched

REFERENCE = irisfuse.render_eye(2, irisfuse.Scene(upper_lid=0.75, seed=1)).image
PROBES = {
    "Same eye": irisfuse.render_eye(
        2, irisfuse.Scene(dilation=0.48, upper_lid=0.62, lashes=0.5, seed=2)
    ).image,
    "Another eye": irisfuse.render_eye(9, irisfuse.Scene(dilation=0.33, seed=3)).image,
}
HEADINGS = ("Image", "Segmentation", "Unwrapped texture", "Code")


def stages(image: np.ndarray) -> list[np.ndarray]:
    """Return a picture for each heading. The codes of several encoders are stacked."""
    found = irisfuse.inspect(image)
    texture = stretched(found.texture.pixels)
    texture[~found.texture.mask] = 128
    width = texture.shape[1]
    gap = np.full((6, width), 255, np.uint8)
    strips = []
    for code in found.codes.values():
        strip = Image.fromarray(code_picture(code)).resize((width, 120), Image.Resampling.NEAREST)
        strips += [gap, np.asarray(strip)]
    return [image, overlay(image, found.segmentation), texture, np.vstack(strips[1:])]


def main() -> None:
    """Write stages.png beside this script."""
    rows = [("Reference", REFERENCE)]
    for name, probe in PROBES.items():
        decision = irisfuse.compare(REFERENCE, probe)
        rows.append((f"{name}:\n{'match' if decision else 'no match'}", probe))

    figure = Figure(figsize=(9.6, 3.7), dpi=100, layout="constrained")
    grid = figure.subplots(len(rows), len(HEADINGS), width_ratios=(1, 1, 1.9, 1.9))
    for cells, (label, image) in zip(grid, rows, strict=True):
        for column, (axes, picture) in enumerate(zip(cells, stages(image), strict=True)):
            aspect = "equal" if column < 2 else "auto"
            axes.imshow(picture, cmap="gray", vmin=0, vmax=255, aspect=aspect)
            axes.set(xticks=[], yticks=[], frame_on=False)
        cells[0].set_ylabel(label, rotation=0, ha="right", va="center", fontsize=10)
    for axes, heading in zip(grid[0], HEADINGS, strict=True):
        axes.set_title(heading, fontsize=10)

    drawn = BytesIO()
    figure.savefig(drawn, format="png")
    small = Image.open(drawn).convert("RGB").quantize(128, Image.Quantize.MAXCOVERAGE)
    small.save(Path(__file__).with_suffix(".png"), optimize=True)


if __name__ == "__main__":
    main()
