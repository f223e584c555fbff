import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from irisfuse.core.errors import InputError, ModelError
from irisfuse.core.matching.bank import Bank
from irisfuse.core.pipeline import Pipeline
from irisfuse.core.recipe import Recipe
from irisfuse.core.template import Part, Template
from irisfuse.core.values import IrisCode, Texture
from irisfuse.plugins.template_fusers import selective_bits
from irisfuse.plugins.template_fusers.selective_bits import SelectiveBitsFuser, agreement

STABLE, NOISY, CONSTANT = range(3)


def probes(eyes, masked=False):
    """Turned codes of three rows: one that is the eye's own, one of noise and a constant one."""
    rng = np.random.default_rng(0)
    patterns, parts = rng.random((max(eyes) + 1, 3, 50)) > 0.5, []
    for eye in eyes:
        planes = np.stack([patterns[eye], rng.random((3, 50)) > 0.2])
        planes[0, NOISY], planes[0, CONSTANT] = rng.random(50) > 0.5, True
        turn = rng.integers(-1, 2)
        turned = np.stack([np.roll(planes, turn + s, axis=-1).reshape(2, -1) for s in range(-2, 3)])
        parts.append(Part.pack(IrisCode(turned[:, 0], turned[:, 1] if masked else None)))
    return parts


def fit(eyes, **parameters):
    templates = [Template({"a": part}) for part in probes(eyes)]
    return SelectiveBitsFuser(**parameters).fit(templates, np.array(eyes))


def pair_by_pair(parts, eyes):
    codes = [part.unpack() for part in parts]
    signs = [(2 * c.bits - 1) * (1 if c.mask is None else c.mask) for c in codes]
    found = [[], []]
    for probe, reference in zip(*np.tril_indices(len(parts), -1), strict=True):
        products = signs[probe] * signs[reference][2]
        surplus = products.sum(axis=1)
        best = (surplus * np.abs(surplus) / np.abs(products).sum(axis=1)).argmax()
        found[int(eyes[probe] != eyes[reference])].append(0.5 + 0.5 * products[best])
    return [np.mean(kind, axis=0) for kind in found]


@pytest.mark.parametrize("masked", [False, True])
def test_agreement_is_what_counting_pair_by_pair_gives(masked):
    eyes = np.sort(np.arange(70) % 24)
    parts = probes(eyes, masked)
    assert np.allclose(agreement(parts, eyes), pair_by_pair(parts, eyes))


def test_pairing_with_neighbours_only_keeps_every_genuine_pair(monkeypatch):
    eyes = np.arange(200) // 4
    whole = agreement(probes(eyes), eyes)
    monkeypatch.setattr(selective_bits, "_NEIGHBOURS", 10)
    windowed = agreement(probes(eyes), eyes)
    assert np.array_equal(windowed[0], whole[0])
    assert 0 < np.abs(windowed[1] - whole[1]).mean() < 0.02


def test_stable_bits_rank_first_in_whatever_order_the_eyes_come():
    assert set(fit(list(range(12)) * 4)["ranking/a"][:50] // 50) == {STABLE}


@pytest.mark.parametrize(("reading", "of_constant"), [("printed", 1.0), ("mean", 0.5)])
def test_both_readings_of_reliability(reading, of_constant):
    state = fit(list(range(12)) * 4, reliability=reading)
    assert np.allclose(state["reliability/a"].reshape(3, 50)[CONSTANT], of_constant)
    assert (np.diff(state["reliability/a"][state["ranking/a"]]) <= 0).all()


@pytest.mark.parametrize(
    ("budget", "sizes", "shares"),
    [
        ("zero-cost", [10240, 2400], [8296, 1944]),
        ("half", [10240, 2400], [5120, 1216]),
        ("half", [20, 65], [20, 64]),
        (1000, [10240, 2400, 10240], [448, 104, 448]),
    ],
)
def test_budgets(budget, sizes, shares):
    assert SelectiveBitsFuser(budget=budget).shares(sizes) == shares


@settings(max_examples=50, derandomize=True)
@given(st.lists(st.integers(1, 5000), min_size=1, max_size=5), st.floats(0, 1))
def test_a_number_of_bits_is_met_exactly(sizes, share):
    budget = max(round(share * sum(sizes)), 1)
    shares = SelectiveBitsFuser(budget=budget).shares(sizes)
    assert sum(shares) == budget
    assert all(0 <= kept <= size for kept, size in zip(shares, sizes, strict=True))


def test_fusion_takes_the_best_bits_with_their_masks():
    state = {"ranking/a": np.array([2, 0, 1, 3]), "ranking/b": np.array([1, 0])}
    a = IrisCode(np.array([[0, 0, 1, 0]], bool), np.array([[0, 1, 1, 1]], bool))
    codes = {"a": a, "b": IrisCode(np.array([[0, 1]], bool))}
    fused = SelectiveBitsFuser(budget=3).with_state(state).fuse(codes)
    assert (fused.bits.tolist(), fused.mask.tolist()) == ([[1, 0, 1]], [[1, 0, 1]])


def test_a_fused_probe_finds_its_turned_reference():
    recipe = Recipe(
        encoders=["ma", "ko"], template_fuser="selective-bits", max_shift=8, shift_step=2
    )
    pixels = np.random.default_rng(0).normal(128, 20, (3, 64, 512)).astype(np.float32)
    textures = [Texture(one, np.ones((64, 512), bool)) for one in pixels]
    pipeline = Pipeline.of(recipe).fitted(textures * 2, np.arange(6) % 3, ["left"] * 6)
    bank = Bank.of([pipeline.reference(texture, "left") for texture in textures], pipeline.scorers)
    outcome = bank.compare([pipeline.probe(textures[0].turned(6), "left")])["selective-bits"]
    assert (outcome.bit_count, outcome.distance[0, 0], outcome.shift[0, 0]) == (6336, 0, -3)
    assert outcome.distance[0, 1:].min() > 0.35


@pytest.mark.parametrize("eyes", [[0, 0, 0], [0, 1, 2]])
def test_training_needs_both_kinds_of_pair(eyes):
    with pytest.raises(InputError, match="two or more eyes"):
        fit(eyes)


@pytest.mark.parametrize("budget", [0, -5, "halve", True, 0.5])
def test_a_bad_budget_names_the_choices(budget):
    with pytest.raises(InputError, match="'zero-cost', 'half' or a number"):
        SelectiveBitsFuser.parse({"budget": budget}, "recipe")


def test_a_budget_beyond_the_codes_is_refused():
    with pytest.raises(InputError, match="only 150"):
        fit([0, 0, 1], budget=151)


def test_an_unfitted_fuser_says_how_to_fit_it():
    with pytest.raises(ModelError, match="irisfuse train"):
        SelectiveBitsFuser().fuse({"a": IrisCode(np.ones((1, 8), bool))})
