import numpy as np
import pytest

from irisfuse import ModelError
from irisfuse.core.runtime.networks import Network

WEIGHTS = np.arange(12, dtype=np.float32).reshape(6, 2)


def test_a_network_runs_from_bytes_or_from_a_state(linear_onnx):
    content, batch = linear_onnx(WEIGHTS, (1, 2, 3)), np.ones((1, 2, 3), np.float32)
    for weights in (content, np.frombuffer(content, np.uint8)):
        assert Network(weights).input_shape == (1, 2, 3)
        np.testing.assert_array_equal(Network(weights)(batch), [[30, 36]])


@pytest.mark.parametrize("key", [b"\x0a\x08location", b"\x0a\x88\x80\x00location"])
def test_a_network_may_not_read_a_file(linear_onnx, tmp_path, monkeypatch, key):
    monkeypatch.chdir(tmp_path)
    WEIGHTS.tofile("beside.bin")
    with pytest.raises(ModelError, match="external data"):
        Network(linear_onnx(WEIGHTS, (1, 2, 3), "beside.bin", key))
