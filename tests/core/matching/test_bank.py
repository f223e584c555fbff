"""Searches with matchers that define only `compare`."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from irisfuse import IrisCode, Matcher, Pipeline, PluginError, Recipe, Template
from irisfuse.core.matching import plain_index
from irisfuse.core.matching.bank import Bank
from irisfuse.core.matching.best_scores import BestScores
from irisfuse.core.matching.scorer import Scorer
from irisfuse.core.recipe import Choice
from irisfuse.core.template import Part, VectorPart

QUICK = settings(max_examples=40, deadline=None, derandomize=True)
COSINE = {"code": Scorer(Choice(name="cosine").build(Matcher), "significance")}


def scorers(compare, takes="vectors", prepare=lambda vectors: vectors):
    members = {"name": "mine", "takes": takes, "__module__": __name__}
    members |= {"compare": lambda _, *codes: compare(*codes), "prepare": lambda _, v: prepare(v)}
    return {"code": Scorer(type(Matcher)("Mine", (Matcher,), members)(), "significance")}


def templates(vectors):
    return [Template({"code": VectorPart(np.float32(rotations))}) for rotations in vectors]


def closeness(probes, references):
    return -np.linalg.norm(probes[:, None] - references, axis=2)


@QUICK
@given(seed=st.integers(0, 99), reach=st.integers(0, 4), batch=st.sampled_from([1, 200, 2**25]))
def test_each_pair_of_vectors_gets_its_best_rotation_in_batches_of_any_size(seed, reach, batch):
    rng = np.random.default_rng(seed)
    probes, references = rng.normal(size=(40, 2 * reach + 1, 5)), rng.normal(size=(13, 1, 5))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(plain_index, "_BATCH_VALUES", batch)
        bank = Bank.of(templates(references), COSINE)
        found = bank.compare(templates(probes), stop=11)["code"]
        shift, distance = found.shift, found.distance
    own, theirs = (v / np.linalg.norm(v, axis=2, keepdims=True) for v in (probes, references[:11]))
    cosines = own @ theirs[:, 0].T
    np.testing.assert_allclose(found.score, cosines.max(axis=1), atol=1e-6)
    np.testing.assert_allclose(distance, (1 - cosines.max(axis=1)) / 2, atol=1e-6)
    np.testing.assert_array_equal(shift, cosines.argmax(axis=1) - reach)


@QUICK
@given(seed=st.integers(0, 99), size=st.integers(1, 200), masked=st.booleans())
def test_a_plain_matcher_of_bits_finds_what_the_kernel_finds(seed, size, masked):
    def agreement(probes, references):
        both = probes.mask[:, None] & references.mask if masked else np.ones((1, 1, size), bool)
        surplus = np.where(probes.bits[:, None] == references.bits, 1, -1) * both
        return 0.5 + 0.5 * surplus.sum(axis=2) / np.maximum(both.sum(axis=2), 1)

    planes = np.random.default_rng(seed).random((6, 1 + masked, 5, size)) < 0.6
    probes = [Template({"code": Part.pack(IrisCode(*code))}) for code in planes]
    kernel = {"code": Pipeline.of(Recipe(scale="agreement")).scorers["masek"]}
    ours, theirs = (
        Bank.of(probes, each).compare(probes)["code"]
        for each in (scorers(agreement, "bits"), kernel)
    )
    for measure in ("score", "shift", "distance", "coverage"):
        np.testing.assert_allclose(getattr(ours, measure), getattr(theirs, measure), atol=1e-6)


@pytest.mark.parametrize(
    ("faulty", "cause"),
    [
        (scorers(lambda p, r: closeness(r, p)), r"shape \(3, 1\) for 1 probes and 3 references"),
        (scorers(lambda p, r: closeness(p, r)[0]), r"shape \(3,\)"),
        (scorers(lambda p, r: 1 / closeness(p, r)), "NaN or infinite"),
        (scorers(lambda p, r: np.log(closeness(p, r) - 1)), "NaN or infinite"),
        (scorers(lambda p, r: np.float64(1e300) * closeness(p, r)), "NaN or infinite"),
        (scorers(lambda p, r: None), "not numbers"),
        (scorers(lambda p, r: r.fill(0)), "read-only"),
        (scorers(closeness, prepare=lambda v: v / 0), "NaN or infinity from prepare"),
        (scorers(closeness, prepare=lambda v: v[0]), r"prepared 3 vectors as shape \(3,\)"),
    ],
)
def test_a_wrong_answer_is_blamed_on_the_matcher(faulty, cause):
    stored = templates(np.eye(3)[:, None])
    with pytest.raises(PluginError, match=f"The matcher 'mine' .*{cause}"):
        Bank.of(stored, faulty).compare(stored[:1])


@QUICK
@given(seed=st.integers(0, 99), probes=st.integers(1, 3))
def test_a_subject_gets_their_best_pair_and_is_charged_for_every_pair(seed, probes):
    rng = np.random.default_rng(seed)
    codes = [Template({"code": Part.pack(IrisCode(*c))}) for c in rng.random((12, 2, 1, 999)) < 0.5]
    hamming = {"code": Pipeline.of(Recipe()).scorers["masek"]}
    found = Bank.of(codes[3:], hamming).compare(codes[:probes])["code"]
    owners, best = rng.integers(3, size=9), BestScores.none(parts=1, subjects=4)
    for some in (slice(4), slice(4, 9)):
        best.add(owners[some], BestScores.of([found])[some])
    for subject in range(4):
        scores, coverage = (
            values[:, owners == subject] for values in (found.score, found.coverage)
        )
        assert best.tries[subject] == scores.size
        if scores.size:
            assert best.scores[0, subject] == scores.max()
            assert best.coverage[0, subject] in coverage[scores == scores.max()]
        else:
            assert np.isnan(best.scores[0, subject])
