"""How much a code repeats itself."""

import cv2
import numpy as np

from irisfuse.core.values import IrisCode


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
    power = np.square(spectrum[..., 0], dtype=float) + np.square(spectrum[..., 1], dtype=float)
    # The estimate's own noise doubles the sum, for a random code.
    return max(float(np.square(power).mean()) / max(count, 1) ** 2 / 2, 1.0)
