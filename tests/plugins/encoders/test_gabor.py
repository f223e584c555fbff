import numpy as np

from irisfuse.core.values import Texture
from irisfuse.plugins.encoders.gabor import GaborEncoder


def test_the_bits_are_the_quadrants_of_a_plain_two_dimensional_convolution():
    pixels = np.random.default_rng(0).normal(128, 20, (32, 128)).astype(np.float32)
    encoder = GaborEncoder(wavelengths=(16,), rings=4, reach=1, step=1)
    bits = encoder.encode(Texture(pixels, np.ones(pixels.shape, bool))).bits[0]
    offsets = np.arange(-64, 64)
    window = np.exp(-0.5 * (offsets / (0.3 * 16)) ** 2)
    wave = np.exp(-2j * np.pi * offsets / 16)
    along = window * (wave - np.average(wave, weights=window))
    for ring, column in np.ndindex(4, 128):
        wavelet = np.outer(np.exp(-0.5 * ((np.arange(32) - 8 * ring - 3.5) / 2) ** 2), along)
        response = (wavelet * pixels[:, (column + offsets) % 128]).sum()
        assert bits[:, ring, column].tolist() == [response.real > 0, response.imag > 0]
