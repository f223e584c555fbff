"""Functions that a worker can import by name."""

import os
import signal
import time
from pathlib import Path


def signed(passenger, item):
    time.sleep(0.01)
    return item, os.getpid(), Path.cwd()


def killing(parent, item):
    if os.getpid() != parent:
        os.kill(os.getpid(), signal.SIGKILL)
    return signed(None, item)


def failing(item):
    raise KeyError(item)
