"""A real scheduler and two worker processes, on loopback."""

import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest
from distributed import Client

PLUGIN = """
import contextlib, os, signal
import numpy as np
import irisfuse

class Sign(irisfuse.Encoder):
    name = "sign"
    angular_step = 1

    def encode(self, texture):
        with contextlib.suppress(KeyError, FileExistsError):
            open(os.environ["DIES_LEAVING"], "x")
            os.kill(os.getpid(), signal.SIGKILL)
        cells = irisfuse.block_mean(texture.pixels, 4, 1)
        return irisfuse.IrisCode(cells > np.roll(cells, 4, axis=1))
"""
LOCAL = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def irisfuse(*arguments):
    command = [sys.executable, "-m", "irisfuse", *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


@pytest.fixture
def scheduler(tmp_path, install):
    """The address of a cluster with a plugin. The first worker to encode is killed."""
    install("sign", "Sign", PLUGIN)
    with ExitStack() as stack:

        def start(program, *arguments, **variables):
            command = [sys.executable, "-m", f"distributed.cli.dask_{program}", *LOCAL, *arguments]
            process = subprocess.Popen(command, env=os.environ | variables, cwd=tmp_path)
            stack.callback(process.wait)
            stack.callback(process.kill)

        file = tmp_path / "scheduler.json"
        start("scheduler", "--port", "0", "--scheduler-file", file)
        worker = ["worker", "--scheduler-file", file, "--no-nanny", "--nthreads", "1"]
        for _ in range(2):
            start(*worker, DIES_LEAVING=str(tmp_path / "died"))
        deadline = time.monotonic() + 60
        while not file.exists() and time.monotonic() < deadline:
            time.sleep(0.1)
        with Client(scheduler_file=str(file), set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
            address = client.scheduler.address
        yield address


def test_a_cluster_gives_the_local_results_though_a_worker_dies(scheduler, eyes, tmp_path, install):
    (tmp_path / "r.toml").write_text('encoders = ["sign"]\n')
    (tmp_path / "s.toml").write_text(
        'splits = 1\n[[grid]]\nunits = ["left"]\nencoders = ["sign"]\n'
    )
    score = ["score", eyes, "--unit", "left", "--model", tmp_path / "r.toml", "--out"]
    study = ["study", eyes, "--protocol", tmp_path / "s.toml", "--json", "--no-images", "--out"]
    results = []
    for name, where in (("local", []), ("cluster", ["--scheduler", scheduler])):
        scored = irisfuse(*score, tmp_path / f"{name}.csv", *where)
        studied = irisfuse(*study, tmp_path / name, *where)
        assert scored.returncode == studied.returncode == 0, scored.stderr + studied.stderr
        results.append((json.loads(studied.stdout), (tmp_path / f"{name}.csv").read_bytes()))
    assert (tmp_path / "died").exists() and results[0] == results[1]

    install("late", "Sign", PLUGIN.replace('"sign"', '"late"'))
    (tmp_path / "s.toml").write_text('[[grid]]\nencoders = ["late"]\n')
    refused = irisfuse(*study, tmp_path / "late", "--scheduler", scheduler)
    assert refused.returncode == 2 and "lacks version 1 of the encoder 'late'" in refused.stderr
