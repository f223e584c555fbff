import hashlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from irisfuse.core.errors import InputError
from irisfuse.core.extension.contracts import Encoder
from irisfuse.core.pipeline import Pipeline
from irisfuse.core.recipe import Choice, Recipe
from irisfuse.core.values import Texture
from irisfuse.kit.catalogue import list_plugins

NAMES = ["masek", "ma", "ko", "gabor"]
# A gallery relies on these. Other bits need a new version, and a new row here.
GOLDEN = {
    ("masek", 1): "03b8f327d39485dd",
    ("ma", 1): "2649335ad049a726",
    ("ko", 1): "9240b3001fb29bcd",
    ("ko", 2): "b48eca5d2dae3971",
    ("gabor", 1): "7d027bc02a60b5f0",
}


def build(name, **parameters):
    return Choice(name=name, **parameters).build(Encoder)


def texture(seed=0, shape=(64, 512)):
    """Whole grey levels from a frozen stream, so that it is the same on every machine."""
    noise = np.random.RandomState(seed).randint(0, 16, shape)
    pixels = sum(np.roll(noise, (row, column), (0, 1)) for row in range(3) for column in range(5))
    mask = np.ones(shape, bool)
    mask[30:, 16:112] = False
    return Texture(pixels.astype(np.float32), mask)


def test_every_built_in_encoder_is_tested_here():
    listed = {
        (p.name, p.version) for p in list_plugins("encoder").plugins if p.package == "irisfuse"
    }
    # A network's bits may differ a little by processor, so test_learned.py has its own check.
    assert listed <= {*GOLDEN, ("learned", 1)}


@pytest.mark.parametrize(("name", "version"), GOLDEN)
def test_a_version_keeps_its_bits(name, version):
    encoder = Choice(name=name).build(Encoder, {("encoder", name): version})
    code = encoder.encode(texture())
    digest = hashlib.sha256(np.packbits([code.bits, code.mask])).hexdigest()[:16]
    assert digest == GOLDEN[name, version]


@pytest.mark.parametrize(
    ("name", "bits"), [("masek", 10240), ("ma", 10240), ("ko", 2400), ("gabor", 10240)]
)
def test_default_sizes(name, bits):
    code = build(name).encode(texture())
    assert code.bits.size == code.mask.size == bits


@pytest.mark.parametrize("name", NAMES)
@settings(max_examples=8, derandomize=True, deadline=None)
@given(seed=st.integers(0, 999), step=st.integers(1, 9))
def test_a_probe_holds_the_code_of_each_turned_texture(name, seed, step):
    pipeline = Pipeline.of(Recipe(encoders=[name], max_shift=2 * step, shift_step=step))
    probe = pipeline.probe(texture(seed), "left").parts[name].unpack()
    for bits, mask, shift in zip(probe.bits, probe.mask, pipeline.recipe.shifts, strict=True):
        code = build(name).encode(texture(seed).turned(shift))
        assert np.array_equal(bits, code.bits.ravel())
        assert np.array_equal(mask, code.mask.ravel())


@pytest.mark.parametrize("name", NAMES)
def test_brightness_and_contrast_change_nothing(name):
    plain = texture()
    bits = [build(name).encode(t).bits for t in (plain, Texture(3 * plain.pixels + 40, plain.mask))]
    assert np.mean(bits[0] != bits[1]) < 0.002


@pytest.mark.parametrize("name", NAMES)
def test_the_mask_covers_what_is_hidden(name):
    clear, other = texture(1), texture(2)
    covered = Texture(np.where(clear.mask, clear.pixels, other.pixels), clear.mask)
    first, second = build(name).encode(clear), build(name).encode(covered)
    differing = first.bits != second.bits
    assert differing[first.mask].mean() < 0.01
    assert differing[~first.mask].mean() > 0.3


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("visible", [True, False])
def test_a_flat_texture_is_masked_whole_or_not_at_all(name, visible):
    flat = Texture(np.full((64, 512), 128, np.float32), np.full((64, 512), visible))
    assert (build(name).encode(flat).mask == visible).all()


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("masek", {"bands": 13}),
        ("masek", {"step": 3}),
        ("ma", {"bands": 13}),
        ("ma", {"levels": [10]}),
        ("ko", {"cell_columns": 52}),
        ("ko", {"cell_rows": 13}),
        ("gabor", {"step": 3}),
    ],
)
def test_parameters_that_do_not_fit_the_sheet_are_explained(name, parameters):
    with pytest.raises(InputError, match=f"encoder '{name}'.*512"):
        build(name, **parameters).encode(texture())
