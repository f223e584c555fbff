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


def short_run():
    return list(process_map(partial(job("signed"), None), range(20), 2, MANY))


def dismiss():
    for worker in processes._idle.pop(os.getpid(), []):
        worker.shutdown(kill_workers=True)


@pytest.fixture(autouse=True)
def no_worker_is_left(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parent)
    dismiss()
    yield
    dismiss()


@pytest.mark.parametrize(("workers", "batch"), [(1, 1), (2, 1), (3, 7)])
def test_results_come_in_order(workers, batch):
    assert list(process_map(str, range(500), workers, MANY, batch)) == [*map(str, range(500))]


def test_one_worker_shares_job_after_job_in_the_current_folder(tmp_path, monkeypatch):
    first = shared_run()
    monkeypatch.chdir(tmp_path)
    second = shared_run()
    assert len({pid for _, pid, _ in first + second}) == 2
    assert {folder for _, _, folder in second} == {tmp_path}


def test_a_worker_is_not_restarted_for_the_memory_that_its_job_takes(monkeypatch):
    monkeypatch.setenv("LOKY_MAX_MEMORY_LEAK_SIZE", "0")
    first = shared_run()
    time.sleep(1.1)  # loky looks once a second
    assert len({pid for _, pid, _ in first + shared_run() + shared_run()}) == 2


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
def test_a_child_of_multiprocessing_does_its_own_work():
    ours = {pid for _, pid, _ in shared_run()}
    with multiprocessing.get_context("fork").Pool(1) as pool:
        done = pool.apply(short_run)
    assert [item for item, _, _ in done] == list(range(20))
    (theirs,) = {pid for _, pid, _ in done}
    assert theirs not in ours


def test_a_script_needs_no_guard_and_no_file_in_the_working_folder_is_imported(tmp_path):
    (tmp_path / "script.py").write_text("""import os
from irisfuse.core.runtime import processes
list(processes.process_map(str, range(9), 2, 10_000))
print(len(processes._idle[os.getpid()]), "PYTHONSAFEPATH" in os.environ)""")
    (data := tmp_path / "data").mkdir()
    for name in ("loky", "multiprocessing", "signal"):
        (data / f"{name}.py").write_text("print('imported')")
    command = [sys.executable, tmp_path / "script.py"]
    done = subprocess.run(command, cwd=data, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("1 False\n", "")


def test_a_worker_ends_with_a_parent_that_is_killed():
    script = """import os
from irisfuse.core.runtime import processes
list(processes.process_map(str, range(9), 2, 10_000))
print(processes._idle[os.getpid()][0].submit(os.getpid).result(), flush=True)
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
