"""J. Ko, Y. Gil, J. Yoo and K. Chung, A Novel and Efficient Feature Extraction Method for Iris
Recognition, ETRI Journal 29(3), 2007.
"""

import numpy as np
from pydantic import Field

from irisfuse.core.errors import InputError
from irisfuse.core.extension.contracts import Encoder
from irisfuse.core.imaging.blocks import block_mean
from irisfuse.core.values import Array, Bools, IrisCode, Texture

_SUBLEVELS = 64  # Cells are summed as integers, so that ties fall alike at every rotation.


class KoEncoder(Encoder):
    """Slopes of cumulative sums over groups of cells, in the left and right sectors of the iris.

    The code is (up or down, along or across the iris, cell rows, cell columns).
    """

    name = "ko"
    version = 1
    cell_columns: int = Field(8, gt=0, description="A cell's width in texture columns")
    cell_rows: int = Field(3, gt=0, description="A cell's height in texture rows")
    group: int = Field(5, ge=2, le=64, description="Cells in a group")
    sector: float = Field(90, gt=0, le=180, description="The width of each sector, in degrees")

    def encode(self, texture: Texture) -> IrisCode:
        bits, mask = self._planes(texture, np.zeros(1, int))
        return IrisCode(bits[0], mask[0])

    def encode_turned(self, texture: Texture, shifts: Array) -> IrisCode:
        return IrisCode(*self._planes(texture, shifts))

    def _planes(self, texture: Texture, shifts: Array) -> tuple[Bools, Bools]:
        """The bits and the mask of the texture, turned by each of the shifts."""
        height, width = texture.pixels.shape
        group, cell = self.group, self.cell_columns
        rows = height // (self.cell_rows * group) * group
        wide = int(width * self.sector / 360) // (cell * group) * group
        if not rows or not wide:
            raise InputError(
                f"The encoder 'ko' can't fit a group of cells into a sector of a {height} x "
                f"{width} sheet. Choose smaller cells or a larger sheet."
            )
        sector = np.arange(wide) * cell - wide * cell // 2
        starts = (np.concatenate([sector, sector + width // 2]) - shifts[:, None]) % width

        def cells(values: Array, scale: int) -> Array:
            """(rows, shifts, columns) sums of each cell's column means."""
            bands = block_mean(values[: rows * self.cell_rows], self.cell_rows, 1)
            whole = np.rint(bands * scale).astype(np.int32)
            wrapped = np.concatenate([whole, whole[:, :cell]], axis=1)
            sums = sum(wrapped[:, k : k + width] for k in range(cell))
            return np.asarray(np.take(sums, starts, axis=1))

        grey = cells(texture.pixels, _SUBLEVELS)
        bits = np.empty((len(shifts), 2, 2, rows, 2 * wide), bool)
        along = slopes(np.moveaxis(grey.reshape(rows, len(shifts), -1, group), -1, 0))
        bits[:, :, 0] = along.transpose(3, 0, 2, 4, 1).reshape(len(shifts), 2, rows, -1)
        across = slopes(np.moveaxis(grey.reshape(-1, group, len(shifts), 2 * wide), 1, 0))
        bits[:, :, 1] = across.transpose(3, 0, 2, 1, 4).reshape(len(shifts), 2, rows, -1)
        visible = cells(texture.mask, self.cell_rows) > 0.7 * self.cell_rows * cell
        mask = np.empty_like(bits)
        mask[:] = visible.transpose(1, 0, 2)[:, None, None]
        return bits, mask


def slopes(groups: Array) -> Bools:
    """Marks the cells on a rising or a falling slope: (cells, ...) to (up or down, cells, ...).

    A cell is on a slope if it lies from the least to the greatest cumulative sum of deviations
    from its group's mean, both included. The slope is upward if the least comes first.
    """
    size = len(groups)
    sums = np.ascontiguousarray(groups) * size - groups.sum(axis=0, dtype=np.int32)
    for k in range(1, size):  # numpy accumulates slowly along a short axis
        sums[k] += sums[k - 1]
    reached: Bools = np.stack([sums == sums.min(axis=0), sums == sums.max(axis=0)])
    for k in range(1, size):
        reached[:, k] |= reached[:, k - 1]
    between = reached & ~reached[::-1]
    between[:, 1:] |= between[:, :-1].copy()
    return between
