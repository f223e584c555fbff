"""L. Ma, T. Tan, Y. Wang and D. Zhang, Efficient Iris Recognition by Characterizing Key Local
Variations, IEEE Transactions on Image Processing 13(6), 2004.
"""

from typing import Annotated

import numpy as np
from pydantic import Field

from irisfuse.core.errors import InputError
from irisfuse.core.extension.contracts import Encoder
from irisfuse.core.imaging.blocks import block_mean
from irisfuse.core.values import Bools, Floats, IrisCode, Texture

# Mallat and Zhong's quadratic spline. Nothing is reconstructed, so the second pair is a filler.
_SPLINE = [[1 / 8, 3 / 8, 3 / 8, 1 / 8], [0, -2, 2, 0]] * 2
_ROUNDING_NOISE = 1e-3


class MaEncoder(Encoder):
    """One bit a sample, which flips at each marked extremum of a dyadic wavelet transform."""

    name = "ma"
    version = 1
    levels: tuple[Annotated[int, Field(ge=1, le=12)], ...] = Field(
        (3, 4), min_length=1, description="Of the transform; level n has a scale of 2^n columns"
    )
    threshold: float = Field(
        0.3, ge=0, description="The least height of an extremum, over its signal's mean magnitude"
    )
    bands: int = Field(10, gt=0, description="How many, from the pupil outwards")
    band_rows: int = Field(5, gt=0, description="Texture rows averaged into a band")

    @property
    def angular_step(self) -> int:
        return 1

    def encode(self, texture: Texture) -> IrisCode:
        rows, (height, width) = self.bands * self.band_rows, texture.pixels.shape
        if rows > height or width % 2 ** max(self.levels):
            raise InputError(
                f"The encoder 'ma' needs a sheet of {rows} rows or more and a multiple of "
                f"{2 ** max(self.levels)} columns, not {height} x {width}."
            )
        details = dyadic_details(block_mean(texture.pixels[:rows], self.band_rows, 1), self.levels)
        visible = block_mean(texture.mask[:rows], self.band_rows, 1) > 0.7
        typical = (np.abs(details) * visible).sum(axis=-1) / np.maximum(visible.sum(axis=-1), 1)
        bits = after_maximum(details, self.threshold * typical[..., None] + _ROUNDING_NOISE)
        return IrisCode(bits, np.stack([visible] * len(self.levels)))


def dyadic_details(signals: Floats, levels: tuple[int, ...]) -> Floats:
    """(levels, signals, samples): the undecimated transform of circular signals, centred."""
    import pywt

    wavelet = pywt.Wavelet("spline", filter_bank=_SPLINE)  # type: ignore[attr-defined]
    details = pywt.swt(signals.astype(float), wavelet, max(levels), trim_approx=True)
    return np.stack([np.roll(details[-level], 2 ** (level - 1) - 1, axis=-1) for level in levels])


def after_maximum(signals: Floats, threshold: Floats) -> Bools:
    """Whether the last extremum beyond the threshold, going round the circle, was a maximum."""
    rise = signals - np.roll(signals, 1, axis=-1)
    next_rise = np.roll(rise, -1, axis=-1)
    maxima = (rise > 0) & (next_rise <= 0) & (signals > threshold)
    minima = (rise < 0) & (next_rise >= 0) & (signals < -threshold)
    # An extremum is marked with its place and, in the lowest bit, its kind.
    places = np.arange(2, 2 * signals.shape[-1] + 2, 2, dtype=np.int32)
    last = np.maximum.accumulate((maxima | minima) * places + maxima, axis=-1)
    return np.asarray(np.where(last > 0, last, last[..., -1:]) & 1, bool)
