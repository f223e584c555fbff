"""Your embedding network as an encoder: encoders = [{ name = "onnx", path = "network.onnx" }]."""

from functools import cached_property

import cv2
import numpy as np

from irisfuse import Encoder, Network, State, Texture


class OnnxEncoder(Encoder):
    """The vector of an ONNX network that takes (1, channels, height, width) values from 0 to 1."""

    name = "onnx"
    path: str

    def shipped_state(self) -> State:  # a model keeps this copy, so a gallery needs no file
        return {"weights": np.fromfile(self.path, np.uint8)}

    @cached_property
    def network(self) -> Network:
        return Network(self.state["weights"])

    def encode(self, texture: Texture) -> np.ndarray:
        _, channels, height, width = self.network.input_shape
        size = (width or texture.pixels.shape[1], height or texture.pixels.shape[0])
        image = cv2.resize(texture.pixels / 255, size, interpolation=cv2.INTER_AREA)
        return self.network(np.tile(image, (1, channels or 1, 1, 1)))[0]
