"""A two-eye `verify` over HTTP beside the Python call, and then under the load of 16 clients.

    python benchmarks/service.py [SECONDS]

The load lasts ten minutes by default. The service and its clients share the cores that this
process may use. The eyes are rendered, and one claim in ten is an impostor's.
"""

import http.client
import json
import os
import random
import secrets
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil

from irisfuse import Gallery, render_dataset
from irisfuse.core.runtime.parallel import worker_count

PEOPLE, CLIENTS, ROUNDS = 16, 16, 200
TOKEN = secrets.token_hex(32)
HEAD = {"Authorization": f"Bearer {TOKEN}", "Content-Type": "multipart/form-data; boundary=-cut-"}

Pair = tuple[bytes, bytes]


def verify(connection: http.client.HTTPConnection, subject: int, pair: Pair) -> tuple[bool, float]:
    """Whether a door is told that they match, and the seconds that it waited."""
    start = time.perf_counter()
    parts = {'"subject"': b"%d" % subject, '"left"; filename="l"': pair[0]}
    parts['"right"; filename="r"'] = pair[1]
    body = b"".join(
        b"---cut-\r\nContent-Disposition: form-data; name=%s\r\n\r\n%s\r\n" % (name.encode(), value)
        for name, value in parts.items()
    )
    connection.request("POST", "/verify", body + b"---cut---\r\n", HEAD)
    return json.load(connection.getresponse())["match"], time.perf_counter() - start


def side_by_side(address: str, gallery: Gallery, probes: list[Pair]) -> None:
    """Takes turns between the two, with one request at a time."""
    connection, times = http.client.HTTPConnection(address), []
    for number in range(-PEOPLE, ROUNDS):
        person, start = number % PEOPLE, time.perf_counter()
        assert gallery.verify(str(person), *probes[person])
        times.append((time.perf_counter() - start, verify(connection, person, probes[person])[1]))
    python, served = 1000 * np.median(times[PEOPLE:], axis=0)
    print(
        f"Median verify: Python {python:.1f} ms, HTTP {served:.1f} ms, {served / python:.2f} times"
    )


def load(address: str, server: psutil.Process, probes: list[Pair], seconds: float) -> None:
    """Each client sends its next request as soon as it has an answer."""
    end, cpu = time.perf_counter() + seconds, sum(server.cpu_times()[:2])

    def client(seed: int) -> list[tuple[bool, bool, float]]:
        connection, chance, results = http.client.HTTPConnection(address), random.Random(seed), []
        while time.perf_counter() < end:
            person, genuine = chance.randrange(PEOPLE), chance.random() >= 0.1
            results.append((genuine, *verify(connection, person, probes[person - (not genuine)])))
        return results

    with ThreadPoolExecutor(CLIENTS) as pool:
        clients, megabytes = pool.map(client, range(CLIENTS)), []
        for _ in range(6):
            time.sleep(seconds / 6)
            megabytes.append(round(server.memory_info().rss / 2**20))
        genuine, match, waited = np.concatenate(list(clients)).T
    rate = len(match) / (seconds + time.perf_counter() - end)
    print(
        f"{CLIENTS} clients, {seconds:g} s, cores: {worker_count()}: {rate:.1f} requests a second"
    )
    cpu = sum(server.cpu_times()[:2]) - cpu
    print(
        f"The service's CPU: {1000 * cpu / len(match):.1f} ms a request, {cpu / seconds:.2f} cores"
    )
    print(f"Wrong answers: {np.sum(genuine != match)} of {len(match):,}")
    for name, own in (("all", waited), ("matches", waited[match > 0])):
        median, tail = 1000 * np.percentile(own, [50, 99])
        print(f"Waits of {name}: median {median:.0f} ms, 99th percentile {tail:.0f} ms")
    print(f"The service's memory after each sixth, in MB: {megabytes}")


def main(folder: Path, seconds: float) -> None:
    """Enrols the people, and measures a service of their gallery."""
    render_dataset(folder, subjects=PEOPLE, samples=2, difficulty=0.2)
    gallery, probes = Gallery(folder / "gallery.db"), []
    for person in range(PEOPLE):
        left, right = (folder / f"{person + 1:03d}" / unit for unit in ("left", "right"))
        gallery.enroll(str(person), left / "1.png", right / "1.png", accept_poor=True)
        probes.append(((left / "2.png").read_bytes(), (right / "2.png").read_bytes()))
    # Failures are counted as ever, but no run of impostors is long enough to start a wait.
    options = ["--gallery", str(gallery.path), "--port", "0", "--max-failures", "100"]
    with subprocess.Popen(
        [sys.executable, "-m", "irisfuse", "serve", *options],
        env=os.environ | {"IRISFUSE_DOOR_TOKEN": TOKEN},
        stdout=subprocess.PIPE,
        text=True,
    ) as server:
        try:
            address = server.stdout.readline().strip().rpartition("//")[2]
            side_by_side(address, gallery, probes)
            load(address, psutil.Process(server.pid), probes, seconds)
        finally:
            server.terminate()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), float(sys.argv[1]) if sys.argv[1:] else 600)
