import numpy as np
import pytest

from irisfuse import Pipeline, Recipe, Texture
from irisfuse.core.imaging.sheet import ring_mean
from irisfuse.core.matching.bank import Bank

RECIPES = {
    "default": Recipe(),
    "no masks": Recipe(encoders=["masek"], masks=False),
    "joined": Recipe(encoders=["masek", "gabor"], template_fuser="concatenate"),
}


def texture(inner, outer, edge=36):
    """A pattern whose rows come from one seed up to `edge`, and from another beyond it."""
    first, second = (np.random.default_rng(s).normal(size=(64, 512)) for s in (inner, outer))
    noise = np.concatenate([first[:edge], second[edge:]]).astype(np.float32)
    return Texture(128 + 50 * ring_mean(noise, (7, 3)), np.ones((64, 512), bool))


def scores(pipeline, references, probe):
    """The first part's scores at the first look and after the second."""
    bank = Bank.of([pipeline.reference(t, "left") for t in references], pipeline.scorers)
    banks = Bank.for_first_look(bank.records, pipeline.scorers), bank
    shown = [pipeline.probe(probe, "left")]
    return [own.compare(shown)[pipeline.parts[0]].score[0] for own in banks]


@pytest.mark.parametrize("name", RECIPES)
def test_agreement_in_the_outer_iris_alone_earns_little(name):
    strangers = [texture(inner, 0) for inner in range(1, 21)]
    first, second = scores(Pipeline.of(RECIPES[name]), strangers, texture(99, 0).turned(12))
    assert first.min() > 9 and second.max() < 5


@pytest.mark.parametrize("name", RECIPES)
def test_agreement_everywhere_keeps_its_score(name):
    references = [texture(1, 2), texture(1, 3, edge=48), texture(4, 5)]
    first, second = scores(Pipeline.of(RECIPES[name]), references, texture(1, 2).turned(-12))
    assert np.array_equal(first, second) and first[:2].min() > 15


def test_a_plain_hamming_distance_stays_plain():
    pipeline = Pipeline.of(Recipe(encoders=["masek"], scale="agreement"))
    assert np.array_equal(*scores(pipeline, [texture(1, 0)], texture(2, 0)))
