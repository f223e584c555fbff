"""What encryption costs: the same gallery plain and encrypted, taking turns, in CPU time.

python benchmarks/gallery_encryption.py [SUBJECTS]
"""

import os
import secrets
import shutil
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from gallery_keys import VARIABLE, encrypt_from_now_on
from gallery_scale import children_time, crowded, row
from timing import race

from irisfuse import Gallery, render_dataset
from irisfuse.gallery.store import encryption


def main(folder: Path, count: int) -> None:
    """Prints the rows. The last column is the encrypted gallery's cost over the plain one's."""
    eyes = folder / "eyes"
    render_dataset(eyes, subjects=1, samples=2)
    left, right = (eyes / f"001/{unit}/2.png" for unit in ("left", "right"))
    plain = crowded(folder / "plain.db", count, eyes)
    locked = Gallery(shutil.copy(plain.path, folder / "locked.db"))
    encrypt_from_now_on()
    start = time.process_time()
    locked.rekey(os.environ[VARIABLE])
    print(f"| rekey, {count:,} subjects | {time.process_time() - start:.1f} s |")
    rivals = {"encrypted": locked, "plain": plain}
    warm = {name: partial(gallery.verify, "ann", left, right) for name, gallery in rivals.items()}
    row("warm verify", race(warm, 100))
    command = [sys.executable, "-m", "irisfuse", "identify", "--left", left, "--right", right, "-g"]
    fresh = {n: partial(subprocess.check_output, [*command, g.path]) for n, g in rivals.items()}
    row("identify in a fresh process, with the key's derivation", race(fresh, 5, children_time))
    (seconds,) = race({"": lambda: encryption._derived(b"key", secrets.token_bytes(16))}).values()
    print(f"| deriving the key, once a process | {1000 * seconds:.0f} ms |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), int(sys.argv[1]) if len(sys.argv) > 1 else 100_000)
