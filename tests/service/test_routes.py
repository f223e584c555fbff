import io
import json
import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from irisfuse import read_image
from irisfuse.core.imaging.records.writing import iso_record

NO_MATCH = {"match": False, "subject": None, "notes": []}


def png(pixels):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG", compress_level=1)
    return file.getvalue()


BLANK = png(np.full((240, 320), 128, np.uint8))


def test_the_manuals_curl_examples_run(service, eyes, tmp_path):
    page = (Path(__file__).parents[2] / "docs/service.md").read_text()
    script = "".join(re.findall(r"^```bash\n(.*?)^```", page, re.MULTILINE | re.DOTALL))
    strict = 'curl() { command curl -q --noproxy "*" -sS --fail-with-body -w "\\n" "$@"; }\n'
    (tmp_path / "eyes").symlink_to(eyes)
    own = {"URL": service.url, "IRISFUSE_DOOR_TOKEN": "d" * 32}
    environment = os.environ | service.environment | own
    done = subprocess.run(
        ["bash", "-ec", strict + script], cwd=tmp_path, env=environment, capture_output=True
    )
    assert done.returncode == 0, done
    answers = done.stdout.decode().splitlines()
    assert len(answers) == page.count("\ncurl ")
    assert answers[2] == answers[3] and f"```json\n{answers[2]}\n```" in page


def test_an_admin_gets_the_json_of_the_commands(service, run, eye):
    probe, common = eye(2, "left", 2), ("-g", service.gallery.path, "--json")
    for arguments, answer in [
        (
            ("verify", "robert", "--left", probe),
            service.post("admin", "/verify", subject="robert", left=probe),
        ),
        (("identify", "--left", probe), service.post("admin", "/identify", left=probe)),
        (("gallery", "list"), service.admin("GET", "/subjects")),
        (("gallery", "show", "robert"), service.admin("GET", "/subjects/robert")),
    ]:
        assert answer.body == json.loads(run(*arguments, *common).stdout)
        assert answer.headers["cache-control"] == "no-store"


def test_both_eyes_may_come_in_a_frame_or_a_record(service, eye):
    left, right = (read_image(eye(2, unit, 2)) for unit in ("left", "right"))
    record = iso_record([("left", left), ("right", right)])
    for given in ({"both": png(np.hstack([right, left]))}, {"record": record}):
        answer = service.post("admin", "/verify", subject="robert", **given).body
        assert answer["match"] and set(answer["units"]) == {"left", "right"}
    assert service.post("west", "/verify", subject="robert", left=record).body["match"]
    assert service.gallery.log(last=1)[0].actor == "west"


def test_every_route_needs_its_token(service):
    description = service.send("GET", "/openapi.json").body
    assert description["security"] and service.send("GET", "/health").status == 200
    form = description["paths"]["/verify"]["post"]["requestBody"]["content"]["multipart/form-data"]
    assert set(form["schema"]["properties"]) == {"subject", "left", "right", "both", "record"}
    for path, methods in description["paths"].items():
        for method in map(str.upper, methods if path != "/health" else ()):
            for head in ({}, service.head("wrong"), service.head("é"), service.head("")):
                assert service.send(method, path, None, head).failure == (401, "bad_token")
            if path not in ("/verify", "/identify"):
                answer = service.send(method, path, None, service.head("door"))
                assert answer.failure == (403, "wrong_role")


@pytest.mark.parametrize("policy", ["any", "both"])
def test_a_door_gets_the_same_answer_whoever_is_enrolled(service, eye, policy):
    service.gallery.set(policy=policy)
    try:
        for images, status in [
            ({"left": eye(2, "right", 2), "right": eye(2, "left", 2)}, 200),  # swapped
            ({"left": eye(4, "left", 2)}, 200 if policy == "any" else 400),  # past the end date
            ({"left": BLANK, "right": eye(9, "right")}, 200 if policy == "any" else 422),
            ({"right": eye(9, "right")}, 200 if policy == "any" else 400),
            ({"left": BLANK, "right": BLANK}, 422),
        ]:

            def claim(subject, images=images):
                return service.post("door", "/verify", subject=subject, **images)[:2]

            with ThreadPoolExecutor(4) as pool:
                first, *others = pool.map(claim, ["nobody", "robert", "one-eyed", "ended"])
            assert first[0] == status and others == [first] * 3
            if status == 200:
                assert first[1] | {"notes": []} == NO_MATCH
                assert bool(first[1]["notes"]) == (BLANK in images.values())
    finally:
        service.gallery.set(policy="any")


def test_a_doors_search_names_only_a_match(service, eye):
    assert service.post("door", "/identify", left=eye(9), top="5").body == NO_MATCH
    assert service.post("door", "/identify", left=eye(2, "right", 2)).body == NO_MATCH
    found = service.post("door", "/identify", left=eye(2, "left", 2)).body
    assert found == {"match": True, "subject": "robert", "notes": []}


@pytest.mark.parametrize("subject", ["robert", "nobody"])
def test_attempts_at_once_get_five_outcomes_until_an_admin_lifts_the_wait(service, eye, subject):
    def claim(image):
        return service.post("door", "/verify", subject=subject, left=image)

    with ThreadPoolExecutor(7) as pool:
        assert sorted(a.status for a in pool.map(claim, [eye(9)] * 7)) == [200] * 5 + [429] * 2
    refused = service.post("west", "/verify", subject=f" {subject}", left=eye(2, "left", 2))
    assert refused.failure == (429, "too_many_attempts")
    assert 0 < int(refused.headers["retry-after"]) <= 30
    assert service.admin("DELETE", f"/attempts?subject={subject}").status == 200
    assert claim(eye(2, "left", 2)).body["match"] == (subject == "robert")


def test_failed_searches_are_limited_for_each_token(service, eye):
    def search(token, person):
        return service.post(token, "/identify", left=eye(person, "left", 2)).status

    assert [search("door", person) for person in (9, 9, 2, 9, 2)] == [200] * 4 + [429]
    assert search("west", 9) == 200
    assert service.admin("DELETE", "/attempts?token=dor").status == 400
    assert service.admin("DELETE", "/attempts?token=door").status == 200
    assert search("door", 2) == 200


def test_upkeep_and_its_refusals(service, eye):
    def enroll(subject, sample, **more):
        return service.post(
            "admin", "/enroll", subject=subject, left=eye(5, "left", sample), **more
        )

    assert enroll("a/é", 1).body["created"]
    assert enroll("twin", 2).failure == (409, "duplicate")
    assert enroll("twin", 2, force="true").status == 200
    assert len(service.admin("GET", "/duplicates").body["pairs"]) == 1
    assert service.admin("POST", "/dismiss", first="a/é", second="twin").status == 200
    assert service.admin("POST", "/rename", subject="twin", new="robert").status == 409
    assert service.admin("POST", "/join", keep="a/é", other="twin").body["samples"]["left"] == 2
    path = "/subjects/a%2F%C3%A9"
    for query in ("units=right", "unit=", "sample="):
        assert service.admin("DELETE", f"{path}?{query}").failure == (400, "invalid_input")
    assert service.admin("DELETE", path, unit="right").failure == (400, "invalid_input")
    assert service.admin("DELETE", path).body["removed"] == 2
    assert service.admin("GET", path).failure == (404, "unknown_subject")
    assert service.admin("GET", "/docs").failure == (404, "usage")
    assert service.admin("POST", "/rename", subject="robert").failure == (400, "invalid_input")


def test_bad_forms_are_refused(service, eye):
    for fields, words in [
        ({"left": str(eye(2))}, "must be an uploaded file"),
        ({"left": str(eye(2)).encode()}, "not a still image"),
        ({"left": b"RIFF\0\0\0\0AVI " + bytes(99)}, "no video"),
        ({"left": eye(2).read_bytes()[:999]}, "damaged"),
        ({"left": [BLANK] * 21}, "Too many files"),
        ({"left": [png(np.zeros((6000, 6000), np.uint8))] * 2}, "pixels in all"),
        ({"lefty": BLANK}, "takes no file"),
        ({"left": BLANK, "fmr": "1"}, "fmr"),
        ({"left": BLANK, "subject": ["robert", "ended"]}, "twice"),
        ({"left": BLANK, "subject": []}, "subject"),
        ({}, "No image"),
    ]:
        answer = service.post("door", "/verify", **{"subject": "robert"} | fields)
        assert answer.failure == (400, "invalid_input") and words in answer.body["error"]
    cut = service.form(subject="robert", left=eye(2), right=eye(2, "right"))[:-99]
    for body in (cut, b"nonsense"):
        assert service.send("POST", "/verify", body, service.head("door")).status == 400


def test_a_large_body_is_refused_before_it_is_read(service):
    announced = service.head("door") | {"Content-Length": str(2 * 2**20 + 1)}
    assert service.send("POST", "/verify", None, announced).failure == (413, "too_large")
    chunks = iter([bytes(2**20)] * 3)
    assert service.send("POST", "/verify", chunks, service.head("door")).status == 413


def test_overload_gets_503_and_passes(service):
    waiting = [service.begin("/identify", 1) for _ in range(8)]
    refused = service.admin("GET", "/subjects")
    assert refused.failure == (503, "busy") and refused.headers["retry-after"]
    assert service.send("GET", "/health").status == 200
    for connection in waiting:
        connection.send(b"-")
        service.answer(connection)
    assert service.admin("GET", "/subjects").status == 200


def test_a_door_is_not_told_the_cause_of_a_fault(service, eye):
    path = service.gallery.path
    moved = path.rename(path.with_name("moved.db"))
    try:
        answer = service.post("door", "/verify", subject="robert", left=eye(2))
    finally:
        moved.rename(path)
    assert answer.failure == (500, "no_gallery") and path.name not in answer.body["error"]
