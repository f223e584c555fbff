import numpy as np

from irisfuse.core.values import IrisCode
from irisfuse.plugins.template_fusers.concatenate import ConcatenateFuser

A, B = np.array([[1, 0], [0, 1]], bool), np.array([[1, 1, 0], [0, 0, 1]], bool)


def test_each_rotation_is_joined_in_the_encoders_order():
    fused = ConcatenateFuser().fuse({"z": IrisCode(A), "a": IrisCode(B)})
    assert fused.bits.tolist() == [[1, 0, 1, 1, 0], [0, 1, 0, 0, 1]]
    assert fused.mask is None


def test_an_unmasked_code_counts_in_full_beside_a_masked_one():
    fused = ConcatenateFuser().fuse({"a": IrisCode(A), "b": IrisCode(B, ~B)})
    assert fused.mask.tolist() == [[1, 1, 0, 0, 1], [1, 1, 1, 1, 0]]
