"""J. Ko, Y. Gil, J. Yoo and K. Chung, A Novel and Efficient Feature Extraction Method for Iris
Recognition, ETRI Journal 29(3), 2007.
"""

from collections.abc import Callable

import numpy as np
from pydantic import Field

from irisfuse.core.errors import InputError
from irisfuse.core.extension.contracts import Encoder
from irisfuse.core.imaging.blocks import block_mean
from irisfuse.core.imaging.sheet import ring_mean
from irisfuse.core.values import Array, Bools, IrisCode, Texture

_SUBLEVELS = 64  # Cells are summed as integers, so that ties fall alike at every rotation.


class KoEncoderV1(Encoder):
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
        grey, visible = self._cells(texture, shifts)
        bits = self._by_group(slopes, grey)
        mask = np.empty_like(bits)
        mask[:] = visible.transpose(1, 0, 2)[:, None, None]
        return bits, mask

    def _by_group(self, mark: Callable[[Array], Bools], cells: Array) -> Bools:
        """Applies `mark`, which is shaped like `slopes`, to the groups in both directions.

        (rows, shifts, columns) cells give (shifts, marks, along or across, rows, columns).
        """
        rows, shifts, columns = cells.shape
        along = mark(np.moveaxis(cells.reshape(rows, shifts, -1, self.group), -1, 0))
        across = mark(np.moveaxis(cells.reshape(-1, self.group, shifts, columns), 1, 0))
        planes = along.transpose(3, 0, 2, 4, 1), across.transpose(3, 0, 2, 1, 4)
        return np.stack([plane.reshape(shifts, -1, rows, columns) for plane in planes], axis=2)

    def _cells(self, texture: Texture, shifts: Array) -> tuple[Array, Bools]:
        """Each cell's brightness and whether it is visible, both (rows, shifts, columns)."""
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

        visible = cells(texture.mask, self.cell_rows) > 0.7 * self.cell_rows * cell
        return cells(texture.pixels, _SUBLEVELS), visible


class KoEncoder(KoEncoderV1):
    """Whether the cumulative sum over a group of cells is rising or falling at each cell.

    The code is (along or across the iris, cell rows, cell columns). The paper's bits are biased:
    a third of them are set, and those across the iris mostly follow the bright and dark rings that
    all eyes share. Strangers then agree by an amount that depends on the camera.
    """

    version = 2
    sector: float = Field(180, gt=0, le=180, description="The width of each sector, in degrees")
    balanced: bool = Field(True, description="False gives the paper's biased up and down bits")

    def _planes(self, texture: Texture, shifts: Array) -> tuple[Bools, Bools]:
        if not self.balanced:
            return super()._planes(texture, shifts)
        grey, visible = self._cells(_without_rings(texture, 3 * self.cell_columns), shifts)
        return self._by_group(rising, grey)[:, 0], self._by_group(_all_visible, visible)[:, 0]


def _without_rings(texture: Texture, columns: int) -> Texture:
    """The texture less the running mean of so many columns of each row, where they are visible.

    One mean for a whole row is not enough: the limbus, for one, is brightest at the sides.
    """
    weight = texture.mask.astype(np.float32)
    window = (min(columns, weight.shape[1]) | 1, 1)
    means = ring_mean(texture.pixels * weight, window) / np.maximum(ring_mean(weight, window), 1e-4)
    return Texture(texture.pixels - means, texture.mask)


def _all_visible(groups: Bools) -> Bools:
    """Marks the cells of the groups with no hidden cell, since a bit depends on its whole group."""
    return np.broadcast_to(groups.all(axis=0), (1, *groups.shape))


def rising(groups: Array) -> Bools:
    """Marks the cells where the cumulative sum rises: (cells, ...) to (1, cells, ...).

    The sum of deviations from a group's mean ends at 0, where it began, so it forms a loop. A cell
    is rising if it lies on the way from the least sum to the greatest. A group's negative has the
    opposite marks, so half of all cells are marked.
    """
    lowest, highest = _extremes_reached(groups)
    marks = np.zeros_like(lowest)
    marks[1:] = lowest[:-1] ^ highest[:-1]
    return np.asarray(marks ^ (highest & ~lowest).any(axis=0))[None]


def slopes(groups: Array) -> Bools:
    """Marks the cells on a rising or a falling slope: (cells, ...) to (up or down, cells, ...).

    A cell is on a slope if it lies from the least to the greatest cumulative sum of deviations
    from its group's mean, both included. The slope is upward if the least comes first.
    """
    reached = _extremes_reached(groups)
    between = reached & ~reached[::-1]
    between[:, 1:] |= between[:, :-1].copy()
    return between


def _extremes_reached(groups: Array) -> Bools:
    """(least or greatest, cells, ...): whether the cumulative sum has been there by each cell."""
    size = len(groups)
    sums = np.ascontiguousarray(groups) * size - groups.sum(axis=0, dtype=np.int32)
    for k in range(1, size):  # numpy accumulates slowly along a short axis
        sums[k] += sums[k - 1]
    reached: Bools = np.stack([sums == sums.min(axis=0), sums == sums.max(axis=0)])
    for k in range(1, size):
        reached[:, k] |= reached[:, k - 1]
    return reached
