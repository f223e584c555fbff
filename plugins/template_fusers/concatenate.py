"""The template fuser that keeps all bits of all encoders."""

from collections.abc import Mapping, Sequence

import numpy as np

from irisfuse.core.extension.contracts import TemplateFuser
from irisfuse.core.values import IrisCode


class ConcatenateFuser(TemplateFuser):
    """The codes end to end, so that one rotation serves them all."""

    name = "concatenate"
    version = 1

    def fuse(self, codes: Mapping[str, IrisCode]) -> IrisCode:
        return joined(list(codes.values()))


def joined(codes: Sequence[IrisCode]) -> IrisCode:
    """(rotations, bits) codes end to end. Beside a masked code, an unmasked one counts in full."""
    bits = np.concatenate([code.bits for code in codes], axis=1)
    if all(code.mask is None for code in codes):
        return IrisCode(bits)
    masks = [np.ones_like(code.bits) if code.mask is None else code.mask for code in codes]
    return IrisCode(bits, np.concatenate(masks, axis=1))
