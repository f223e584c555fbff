"""The Hamming kernel beside faiss, SimSIMD and open-iris, and against the machine's limits.

open-iris pins old libraries: install it apart and set $OPEN_IRIS_PYTHON to that interpreter.
"""

import os
import subprocess
import time
from importlib.util import find_spec

import numpy as np
from timing import race, report

from irisfuse.core.comparison import Bank
from irisfuse.core.hamming import best_counts, tiled
from irisfuse.core.template import Part, Template
from irisfuse.core.values import Array

RNG = np.random.default_rng(0)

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


def bank_and_probe(size: int, bits: int, rotations: int, planes: int) -> tuple[Bank, Template]:
    """Random references, and a probe for them."""
    probe = Template({"code": Part(random_words(rotations, planes, bits // 64), bits, 1.0)})
    records = np.ones(size, probe.record_type)
    records["code"]["words"] = random_words(size, planes, bits // 64)
    return Bank.from_records(records), probe


def unmasked_search(size: int = 2**19, bits: int = 6400, rotations: int = 17) -> None:
    """One probe against a gallery far larger than the caches, on one core, scores included."""
    bank, probe = bank_and_probe(size, bits, rotations, planes=1)
    tiles, queries = bank.tiles["code"], probe.parts["code"].words[:, 0].view(np.uint8)
    rows = np.ascontiguousarray(tiles.transpose(0, 3, 2, 1)).reshape(size, -1).view(np.uint8)
    rivals = {
        "irisfuse": lambda: bank.compare([probe], workers=1)["code"].score.argmax(),
        "a plain read of the memory": lambda: np.bitwise_or.reduce(tiles.ravel()),
    }
    if find_spec("faiss"):
        import faiss

        faiss.omp_set_num_threads(1)
        index = faiss.IndexBinaryFlat(bits)
        index.add(rows)
        rivals["faiss IndexBinaryFlat"] = lambda: index.search(queries, 10)
    if find_spec("simsimd"):
        import simsimd

        rivals["SimSIMD"] = lambda: simsimd.cdist(rows, queries, metric="hamming", dtype="bin8")
    rates = {name: size / seconds / 1e6 for name, seconds in race(rivals).items()}
    ours = rates.pop("irisfuse")
    for name, rate in rates.items():
        job = f"1:N unmasked, {bits:,} bits, {rotations} rotations, million templates a second"
        report(job, f"{ours:.1f}", f"{name} {rate:.1f}", ours / rate)
    for peer in ("faiss", "simsimd"):
        if not find_spec(peer):
            print(f"{peer} is not installed: skipped")


def popcount_rate(bits: int = 6400, rotations: int = 17) -> None:
    """The kernel on references that fit the cache, against the same on ones that don't."""
    probes = random_words(256, rotations, 1, bits // 64)
    near, far = (tiled(random_words(size, 1, bits // 64)) for size in (512, 2**17))
    times = race(
        {"near": lambda: best_counts(probes, near), "far": lambda: best_counts(probes[:1], far)}
    )
    rate = {name: 2**17 * rotations * bits / 512 / seconds / 1e9 for name, seconds in times.items()}
    job = "The bare kernel, billion 512-bit popcounts a second"
    report(job, f"{rate['far']:.2f}", f"from cache {rate['near']:.2f}", rate["far"] / rate["near"])


def masked_comparison(size: int = 2**15, bits: int = 16384, rotations: int = 31) -> None:
    """At open-iris's code size and rotations: within a search, and as one call for one pair."""
    python = os.environ.get("OPEN_IRIS_PYTHON")
    if not python:
        print("$OPEN_IRIS_PYTHON is not set: skipped")
        return
    (many, probe), (one, _) = (bank_and_probe(n, bits, rotations, planes=2) for n in (size, 1))
    times = race(
        {
            "within a search": lambda: many.compare([probe], workers=1),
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
    bank, probe = bank_and_probe(size, 9728, 49, planes=2)
    times = race(
        {str(n): lambda n=n: bank.compare([probe], workers=n) for n in (None, 1)},
        clock=time.perf_counter,
    )
    every, one = (size / seconds / 1e6 for seconds in times.values())
    job = "1:N masked, 9,728 bits, 49 rotations, all cores, million templates a second"
    report(job, f"{every:.2f}", f"one core {one:.2f}", every / one)


if __name__ == "__main__":
    unmasked_search()
    popcount_rate()
    masked_comparison()
    two_cores()
