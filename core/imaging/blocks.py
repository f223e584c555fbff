"""Averages over blocks of a texture, for encoders."""

import cv2
import numpy as np

from irisfuse.core.values import Array, Floats


def block_mean(values: Array, height: int, width: int | None = None) -> Floats:
    """The float32 mean of each `height` x `width` block (square by default) that fits whole."""
    width = height if width is None else width
    rows, columns = values.shape[0] // height, values.shape[1] // width
    whole = values[: rows * height, : columns * width].astype(np.float32, copy=False)
    if width == 1:
        means: Floats = whole.reshape(rows, height, columns).mean(axis=1)
        return means
    return np.asarray(cv2.resize(whole, (columns, rows), interpolation=cv2.INTER_AREA), np.float32)
