"""A search with the matcher `cosine`, beside numpy's bare matrix product of the same vectors."""

from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits
from timing import race, report

from irisfuse import Matcher
from irisfuse.core.matching.bank import Bank
from irisfuse.core.matching.scaling import Scaling
from irisfuse.core.matching.scorer import Scorer
from irisfuse.core.recipe import Choice
from irisfuse.core.template import Template, VectorPart

RNG = np.random.default_rng(0)
SCALING = Scaling(redundancy=(1, 9), median=(0.1, 0.2), spread=(0.05, 0.1))  # as a model has
SCORERS = {"code": Scorer(Choice(name="cosine").build(Matcher), "significance", SCALING)}
VALUES = 2**26


def search(dimensions: int, rotations: int) -> None:
    """One probe against 256 MB of references, on one core. numpy does not pick a rotation."""
    probe = RNG.standard_normal((rotations, dimensions), np.float32)
    references = RNG.standard_normal((VALUES // dimensions, dimensions), np.float32)
    template = Template({"code": VectorPart(probe)})
    records = np.ones(len(references), template.record_type)
    records["code"]["values"] = references
    bank = Bank.from_records(records, SCORERS)
    times = race(
        {
            "ours": partial(bank.compare, [template]),
            "probe first": lambda: probe @ references.T,
            "references first": lambda: references @ probe.T,
        },
        rounds=9,
    )
    ours, *products = (bank.size / seconds / 1e6 for seconds in times.values())
    job = f"1:N with cosine, {dimensions:,} floats, {rotations} rotations, million a second"
    report(job, f"{ours:.1f}", f"numpy's product {max(products):.1f}", ours / max(products))


if __name__ == "__main__":
    with threadpool_limits(1):
        for dimensions in (128, 512, 2048):
            for rotations in (1, 49):
                search(dimensions, rotations)
