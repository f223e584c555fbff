import subprocess
import sys

import pytest

from irisfuse.core.runtime.parallel import ordered_map

LIMITS = """
import numpy, threadpoolctl
from irisfuse.core.runtime.parallel import ordered_map
def threads(_=None):
    return threadpoolctl.threadpool_info()[0]["num_threads"]
threadpoolctl.threadpool_limits(3)
print(set(ordered_map(threads, range(50), 4)), threads())
"""


@pytest.mark.parametrize("workers", [1, 3])
def test_results_keep_their_order_and_an_error_reaches_the_caller(workers):
    assert list(ordered_map(abs, range(0, -99, -1), workers)) == list(range(99))
    with pytest.raises(ZeroDivisionError):
        list(ordered_map(lambda n: 1 / n, range(9, -9, -1), workers))


def test_blas_has_one_thread_in_the_workers_and_its_own_number_afterwards(monkeypatch):
    monkeypatch.delenv("OPENBLAS_NUM_THREADS", raising=False)
    assert subprocess.check_output([sys.executable, "-c", LIMITS], text=True) == "{1} 3\n"
