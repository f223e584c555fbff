import json
import sqlite3
import stat
from contextlib import closing
from dataclasses import replace
from datetime import date, timedelta

import pytest

from irisfuse import DamageError, GalleryError, InputError, UnknownSubjectError
from irisfuse.gallery.store import Store


def ago(days):
    return date.today() - timedelta(days)


def test_an_export_has_all_of_one_person_and_nothing_of_another(staff, pair, tmp_path, run):
    staff.set_retention(keep_images=True)
    staff.enroll("bobbie", *pair(2, 2), force=True)
    staff.acting_as("east door").verify("bobbie", *pair(2, 3))
    out = tmp_path / "out"
    assert run("gallery", "export", "bobbie", "--out", out, "--gallery", staff.path).exit_code == 0
    record = json.loads((out / "subject.json").read_text())
    assert [e["event"] for e in record["log"]] == ["enroll", "verify", "export"]
    named = {s[kind] for s in record["samples"] for kind in ("template", "image")}
    assert {file.name for file in out.iterdir()} == named | {"subject.json", "README.txt"}
    assert len(record["duplicates"]) == 2 and "east door" in (out / "README.txt").read_text()
    for file in out.iterdir():
        assert b"robert" not in file.read_bytes() and stat.S_IMODE(file.stat().st_mode) == 0o600
    with pytest.raises(InputError, match="not an empty folder"):
        staff.export("annabel", out)
    with pytest.raises(UnknownSubjectError):
        staff.export("nobody", tmp_path / "none")
    assert not (tmp_path / "none").exists()


def test_a_subject_matches_on_their_last_day_and_not_after(staff, pair, run):
    staff.expire("annabel", ago(0))
    assert staff.verify("annabel", *pair(1, 2))
    staff.expire("annabel", ago(1))
    decision = staff.verify("annabel", *pair(1, 2))
    assert not decision and decision.expired and decision.score == 0
    for staged in (False, True):
        found = staff.identify(*pair(1, 2), staged=staged)
        assert not found and {c.subject for c in found.candidates} == {"robert", "cynthia"}
    at, eye = ("--gallery", staff.path), ("--left", pair(1, 2)[0])
    assert run("verify", "annabel", *eye, *at).exit_code == 1
    assert "such as 2031-12-31" in run("gallery", "expire", "annabel", "soon", *at).stderr
    assert run("gallery", "expire", "annabel", "never", *at).exit_code == 0
    assert run("verify", "annabel", *eye, *at).exit_code == 0


def test_ended_ids_do_not_hide_a_current_one(staff, pair):
    for name in ("visit-1", "visit-2"):
        assert (
            "matches no more" in staff.enroll(name, *pair(1, 2), force=True, until=ago(1)).notes[-1]
        )
    assert staff.identify(*pair(1, 2), top=1).subject == "annabel"


def test_a_purge_erases_what_is_due_and_no_more(staff, pair, run):
    with pytest.raises(GalleryError, match="no retention period"):
        staff.purge()
    staff.enroll("dorothea", *pair(4), until=ago(31))
    with Store.open(staff.path) as store, store.writing():
        for subject in list(store.subjects)[:3]:
            store.subjects.update(replace(subject, active=ago(31).isoformat()))
    staff.expire("robert", ago(30))
    staff.identify(*pair(3, 2))
    at = "--gallery", staff.path
    assert run("gallery", "set", "--keep-subjects", "30", "--keep-log", "1", *at).exit_code == 0
    due = staff.purge(dry_run=True)
    assert (due.subjects, due.log_entries) == (("annabel", "dorothea"), 0)
    assert run("gallery", "purge", *at).exit_code == 2 and len(staff.subjects()) == 4
    assert run("gallery", "purge", "--yes", *at).exit_code == 0
    assert [s.subject for s in staff.subjects()] == ["cynthia", "robert"]
    assert staff.check() and b"dorothea" not in staff.path.read_bytes()
    assert (
        run("gallery", "set", "--keep-subjects", "forever", "--keep-log", "0", *at).exit_code == 0
    )
    assert staff.purge().log_entries and [e.event for e in staff.log()] == ["purge"]


@pytest.mark.parametrize(
    "damage", ["UPDATE retention SET keep_subjects = 0", "UPDATE subjects SET until = '2001-01-01'"]
)
def test_damage_erases_nobody(staff, damage):
    staff.set_retention(keep_subjects=30)
    with closing(sqlite3.connect(staff.path, isolation_level=None)) as db:
        db.execute(damage)
    with pytest.raises(DamageError):
        staff.purge()
    assert not staff.check() and b"annabel" in staff.path.read_bytes()
