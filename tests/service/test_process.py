import asyncio
import http.client
import shutil
import ssl
import subprocess
import sys
import tempfile

import pytest
from starlette.requests import Request

from irisfuse.core.errors import InputError
from irisfuse.service.gate import Gate
from irisfuse.service.limits import Limits
from irisfuse.service.listening import Endpoint
from irisfuse.service.matching import Search
from irisfuse.service.tokens import Token, new_tokens, tokens_from
from irisfuse.service.uploads import read_form


def test_enrolments_and_waits_survive_a_kill_and_sigterm_finishes_its_requests(start, eye):
    first = start("--max-failures", "1")
    assert first.started["tokens"] == {}
    assert first.post("door", "/verify", subject="nobody", left=eye(9)).status == 200
    assert first.post("admin", "/enroll", subject="ann", left=eye(1)).status == 200
    first.close()

    second = start("--max-failures", "1")
    assert second.post("door", "/verify", subject="nobody", left=eye(9)).status == 429
    body = second.form(subject="ann", left=eye(1, "left", 2))
    idle = second.connect()
    idle.request("GET", "/health")
    idle.getresponse().read()
    in_hand = second.begin("/verify", len(body))
    second.process.terminate()
    assert idle.sock.recv(1) == b""  # it has begun to shut down
    idle.close()
    in_hand.send(body)
    assert second.answer(in_hand).body["match"]
    assert second.process.wait(60) == 0


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl makes the certificate")
def test_it_serves_tls_and_makes_tokens_if_none_are_set(start, tmp_path):
    certificate, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    making = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=test -addext"
    more = "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key
    subprocess.run([*making.split(), *more], check=True, capture_output=True)
    unset = {"IRISFUSE_ADMIN_TOKEN": "", "IRISFUSE_DOOR_TOKEN": ""}
    service = start("--tls-cert", certificate, "--tls-key", key, environment=unset)
    assert service.url.startswith("https://127.0.0.1:")
    trust = ssl.create_default_context(cafile=certificate)
    service.connect = lambda: http.client.HTTPSConnection(service.url[8:], context=trust)
    made = service.started["tokens"]
    for token, status in [(made["admin"], 200), (made["door"], 403), ("", 401)]:
        assert service.send("GET", "/subjects", None, service.head(token)).status == status


def test_a_network_needs_tls_and_long_tokens(tmp_path):
    """Only the check is called, so no socket is opened."""
    strong, weak = new_tokens(), [Token("door", "door", "short")]
    for host in ("0.0.0.0", "::", "192.0.2.1"):
        with pytest.raises(InputError, match="unencrypted"):
            Endpoint(host).check(strong)
        for endpoint in (Endpoint(host, behind_proxy=True), Endpoint(host, certificate=tmp_path)):
            assert endpoint.check(strong) == []
            with pytest.raises(InputError, match="guessed"):
                endpoint.check(weak)
    assert Endpoint().check(weak) and Endpoint("::1").check(strong) == []
    with pytest.raises(InputError, match="IP address"):
        Endpoint("").check(strong)
    with pytest.raises(InputError, match="can't be loaded"):
        Endpoint(certificate=tmp_path / "missing.pem").tls()


@pytest.mark.parametrize("doors", ["secret", "east:secret", "one,two", "east:", "a b", "one,"])
def test_doubtful_tokens_are_refused_and_not_repeated(doors):
    with pytest.raises(InputError) as refusal:
        tokens_from({"IRISFUSE_ADMIN_TOKEN": "secret", "IRISFUSE_DOOR_TOKEN": doors})
    assert "secret" not in str(refusal.value)


def test_a_large_upload_stays_in_memory(monkeypatch):
    monkeypatch.delattr(tempfile.SpooledTemporaryFile, "rollover")
    content = bytes(8 * 2**20)
    head = b'--cut\r\nContent-Disposition: form-data; name="left"; filename="a"\r\n\r\n'

    async def receive():
        return {"type": "http.request", "body": head + content + b"\r\n--cut--\r\n"}

    scope = {"type": "http", "headers": [(b"content-type", b"multipart/form-data; boundary=cut")]}
    assert asyncio.run(read_form(Request(scope, receive), Search))[1] == {"left": [content]}


def test_a_body_that_never_comes_gets_408():
    sent = []

    async def send(message):
        sent.append(message)

    gate = Gate(None, [Token("door", "door", "x")], Limits(upload_seconds=0))
    scope = {"type": "http", "path": "/verify", "headers": [(b"authorization", b"Bearer x")]}
    asyncio.run(gate(scope, asyncio.Event().wait, send))
    assert sent[0]["status"] == 408


def test_no_command_loads_the_web_libraries_until_it_serves():
    script = """
import sys
from irisfuse.cli import COMMANDS, cli
for name in COMMANDS:
    cli.get_command(None, name)
assert not {"fastapi", "starlette", "uvicorn"} & set(sys.modules)
sys.modules["uvicorn"] = None
cli(["serve", "--gallery", "unused.db", "--port", "0"])
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 2 and "irisfuse[service]" in done.stderr
