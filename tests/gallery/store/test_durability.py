import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[3] / "benchmarks/gallery_durability.py"


@pytest.mark.skipif(sys.platform != "linux", reason="it forks after the model has loaded")
@pytest.mark.parametrize(("kills", "key"), [("12", ""), ("6", "a passphrase")])
def test_kills_full_disks_and_rival_writers_lose_nothing(eyes, monkeypatch, kills, key):
    monkeypatch.setenv("IRISFUSE_PASSPHRASE", key)
    done = subprocess.run([sys.executable, SCRIPT, kills, eyes], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("nothing lost") == 3


@pytest.mark.skipif(sys.platform != "linux", reason="it forks after the model has loaded")
def test_a_killed_rekey_merge_or_upgrade_loses_nothing(eyes):
    command = [sys.executable, SCRIPT.with_name("gallery_interruptions.py"), "2", eyes]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("nothing lost") == 3
