"""An encoder that irisfuse finds through the entry point in pyproject.toml."""

import numpy as np

from irisfuse import Encoder, IrisCode, Texture, block_mean


class OrdinalEncoder(Encoder):
    """One bit a cell: is it brighter than the cells a little way off on either side?"""

    name = "ordinal"

    def encode(self, texture: Texture) -> IrisCode:
        cells, visible = block_mean(texture.pixels, 4, 2), block_mean(texture.mask, 4, 2) > 0.7
        return IrisCode(2 * cells > np.roll(cells, 3, axis=1) + np.roll(cells, -3, axis=1), visible)
