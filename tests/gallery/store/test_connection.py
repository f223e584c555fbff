import os
import re
import signal
import threading
from contextlib import closing
from pathlib import Path, PurePosixPath, PureWindowsPath

import pytest

import irisfuse
from irisfuse import BusyError
from irisfuse.gallery import forks
from irisfuse.gallery.store import Store, connection


@pytest.fixture
def held(staff):
    with closing(connection.connect(staff.path)) as other:
        other.execute("BEGIN EXCLUSIVE")
        yield staff


def test_a_gallery_that_stays_held_is_busy(held, monkeypatch):
    monkeypatch.setattr(connection, "BUSY_SECONDS", 0.05)
    for call in (held.subjects, held.check):
        with pytest.raises(BusyError, match="another program"):
            call()


def test_ctrl_c_ends_the_wait_for_a_busy_gallery(held):
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.3)
        with pytest.raises(KeyboardInterrupt):
            held.subjects()
    finally:
        signal.signal(signal.SIGALRM, previous)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_that_is_forked_beside_a_writing_thread_can_use_the_gallery(staff, monkeypatch):
    monkeypatch.setattr(connection, "BUSY_SECONDS", 1)
    inside = threading.Event()

    def write():
        with Store.open(staff.path) as store, store.writing():
            store.log.add("verify")
            inside.set()
            for _ in range(200):  # until the fork has begun
                if not forks.no_fork._waiting_forks:
                    threading.Event().wait(0.01)

    thread = threading.Thread(target=write)
    thread.start()
    inside.wait()
    if not (child := os.fork()):
        try:
            os._exit(staff.remove("robert").remaining)
        finally:
            os._exit(1)
    thread.join()
    assert os.waitpid(child, 0)[1] == 0 and len(staff.subjects()) == 2


@pytest.mark.parametrize(
    ("path", "uri"),
    [
        (PureWindowsPath(r"\\server\share\a b.db"), "file:////server/share/a%20b.db"),
        (PureWindowsPath(r"C:\data\a.db"), "file:///C:/data/a.db"),
        (PurePosixPath("/data/a?.db"), "file:///data/a%3F.db"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*as_uri:DeprecationWarning")
def test_a_path_gives_a_uri_with_no_host(path, uri):
    assert connection.uri_of(path) == uri


def test_sql_stays_in_the_store():
    folder = Path(irisfuse.gallery.__file__).parent
    users = [file for file in folder.rglob("*.py") if re.search("apsw|sqlite3", file.read_text())]
    assert {file.relative_to(folder).parts[0] for file in users} == {"store"}
