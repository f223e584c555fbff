"""How much a code repeats itself."""

import math

import cv2
import numpy as np

from irisfuse.core.imaging.blocks import block_mean
from irisfuse.core.values import Code, IrisCode, Texture

# The less detail an image has, the more its code is made by what all eyes share, such as the lids'
# shadows. This power keeps the impostor scores of blurred images down with those of sharp ones.
_CAUTION = 1.15
_BITS_A_SLOPE = 4.8  # at which blurred strangers score as sharp ones do under `learned`


def redundancy(code: IrisCode) -> float:
    """How many of the code's bits carry one independent bit between them; at least 1.

    Two unrelated codes of n bits, taken as +1 and -1, have a sum of products whose variance is n
    times the inner product of their autocorrelations. By the Cauchy-Schwarz inequality that is at
    most n * sqrt(a * b), where a and b are the codes' sums of squared autocorrelations. This is
    that sum. A blurred, flat or periodic code has a large one, and so earns little by agreeing.
    """
    signs = code.bits.astype(np.float32) * 2 - 1
    if code.mask is not None:
        signs *= code.mask
    count = int(np.count_nonzero(signs))
    spectrum = cv2.dft(signs.reshape(-1, signs.shape[-1]), flags=cv2.DFT_COMPLEX_OUTPUT)
    power = np.square(np.abs(spectrum.view(np.complex64))).ravel()
    # The estimate's own noise doubles the sum, for a random code.
    return math.pow(max(float(power @ power) / len(power) / max(count, 1) ** 2 / 2, 1.0), _CAUTION)


def of_code_alone(code: Code, texture: Texture) -> float:
    """The redundancy of a code of bits, or that of its texture if the code is a vector."""
    return redundancy(code if isinstance(code, IrisCode) else slope_bits(texture))


def within_texture(code: Code, texture: Texture) -> float:
    """The same, but a code is credited with no more independent bits than its texture can give.

    A network's bits look as varied for a blurred iris as for a sharp one, and so would hide blur.
    """
    plain = slope_bits(texture)
    if not isinstance(code, IrisCode):
        return redundancy(plain)
    # The caution is taken once more, since the codes of a blurred iris also err together.
    most_bits = _BITS_A_SLOPE * plain.bits.size / redundancy(plain) ** _CAUTION
    return max(redundancy(code), code.bits.size / most_bits)


def slope_bits(texture: Texture) -> IrisCode:
    """A simple code of the texture, whose redundancy stands in for that of a vector."""
    cells, visible = block_mean(texture.pixels, 4), block_mean(texture.mask, 4) > 0.7
    return IrisCode(np.roll(cells, 1, axis=1) > np.roll(cells, -1, axis=1), visible)
