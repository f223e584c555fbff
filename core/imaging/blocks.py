"""Averages over blocks of a texture, for encoders."""

import cv2
import numpy as np

from irisfuse.core.values import Array, Floats


def block_mean(values: Array, height: int, width: int | None = None) -> Floats:
    """Average an array over rectangular blocks.

    Parameters
    ----------
    values
        A (rows, columns) array, such as a texture's pixels or its mask.
    height, width
        The size of a block in pixels. By default it is square.

    Returns
    -------
    array
        (rows // height, columns // width) float32 means. Rows and columns that are left over at the
        end are ignored.
    """
    width = height if width is None else width
    rows, columns = values.shape[0] // height, values.shape[1] // width
    whole = values[: rows * height, : columns * width].astype(np.float32, copy=False)
    if width == 1:
        means: Floats = whole.reshape(rows, height, columns).mean(axis=1)
        return means
    return np.asarray(cv2.resize(whole, (columns, rows), interpolation=cv2.INTER_AREA), np.float32)
