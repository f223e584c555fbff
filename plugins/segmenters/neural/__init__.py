"""Two small networks, trained on rendered eyes only by the script in training/."""

from functools import cached_property
from importlib.resources import files
from typing import Any

import cv2
import numpy as np

from irisfuse.core.contracts import Segmenter, State
from irisfuse.core.errors import NoIrisError
from irisfuse.core.values import Array, Grey, Segmentation
from irisfuse.plugins.segmenters.neural.boundary import outline
from irisfuse.plugins.segmenters.neural.window import Window

_FRAME = 96
_CROP = 128
_CROP_RADIUS = 48
_PUPIL_STIFFNESS = (0.01, 0.1)
_LIMBUS_STIFFNESS = (0.3, 100.0)


class NeuralSegmenter(Segmenter):
    """Locates the iris in the frame, then outlines it and its occlusions in a close-up."""

    name = "neural"
    version = 1

    def shipped_state(self) -> State:
        folder = files(__name__)
        return {
            network: np.frombuffer(folder.joinpath(f"{network}.onnx").read_bytes(), np.uint8)
            for network in ("locator", "outliner")
        }

    def segment(self, image: Grey) -> Segmentation:
        x, y, radius = self._locate(image)
        for _ in range(3):
            window = Window(x, y, radius / _CROP_RADIUS, _CROP)
            logits = self._run("outliner", window.view(image))
            limbus = outline(logits[1], window, _LIMBUS_STIFFNESS, "iris")
            miss = np.hypot(*np.subtract(limbus.centre, (x, y))) + abs(limbus.radius - radius)
            if miss < 0.2 * radius:
                break
            (x, y), radius = limbus.centre, max(limbus.radius, 1)
        pupil = outline(logits[0], window, _PUPIL_STIFFNESS, "pupil")
        clear = logits[2:].reshape(2, 2, _CROP // 2, -1).transpose(2, 0, 3, 1).reshape(_CROP, -1)
        return Segmentation(pupil, limbus, window.positive(clear, image.shape))

    def _locate(self, image: Grey) -> tuple[float, float, float]:
        """The iris's x, y and radius, roughly. Small ones need the closer second look."""
        height, width = image.shape
        for size in (_FRAME, 2 * _FRAME):
            window = Window((width - 1) / 2, (height - 1) / 2, max(width, height) / size, size)
            logit, dx, dy, log_radius = self._run("locator", window.view(image))
            if logit.max() > 0:
                break
        else:
            raise NoIrisError("no iris was found. Retake it with the eye open and in view.")
        _, blobs = cv2.connectedComponents((logit > 0).view(np.uint8))
        rows, columns = np.nonzero(blobs == blobs.flat[logit.argmax()])
        votes = [columns + dx[rows, columns], rows + dy[rows, columns], log_radius[rows, columns]]
        weights = logit[rows, columns]
        x, y, size = (votes @ weights / weights.sum()).tolist()
        return (*window.to_image(4 * x + 1.5, 4 * y + 1.5), 16 * np.exp(size) * window.scale)

    def _run(self, network: str, view: Array) -> Array:
        output: Array = self._sessions[network].run(None, {"image": view})[0][0]
        return output

    @cached_property
    def _sessions(self) -> dict[str, Any]:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        return {
            network: onnxruntime.InferenceSession(
                weights.tobytes(), options, providers=["CPUExecutionProvider"]
            )
            for network, weights in self.state.items()
        }
