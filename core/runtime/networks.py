"""Running ONNX networks. Every session is opened here, so that all get the same precautions."""

import os
import re

import numpy as np

from irisfuse.core.errors import ModelError
from irisfuse.core.values import Array

# A tensor that is stored in another file names it under the key "location". Protobuf writes a
# string after its length, which here is the byte 8, or ends in the byte 0 if it is padded.
_EXTERNAL_DATA = re.compile(rb"location(?<=[\x00\x08]location)")


class Network:
    """An ONNX network with one input. It runs on the calling thread, and threads may share it.

    Parameters
    ----------
    weights
        The content of an .onnx file, as bytes or as the uint8 array that a `State` holds.

    Raises
    ------
    ModelError
        If the network keeps tensors in other files. A model comes from whoever made it, and must
        not read the files of whoever runs it.

    Attributes
    ----------
    input_shape
        The size of each axis of the input, or None for an axis of any size.
    """

    def __init__(self, weights: bytes | Array) -> None:
        content = weights if isinstance(weights, bytes) else weights.tobytes()
        if _EXTERNAL_DATA.search(content):
            raise ModelError(
                "An ONNX network names the 'location' of external data, and irisfuse lets no "
                "network read other files. Export it as one file, with no tensor of that name."
            )
        # Or it keeps a device id, and reports to its maker over the network.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        # The check above knows no other format.
        options.add_session_config_entry("session.load_model_format", "ONNX")
        self._session = onnxruntime.InferenceSession(
            content, options, providers=["CPUExecutionProvider"]
        )
        first = self._session.get_inputs()[0]
        self._input = first.name
        self.input_shape = tuple(size if isinstance(size, int) else None for size in first.shape)

    def __call__(self, batch: Array) -> Array:
        """The network's first output for `batch`, which has the type and shape of its input."""
        return np.asarray(self._session.run(None, {self._input: batch})[0])
