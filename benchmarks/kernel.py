"""The Hamming kernel beside faiss, SimSIMD and open-iris, and against the machine's limits.

open-iris pins old libraries: install it apart and set $OPEN_IRIS_PYTHON to that interpreter.
"""

import os
import subprocess
import time
from dataclasses import replace
from functools import partial
from importlib.util import find_spec

import numpy as np
from timing import race, report

from irisfuse import Pipeline, Recipe
from irisfuse.core.matching.bank import Bank
from irisfuse.core.template import Part, Template
from irisfuse.core.values import Array
from irisfuse.datasets.rendered import render_sample

RNG = np.random.default_rng(0)
UNMASKED = Recipe(
    encoders=[{"name": "masek", "bands": 25, "band_rows": 2, "step": 4}],
    masks=False, max_shift=8, shift_step=1,
)  # fmt: skip
HAMMING = {"code": Pipeline.of(Recipe()).scorers["masek"]}

OPEN_IRIS = """
import time, timeit, iris, numpy as np
rng = np.random.default_rng(0)
def template():
    planes = lambda share: [rng.random((16, 256, 2)) < share for _ in range(2)]
    codes, masks = planes(0.5), planes(0.8)
    return iris.IrisTemplate(iris_codes=codes, mask_codes=masks, iris_code_version="v0.1")
a, b, matcher = template(), template(), iris.HammingDistanceMatcher(rotation_shift=15)
print(min(timeit.repeat(lambda: matcher.run(a, b), timer=time.process_time, number=20)) / 20)
"""


def random_words(*shape: int) -> Array:
    """Random packed codes."""
    return RNG.integers(0, 2**64, shape, np.uint64)


def random_probe(bits: int, rotations: int, planes: int) -> Template:
    """The worst case: no rotation is like the next, and any mask is noise."""
    return Template({"code": Part(random_words(rotations, planes, bits // 64), bits, 1.0)})


def eye_probe(recipe: Recipe) -> Template:
    """Of a rendered eye."""
    pipeline = Pipeline.of(recipe)
    (part,) = pipeline.probe(
        pipeline.capture(render_sample(1).image).texture, "left"
    ).parts.values()
    return Template({"code": part})


def random_records(size: int, like: Template) -> Array:
    """References. What they hold makes no difference to the time."""
    records = np.ones(size, like.record_type)
    records["code"]["words"] = random_words(*records["code"]["words"].shape)
    return records


def search(bank: Bank, probe: Template, workers: int | None = 1) -> Array:
    """The scores. The probe is copied, so that its plan is made again and is timed too."""
    fresh = Template({"code": replace(probe.parts["code"])})
    return bank.compare([fresh], workers=workers)["code"].score[0]


def unmasked_search(size: int = 2**19) -> None:
    """One probe against a gallery far larger than the caches, on one core, scores included."""
    probes = {"an eye": eye_probe(UNMASKED), "random bits": random_probe(6400, 17, planes=1)}
    records = random_records(size, probes["an eye"])
    bank, rows = (
        Bank.from_records(records, HAMMING),
        records["code"]["words"][:, 0].copy().view(np.uint8),
    )
    queries = probes["an eye"].parts["code"].words[:, 0].view(np.uint8)
    rivals = {name: lambda p=probe: search(bank, p).argmax() for name, probe in probes.items()}
    rivals["a plain read of the memory"] = lambda: np.bitwise_or.reduce(rows.view("u8").ravel())
    if find_spec("faiss"):
        import faiss

        faiss.omp_set_num_threads(1)
        index = faiss.IndexBinaryFlat(6400)
        index.add(rows)
        rivals["faiss IndexBinaryFlat"] = lambda: index.search(queries, 10)
    if find_spec("simsimd"):
        import simsimd

        rivals["SimSIMD"] = lambda: simsimd.cdist(rows, queries, metric="hamming", dtype="bin8")
    rates = {name: size / seconds / 1e6 for name, seconds in race(rivals).items()}
    for probe, ours in {name: rates.pop(name) for name in probes}.items():
        job = f"1:N unmasked, 6,400 bits, 17 rotations of {probe}, million templates a second"
        for name, rate in rates.items():
            report(job, f"{ours:.1f}", f"{name} {rate:.1f}", ours / rate)
    for peer in ("faiss", "simsimd"):
        if not find_spec(peer):
            print(f"{peer} is not installed: skipped")


def popcount_rate(size: int = 2**17) -> None:
    """The sliced kernel beside the direct one, which runs at the CPU's rate of counting bits."""
    for label, recipe in {"unmasked": UNMASKED, "the default recipe": Recipe()}.items():
        probe = eye_probe(recipe)
        many, few = (Bank.from_records(random_records(n, probe), HAMMING) for n in (size, 128))
        times = race(
            {
                "sliced": partial(search, many, probe),
                "direct": partial(few.compare, [probe] * (size // 128), workers=1),
            }
        )
        ours, theirs = (
            size * probe.parts["code"].words.nbytes * 8 / t / 1e9 for t in times.values()
        )
        job = f"Billion bits compared a second, {label}"
        report(job, f"{ours:,.0f}", f"a popcount a word, from cache {theirs:,.0f}", ours / theirs)


def masked_comparison(size: int = 2**15, bits: int = 16384, rotations: int = 31) -> None:
    """At open-iris's code size and rotations: within a search, and as one call for one pair."""
    python = os.environ.get("OPEN_IRIS_PYTHON")
    if not python:
        print("$OPEN_IRIS_PYTHON is not set: skipped")
        return
    probe = random_probe(bits, rotations, planes=2)
    many, one = (Bank.from_records(random_records(n, probe), HAMMING) for n in (size, 1))
    times = race(
        {
            "within a search": partial(search, many, probe),
            "one pair a call": lambda: [one.compare([probe]) for _ in range(size // 32)],
        }
    )
    theirs = float(subprocess.check_output([python, "-c", OPEN_IRIS]))
    for (name, seconds), count in zip(times.items(), (size, size // 32), strict=True):
        job = f"Masked comparison, {bits:,} bits, {rotations} rotations, {name}, µs"
        ours = seconds / count
        report(job, f"{ours * 1e6:.2f}", f"open-iris {theirs * 1e6:,.0f}", theirs / ours)


def two_cores(size: int = 2**17) -> None:
    """A masked search with every core and with one, in wall time."""
    probe = eye_probe(Recipe())
    bank = Bank.from_records(random_records(size, probe), HAMMING)
    times = race({str(n): partial(search, bank, probe, n) for n in (None, 1)}, 5, time.perf_counter)
    every, one = (size / seconds / 1e6 for seconds in times.values())
    job = "1:N with the default model, all cores, million templates a second"
    report(job, f"{every:.2f}", f"one core {one:.2f}", every / one)


if __name__ == "__main__":
    unmasked_search()
    popcount_rate()
    masked_comparison()
    two_cores()
