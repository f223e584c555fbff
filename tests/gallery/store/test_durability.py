import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[3] / "benchmarks/gallery_durability.py"


@pytest.mark.skipif(sys.platform != "linux", reason="it forks after the model has loaded")
def test_kills_full_disks_and_rival_writers_lose_nothing(eyes):
    done = subprocess.run([sys.executable, SCRIPT, "12", eyes], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("nothing lost") == 3
