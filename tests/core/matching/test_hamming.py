import math
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from irisfuse.core.matching import hamming
from irisfuse.core.matching.hamming import MANY, best_counts, laid_out, sliced
from irisfuse.core.matching.hamming.direct import DirectCodes
from irisfuse.core.matching.hamming.sliced import SlicedCodes
from irisfuse.core.runtime import compiled
from irisfuse.core.template import Part, some_bits

LAYOUTS = [DirectCodes, SlicedCodes.of]
ONES = np.uint64(2**64 - 1)


@pytest.fixture(autouse=True, scope="module", params=["compiled", "uncompiled"])
def kernel(request):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(compiled, "_patience", -1 if request.param == "compiled" else math.inf)
        patch.setattr(sliced, "_SLICED_AT_ONCE", math.inf)
        yield request.param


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


def parts(probes):
    return [Part(words, 64 * words.shape[2], 1.0) for words in probes]


@pytest.mark.parametrize("layout", LAYOUTS)
@settings(max_examples=120, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 1000),
    count=st.integers(0, 40) | st.integers(250, 1100),
    rotations=st.integers(1, 40),
    planes=st.integers(1, 2),
    words=st.integers(1, 40),
    weigh=st.booleans(),
    kind=st.sampled_from(["random", "sparse", "full", "drifting"]),
)
def test_agrees_with_plain_numpy(layout, seed, count, rotations, planes, words, weigh, kind):
    rng = np.random.default_rng(seed)
    probes = random_words(rng, 2, rotations, planes, words)
    references = random_words(rng, count, planes, words)
    if kind == "sparse":  # many ties, and masks with nothing in common
        probes &= np.uint64(3)
        references &= np.uint64(3)
    if kind == "full":  # the longest carries
        probes |= ~np.uint64(1)
        references |= ~np.uint64(6)
    if kind == "drifting":  # each rotation is like the last, as with real codes
        changes = np.bitwise_and.reduce(random_words(rng, 4, *probes.shape))
        probes = probes[:, :1] ^ np.bitwise_xor.accumulate(changes, axis=1)
    counts = best_counts(parts(probes), layout(references), count, weigh)
    np.testing.assert_array_equal(counts, plain_counts(probes, references, weigh))


@pytest.mark.parametrize("planes", [1, 2])
@pytest.mark.parametrize("words", [1023, 1024, 1100])
def test_no_count_of_a_long_code_overflows(planes, words):
    references, probes = np.full((MANY, planes, words), ONES), np.full((2, 1, planes, words), ONES)
    references[::2, 0], probes[0, :, 0] = 0, 0
    counts = best_counts(parts(probes), laid_out(references), MANY)
    np.testing.assert_array_equal(counts, plain_counts(probes, references, True))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("probes", "workers"), [(1, 2), (3, 3), (70, 7)])
def test_any_number_of_threads_gives_the_same_counts(layout, probes, workers, monkeypatch):
    monkeypatch.setattr(hamming, "_WORDS_PER_THREAD", 1000)
    rng = np.random.default_rng(0)
    shown, codes = parts(random_words(rng, probes, 5, 2, 8)), layout(random_words(rng, 2003, 2, 8))
    np.testing.assert_array_equal(
        best_counts(shown, codes, 1900, workers=workers),
        best_counts(shown, codes, 2003)[..., :1900],
    )


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("planes", [1, 2])
def test_some_bits_of_a_copy_are_those_bits_of_the_codes(layout, planes):
    rng = np.random.default_rng(0)
    references, probes = random_words(rng, 600, planes, 9), random_words(rng, 2, 7, planes, 2)
    positions = rng.permutation(9 * 64)[:128]
    codes = pickle.loads(pickle.dumps(layout(references))).some_bits(positions)
    np.testing.assert_array_equal(
        best_counts(parts(probes), codes, 600),
        plain_counts(probes, some_bits(references, positions), True),
    )


@pytest.mark.parametrize("layout", LAYOUTS)
def test_codes_give_the_same_counts_once_compiling_has_become_worth_it(layout, monkeypatch):
    rng = np.random.default_rng(0)
    shown = parts(random_words(rng, 20, 49, 2, 152))
    monkeypatch.setattr(compiled, "_patience", math.inf)
    codes = layout(random_words(rng, 300, 2, 152))
    before = best_counts(shown, codes, 300)
    monkeypatch.setattr(compiled, "_patience", 0.02)
    np.testing.assert_array_equal(best_counts(shown, codes, 300), before)
    assert compiled.worth_compiling(0)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_codes_of_another_size_are_refused(layout):
    rng = np.random.default_rng(0)
    with pytest.raises(ValueError, match="doesn't fit"):
        best_counts(parts(random_words(rng, 1, 3, 2, 5)), layout(random_words(rng, 4, 2, 6)), 4)


def test_is_right_on_a_cpu_with_narrow_vectors_and_with_bounds_checked(tmp_path, kernel):
    if kernel == "uncompiled":
        pytest.skip("it is about compiled code")
    generic = {
        "NUMBA_CPU_NAME": "generic",
        "NUMBA_CPU_FEATURES": "",
        "NUMBA_BOUNDSCHECK": "1",
        "NUMBA_CACHE_DIR": str(tmp_path),
    }
    test = f"{__file__}::{test_agrees_with_plain_numpy.__name__}"
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-n0", "-k", "not uncompiled", test],
        env=os.environ | generic,
        capture_output=True,
    )
    assert run.returncode == 0, run.stdout.decode()
