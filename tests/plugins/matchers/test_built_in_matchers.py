import numpy as np
import pytest

from irisfuse import IrisCode, Matcher
from irisfuse.core.recipe import Choice

COSINE, HAMMING = (Choice(name=name).build(Matcher) for name in ("cosine", "hamming"))


@pytest.mark.parametrize("length", [1e-30, 1e-3, 1, 1e17])
def test_cosine_is_the_cosine_at_any_length(length):
    probes, references = np.split(np.random.default_rng(0).normal(size=(9, 700)), [4])
    lengths = np.outer(*(np.linalg.norm(v, axis=1) for v in (probes, references)))
    prepared = (COSINE.prepare(np.float32(v * length)) for v in (probes, references))
    np.testing.assert_allclose(
        COSINE.compare(*prepared), probes @ references.T / lengths, atol=1e-6
    )


@pytest.mark.parametrize("masked", [True, False])
def test_hamming_is_the_agreement_beyond_chance_in_standard_deviations(masked):
    bits, mask = np.random.default_rng(0).random((2, 7, 150)) < [[[0.5]], [[0.8 if masked else 1]]]
    signs = (2.0 * bits - 1) * mask
    expected = signs[:3] @ signs[3:].T / np.sqrt(np.abs(signs[:3]) @ np.abs(signs[3:]).T)
    codes = (IrisCode(bits[at], mask[at] if masked else None) for at in (slice(3), slice(3, 7)))
    np.testing.assert_allclose(HAMMING.compare(*codes), expected, atol=1e-5)
