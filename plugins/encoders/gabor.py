"""J. Daugman, How Iris Recognition Works, IEEE Transactions on Circuits and Systems for Video
Technology 14(1), 2004.
"""

from typing import Annotated

import numpy as np
from pydantic import Field

from irisfuse.core.errors import InputError
from irisfuse.core.extension.contracts import Encoder
from irisfuse.core.values import IrisCode, Texture


class GaborEncoder(Encoder):
    """Two phase bits a sample and wavelength, from 2-D Gabor wavelets on rings of the iris."""

    name = "gabor"
    version = 1
    wavelengths: tuple[Annotated[float, Field(gt=2)], ...] = Field(
        (14, 28), min_length=1, description="In texture columns"
    )
    angular_sigma: float = Field(0.3, gt=0, description="Of the envelope, in wavelengths")
    radial_sigma: float = Field(2, ge=0.25, description="Of the envelope, in texture rows")
    rings: int = Field(10, gt=0, le=512, description="How many, evenly spaced")
    reach: float = Field(0.8, gt=0, le=1, description="The share of the iris's width they cover")
    step: int = Field(2, gt=0, description="Texture columns between samples")

    @property
    def angular_step(self) -> int:
        return self.step

    def encode(self, texture: Texture) -> IrisCode:
        height, width = texture.pixels.shape
        if width % self.step:
            raise InputError(
                f"The encoder 'gabor' needs a step that divides the sheet's {width} columns, "
                f"not {self.step}."
            )
        # The wavelet is a Gaussian across the iris times a windowed wave along it.
        centres = (np.arange(self.rings) + 0.5) * (self.reach * height / self.rings) - 0.5
        across = np.exp(-0.5 * ((np.arange(height) - centres[:, None]) / self.radial_sigma) ** 2)
        across /= across.sum(axis=1, keepdims=True)
        waves = np.fft.fftfreq(width) * np.array(self.wavelengths)[:, None, None]
        spread = 2 * (np.pi * self.angular_sigma) ** 2
        # The second term takes out the response to brightness.
        along = np.exp(-spread * (waves - 1) ** 2) - np.exp(-spread * (waves**2 + 1))
        response = np.fft.ifft(np.fft.fft(across @ texture.pixels) * along)[..., :: self.step]
        bits = np.stack([response.real, response.imag], axis=1) > 0
        visible = across @ texture.mask[:, :: self.step] > 0.7
        return IrisCode(bits, np.broadcast_to(visible, bits.shape).copy())
