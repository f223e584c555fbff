"""L. Masek, Recognition of Human Iris Patterns for Biometric Identification, 2003."""

import cv2
import numpy as np
from pydantic import Field

from irisfuse.core.blocks import block_mean
from irisfuse.core.contracts import Encoder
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
            raise ValueError(f"its bands or step don't fit a {texture.pixels.shape} texture")
        spectrum = np.fft.rfft(self._banded(texture.pixels))
        octaves = np.log(np.arange(1, spectrum.shape[1]) * (self.wavelength / columns))
        spectrum[:, 0] = 0
        spectrum[:, 1:] *= np.exp(-0.5 * (octaves / np.log(self.bandwidth)) ** 2)
        response = np.fft.ifft(spectrum, columns)[:, :: self.step]
        visible = self._banded(texture.mask[:, :: self.step]) > 0.7
        return IrisCode(np.stack([response.real, response.imag]) > 0, np.stack([visible] * 2))

    def _banded(self, values: Array) -> Array:
        values = values.astype(np.float32, copy=False)
        if self.smoothing:
            values = cv2.GaussianBlur(values, (1, 0), 0, sigmaY=self.smoothing)
        return block_mean(values[: self.bands * self.band_rows], self.band_rows, 1)
