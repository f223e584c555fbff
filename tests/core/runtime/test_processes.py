import multiprocessing
import os
import signal
import subprocess
import sys
import time
from functools import partial
from importlib import import_module
from pathlib import Path

import pytest

from irisfuse import Encoder
from irisfuse.core.runtime import processes
from irisfuse.core.runtime.processes import process_map

MANY = 10_000


class Foreign(Encoder):
    name = "foreign"

    def encode(self, texture):
        raise NotImplementedError


def job(name):
    return getattr(import_module("worker_jobs"), name)


def items_until_a_worker_joins(done):
    while len({pid for _, pid, _ in done}) < 2:
        assert len(done) < 3000, "No worker has joined."
        yield len(done)


def shared_run():
    done = []
    done.extend(
        process_map(partial(job("signed"), None), items_until_a_worker_joins(done), 2, MANY)
    )
    return done


@pytest.fixture(autouse=True)
def no_worker_is_left(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parent)
    processes.dismiss()
    yield
    processes.dismiss()


@pytest.mark.parametrize(("workers", "batch"), [(1, 1), (2, 1), (3, 7)])
def test_results_come_in_order(workers, batch):
    assert list(process_map(str, range(500), workers, MANY, batch)) == [*map(str, range(500))]


def test_one_worker_shares_job_after_job_in_the_current_folder(tmp_path, monkeypatch):
    first = shared_run()
    monkeypatch.chdir(tmp_path)
    second = shared_run()
    assert len({pid for _, pid, _ in first + second}) == 2
    assert {folder for _, _, folder in second} == {tmp_path}


def test_a_worker_that_has_ended_meanwhile_is_replaced():
    (gone,) = {pid for _, pid, _ in shared_run()} - {os.getpid()}
    os.kill(gone, signal.SIGKILL)
    assert len({pid for _, pid, _ in shared_run()} - {gone}) == 2


def test_the_work_of_a_killed_worker_is_done_here():
    shared_run()
    done = list(process_map(partial(job("killing"), os.getpid()), range(60), 2, MANY, 3))
    assert [item for item, _, _ in done] == list(range(60))
    assert not processes._idle[os.getpid()]


def test_an_error_is_raised_as_it_would_be_here():
    shared_run()
    with pytest.raises(KeyError, match="0"):
        list(process_map(job("failing"), range(20), 2, MANY))


@pytest.mark.parametrize(("passenger", "images"), [(Foreign(), MANY), (None, 100)])
def test_small_jobs_and_other_peoples_plugins_start_no_worker(passenger, images):
    done = list(process_map(partial(job("signed"), passenger), range(9), 2, images))
    assert [(item, pid) for item, pid, _ in done] == [(item, os.getpid()) for item in range(9)]
    assert not processes._idle[os.getpid()]


def test_the_work_is_done_if_no_worker_can_start(monkeypatch):
    monkeypatch.setattr(sys, "executable", "/no/such/python")
    assert list(process_map(str, range(9), 2, MANY)) == [*map(str, range(9))]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fork_starts_workers_of_its_own():
    ours = {pid for _, pid, _ in shared_run()}
    with multiprocessing.get_context("fork").Pool(1) as pool:
        theirs = {pid for _, pid, _ in pool.apply(shared_run)}
    assert len(theirs - ours) == 2


def test_a_worker_ends_with_a_parent_that_is_killed():
    script = """import os
from irisfuse.core.runtime import processes
list(processes.process_map(str, range(9), 2, 10_000))
print(processes._idle[os.getpid()][0]._process.pid, flush=True)
os._exit(0)"""
    status = Path(f"/proc/{int(subprocess.check_output([sys.executable, '-c', script]))}/status")
    for _ in range(1000):
        try:
            if "zombie" in status.read_text():
                return
        except OSError:
            return
        time.sleep(0.01)
    pytest.fail("The worker lives on.")
