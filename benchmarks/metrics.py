"""Metrics of 10 million scores, beside bob.measure.

bob pins an old numpy, so it runs in an environment of its own: name that Python in $BOB_PYTHON.
"""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from timing import race, report

GENUINE, IMPOSTOR = 100_000, 9_900_000


def scores() -> tuple[np.ndarray, np.ndarray]:
    """The same in every numpy."""
    rng = np.random.RandomState(0)
    return rng.normal(4, 1, GENUINE), rng.normal(0, 1, IMPOSTOR)


def bob(file: str) -> None:
    """Prints the seconds for the EER and one operating point, those for the file, and the EER."""
    from bob import measure

    def rates(genuine: np.ndarray, impostor: np.ndarray) -> float:
        measure.farfrr(impostor, genuine, measure.far_threshold(impostor, genuine, 1e-4))
        return measure.eer(impostor, genuine)

    arrays = scores()
    from_arrays = race({"bob": lambda: rates(*arrays)}, 3)["bob"]
    from_file = race({"bob": lambda: rates(*measure.load.split(file)[::-1])}, 1)["bob"]
    print(from_arrays, from_file, rates(*arrays))


def main() -> None:
    """Ours gives three operating points, d' and the AUC as well."""
    import polars as pl

    from irisfuse.study.file_metrics import metrics
    from irisfuse.study.measures.rates import error_rates

    arrays = scores()
    with TemporaryDirectory() as folder:
        file = Path(folder, "scores.txt")
        labels = np.repeat([1, -1], [GENUINE, IMPOSTOR])
        table = pl.DataFrame({"label": labels, "score": np.concatenate(arrays)})
        table.write_csv(file, separator=" ", include_header=False)
        ours = race({"arrays": lambda: error_rates(*arrays), "a file": lambda: metrics(file)}, 3)
        if not (python := os.environ.get("BOB_PYTHON")):
            print(f"Skipped bob.measure: $BOB_PYTHON is not set. Ours, in seconds: {ours}")
            return
        printed = subprocess.check_output([python, __file__, str(file)], text=True)
    *theirs, eer = map(float, printed.split())
    assert abs(eer - error_rates(*arrays).eer) < 1e-5
    for (source, seconds), other in zip(ours.items(), theirs, strict=True):
        job = f"Metrics of 10 million scores in {source}"
        report(job, f"{seconds:.2f} s", f"bob.measure {other:.2f} s", other / seconds)


if __name__ == "__main__":
    bob(sys.argv[1]) if sys.argv[1:] else main()
