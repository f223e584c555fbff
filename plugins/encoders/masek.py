"""L. Masek, Recognition of Human Iris Patterns for Biometric Identification, 2003."""

from functools import cache

import numpy as np
from pydantic import Field

from irisfuse.core.errors import InputError
from irisfuse.core.extension.contracts import Encoder
from irisfuse.core.imaging.blocks import block_mean
from irisfuse.core.values import Array, IrisCode, Texture


class MasekEncoder(Encoder):
    """Two phase bits a sample, from a 1-D log-Gabor filter along bands of the iris."""

    name = "masek"
    version = 1
    wavelength: float = Field(18, gt=2, description="Of the filter's centre, in texture columns")
    bandwidth: float = Field(0.5, gt=0, lt=1, description="Sigma over centre frequency")
    bands: int = Field(10, gt=0, description="How many, from the pupil outwards")
    band_rows: int = Field(5, gt=0, description="Texture rows averaged into a band")
    smoothing: float = Field(0, ge=0, le=16, description="Gaussian sigma across rows, in rows")
    step: int = Field(1, gt=0, description="Texture columns between samples")

    @property
    def angular_step(self) -> int:
        return self.step

    def encode(self, texture: Texture) -> IrisCode:
        rows, columns = self.bands * self.band_rows, texture.pixels.shape[1]
        if rows > len(texture.pixels) or columns % self.step:
            raise InputError(
                f"The encoder 'masek' needs a sheet of {rows} rows or more and a multiple of "
                f"{self.step} columns, not {len(texture.pixels)} x {columns}."
            )
        banding = _banding(len(texture.pixels), self.bands, self.band_rows, self.smoothing)
        gains = _log_gabor(columns, self.wavelength, self.bandwidth)
        response = np.fft.ifft(np.fft.rfft(banding @ texture.pixels) * gains, columns)
        response = response[:, :: self.step]
        visible = banding @ texture.mask[:, :: self.step].astype(np.float32) > 0.7
        return IrisCode(np.array([response.real > 0, response.imag > 0]), np.array([visible] * 2))


@cache
def _banding(rows: int, bands: int, band_rows: int, smoothing: float) -> Array:
    """(bands, rows): the weight of each texture row in each band."""
    spread = np.eye(rows)
    if smoothing:
        spread = np.exp(-0.5 * (np.subtract.outer(range(rows), range(rows)) / smoothing) ** 2)
        spread[spread < 1e-4] = 0
    return block_mean(spread / spread.sum(axis=1, keepdims=True), band_rows, 1)[:bands]


@cache
def _log_gabor(columns: int, wavelength: float, bandwidth: float) -> Array:
    """The filter's gain at each frequency of a real FFT."""
    ratios = np.arange(1, columns // 2 + 1) * (wavelength / columns)
    return np.append(0, np.exp(-0.5 * (np.log(ratios) / np.log(bandwidth)) ** 2)).astype(np.float32)
