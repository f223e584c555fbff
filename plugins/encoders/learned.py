"""A small network, trained on rendered eyes only by training/train_encoder.py."""

from dataclasses import astuple
from functools import cached_property
from importlib.resources import files

import cv2
import numpy as np

from irisfuse.core.extension.contracts import Encoder, State
from irisfuse.core.imaging.sheet import NEUTRAL
from irisfuse.core.runtime.networks import Network
from irisfuse.core.values import Array, IrisCode, Texture

ROWS, COLUMNS = 32, 256
"""The size of the network's input. Its output has half as many of each."""
_SHEET_COLUMNS = 512


class LearnedEncoder(Encoder):
    """Four bits a cell from a network, which also masks the cells that it doesn't trust."""

    name = "learned"
    version = 1

    @property
    def angular_step(self) -> int:
        return 2 * _SHEET_COLUMNS // COLUMNS

    def shipped_state(self) -> State:
        weights = files(__package__).joinpath("learned.onnx").read_bytes()
        return {"network": np.frombuffer(weights, np.uint8)}

    def encode(self, texture: Texture) -> IrisCode:
        shown = network_input(texture)
        output = self._network(shown)[0]
        responses, trust = output[:-1], output[-1]
        visible = cv2.resize(shown[0, 1], trust.shape[::-1], interpolation=cv2.INTER_AREA) > 0.7
        mask = visible & (trust > 0)
        # Half of each row's bits are set on any camera, or strangers would agree by their bias.
        ordered = np.sort(np.where(mask, responses, np.inf))
        medians = ordered[:, np.arange(len(mask)), mask.sum(axis=1) // 2, None]
        return IrisCode(responses >= medians, np.array([mask] * len(responses)))

    def encode_turned(self, texture: Texture, shifts: Array) -> IrisCode | None:
        """On a sheet of another width, a turn rolls the code by the nearest number of cells."""
        if (columns := texture.pixels.shape[1]) == _SHEET_COLUMNS:
            return None
        code, rolls = self.encode(texture), np.rint(shifts * (COLUMNS / 2 / columns)).astype(int)
        return IrisCode(*(np.array([np.roll(p, r, -1) for r in rolls]) for p in astuple(code)))

    @cached_property
    def _network(self) -> Network:
        return Network(self.state["network"])


def network_input(texture: Texture) -> Array:
    """(1, 2, ROWS, COLUMNS): the visible pixels less their mean, and the share that is visible."""
    pixels, mask = (
        cv2.resize(plane, (COLUMNS, ROWS), interpolation=cv2.INTER_AREA)
        for plane in (texture.pixels * texture.mask, texture.mask.astype(np.float32))
    )
    mean = pixels.sum() / max(mask.sum(), np.float32(1))
    return np.array([[(pixels - mean * mask) / NEUTRAL, mask]], np.float32)
