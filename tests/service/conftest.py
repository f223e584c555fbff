import http.client
import json
import os
import subprocess
import sys
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple

import pytest

from irisfuse.gallery import Gallery

TOKENS = {"admin": "a" * 32, "door": "d" * 32, "west": "w" * 32}
ENVIRONMENT = {
    "IRISFUSE_ADMIN_TOKEN": TOKENS["admin"],
    "IRISFUSE_DOOR_TOKEN": f"{TOKENS['door']},west:{TOKENS['west']}",
}


class Answer(NamedTuple):
    status: int
    body: dict
    headers: dict

    @property
    def failure(self):
        return self.status, self.body.get("code")


class Service:
    """A real `irisfuse serve` on a free port of loopback, and a client of it."""

    def __init__(self, path, *options, environment=ENVIRONMENT):
        self.gallery, self.environment = Gallery(path), environment
        command = [sys.executable, "-m", "irisfuse", "serve", "-g", path, "--port", "0", "--json"]
        self.process = subprocess.Popen(
            [*command, *options], env=os.environ | environment, stdout=subprocess.PIPE, text=True
        )
        lines = []
        for line in self.process.stdout:
            lines.append(line)
            if line == "}\n":
                break
        self.started = json.loads("".join(lines))
        self.url = self.started["url"]

    def close(self):
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()

    def connect(self):
        return http.client.HTTPConnection(self.url.partition("//")[2], timeout=60)

    @staticmethod
    def head(token, kind="multipart/form-data; boundary=-cut-"):
        return {"Authorization": f"Bearer {TOKENS.get(token, token)}", "Content-Type": kind}

    @staticmethod
    def form(**fields):
        """Paths and bytes are sent as files, and a list repeats its field."""
        body = b""
        for name, given in fields.items():
            for value in given if isinstance(given, list) else [given]:
                content = value.read_bytes() if isinstance(value, Path) else value
                file = '; filename="../eye.png"' if isinstance(content, bytes) else ""
                body += f'---cut-\r\nContent-Disposition: form-data; name="{name}"{file}'.encode()
                body += b"\r\n\r\n" + (content if file else content.encode()) + b"\r\n"
        return body + b"---cut---\r\n"

    @staticmethod
    def answer(connection):
        with closing(connection):
            response = connection.getresponse()
            return Answer(response.status, json.load(response), dict(response.headers))

    def send(self, method, path, body=None, headers=None):
        connection = self.connect()
        connection.request(method, path, body, headers or {})
        return self.answer(connection)

    def post(self, token, path, **fields):
        return self.send("POST", path, self.form(**fields), self.head(token))

    def admin(self, method, path, **values):
        body = json.dumps(values) if values else None
        return self.send(method, path, body, self.head("admin", "application/json"))

    def begin(self, path, length):
        """A connection whose request the service has in hand, and whose body is still to come."""
        connection = self.connect()
        more = {"Content-Length": str(length), "Expect": "100-continue"}
        connection.request("POST", path, None, self.head("admin") | more)
        assert connection.sock.recv(1024).startswith(b"HTTP/1.1 100")
        return connection


@pytest.fixture(scope="session")
def eye(eyes):
    """The path of a person's image."""
    return lambda person, unit="left", sample=1: eyes / f"{person:03d}/{unit}/{sample}.png"


@pytest.fixture(scope="session")
def running(tmp_path_factory, eye):
    folder = tmp_path_factory.mktemp("service")
    gallery = Gallery(folder / "staff.db")
    gallery.enroll("robert", eye(2), eye(2, "right"))
    gallery.enroll("one-eyed", eye(3))
    gallery.enroll("ended", eye(4), eye(4, "right"), until="2001-01-01")
    options = "--max-failed-searches", "3", "--max-upload", "2", "--max-requests", "8"
    with closing(Service(gallery.path, *options)) as service:
        yield service


@pytest.fixture
def service(running):
    """One service for many tests, with persons 2 to 4 enrolled and no failures counted."""
    running.gallery.attempts.lift()
    return running


@pytest.fixture
def start(tmp_path):
    """Starts services of the test's own, all on one gallery that is new."""
    with ExitStack() as services:
        yield lambda *options, **more: services.enter_context(
            closing(Service(tmp_path / "staff.db", *options, **more))
        )
