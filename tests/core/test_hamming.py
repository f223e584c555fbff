import os
import subprocess
import sys

import numba
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from irisfuse.core import hamming, hamming_tile
from irisfuse.core.hamming import best_counts, tiled


def plain_counts(probes, references, weigh):
    probes, references = probes[:, None], references[None, :, None]
    unequal = probes[..., 0, :] ^ references[..., 0, :]
    if probes.shape[-2] == 2:
        both = probes[..., 1, :] & references[..., 1, :]
        differing, compared = (np.bitwise_count(x).sum(-1, int) for x in (unequal & both, both))
        surplus = compared - 2 * differing
        merit = surplus * (np.abs(surplus) if weigh else 1) / np.maximum(compared, 1)
    else:
        differing = np.bitwise_count(unequal).sum(-1, int)
        compared, merit = np.zeros_like(differing), -differing
    best = merit.argmax(-1)
    return [np.take_along_axis(x, best[..., None], -1)[..., 0] for x in (differing, compared)] + [
        best
    ]


def random_words(rng, *shape):
    return rng.integers(0, 2**64, shape, np.uint64)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 1000),
    count=st.integers(0, 27),
    rotations=st.integers(1, 40),
    planes=st.integers(1, 2),
    words=st.integers(1, 80),
    weigh=st.booleans(),
    sparse=st.booleans(),
)
def test_agrees_with_plain_numpy(seed, count, rotations, planes, words, weigh, sparse):
    rng = np.random.default_rng(seed)
    probes = random_words(rng, 3, rotations, planes, words)
    references = random_words(rng, count, planes, words)
    if sparse:  # many ties, and masks with nothing in common
        probes &= np.uint64(3)
        references &= np.uint64(3)
    counts = best_counts(probes, tiled(references), weigh)[..., :count]
    np.testing.assert_array_equal(counts, plain_counts(probes, references, weigh))


@pytest.mark.parametrize("features", ["+avx512vpopcntdq", "+avx2"])
def test_each_cpus_plan_is_right_on_this_one(features, monkeypatch):
    plan = hamming_tile.plan(features)
    monkeypatch.setattr(hamming_tile, "plan", lambda _: plan)
    monkeypatch.setattr(
        hamming_tile, "_compare_tile", numba.extending.intrinsic(hamming_tile._type_tile)
    )
    monkeypatch.setattr(hamming, "scan", numba.njit(hamming_tile.scan.py_func))
    test_agrees_with_plain_numpy()


@pytest.mark.parametrize("workers", [2, 3, 7])
def test_any_number_of_threads_gives_the_same_counts(workers):
    rng = np.random.default_rng(0)
    probes, tiles = random_words(rng, 8, 25, 2, 80), tiled(random_words(rng, 8003, 2, 80))
    np.testing.assert_array_equal(
        best_counts(probes, tiles, workers=workers), best_counts(probes, tiles)
    )


def test_codes_of_another_size_are_refused():
    rng = np.random.default_rng(0)
    with pytest.raises(ValueError, match="don't fit"):
        best_counts(random_words(rng, 1, 3, 2, 5), tiled(random_words(rng, 4, 2, 6)))


def test_is_right_on_a_cpu_without_vector_popcount(tmp_path):
    generic = {
        "NUMBA_CPU_NAME": "generic",
        "NUMBA_CPU_FEATURES": "",
        "NUMBA_CACHE_DIR": str(tmp_path),
    }
    test = f"{__file__}::{test_agrees_with_plain_numpy.__name__}"
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", test], env=os.environ | generic, capture_output=True
    )
    assert run.returncode == 0, run.stdout.decode()
