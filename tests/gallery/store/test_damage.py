import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from irisfuse import DamageError, Gallery, GalleryError
from irisfuse.gallery.store import connection

ROOT = Path(__file__).parents[3]
OLD = ROOT / "tests/gallery/formats/1"
ANN = OLD / "ann-left.png", OLD / "ann-right.png"


def sql(gallery, statement):
    with closing(sqlite3.connect(gallery.path, isolation_level=None)) as db:
        return db.execute(statement).fetchall()


def flip(gallery, landmark, offset, bit):
    content = bytearray(gallery.path.read_bytes())
    assert content.count(landmark) == 1
    content[content.index(landmark) + offset] ^= 1 << bit
    gallery.path.write_bytes(content)


@pytest.fixture
def old(tmp_path):
    """A gallery of format 1, with ann, 007 and twin."""
    return Gallery(shutil.copy(OLD / "gallery.db", tmp_path))


@pytest.mark.parametrize(
    "options",
    [["--flips", "120"], ["--flips", "40", "--format", "1"], ["--flips", "20", "--encrypt"]],
)
def test_a_flipped_bit_gives_the_right_answer_or_a_clear_error(options):
    command = [sys.executable, ROOT / "benchmarks/gallery_damage.py", *options]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert f"| {options[1]} flips" in done.stdout and "| 0 caught" not in done.stdout


@pytest.mark.parametrize("migrated", [True, False])
def test_a_changed_rate_is_caught_and_can_be_set_anew(old, migrated):
    if migrated:
        old.subjects()
    sql(old, "UPDATE rules SET fmr = 0.066")
    assert "its rules" in old.check().problems[0]
    for call in (lambda: old.verify("ann", *ANN), lambda: old.set(policy="any")):
        with pytest.raises(DamageError, match="its rules"):
            call()
    old.set(fmr=1e-6, fpir=1e-3, policy="any")
    assert old.check() and old.verify("ann", *ANN).threshold == 6


@pytest.mark.parametrize("migrated", [True, False])
def test_an_id_that_points_at_somebody_else_is_caught(old, migrated):
    if migrated:
        old.subjects()
    ((bucket,),) = sql(old, "SELECT bucket FROM names WHERE name = '007'")
    size = 2 if bucket < 2**15 else 3
    flip(old, b"\x02" + bucket.to_bytes(size) + b"007", 0, 1 if migrated else 0)
    before = old.path.read_bytes()
    for call in (lambda: old.verify("007", *ANN), lambda: old.remove("007")):
        with pytest.raises(DamageError):
            call()
    assert not old.check() and old.path.read_bytes() == before


@pytest.mark.parametrize(
    "damage",
    [
        "DELETE FROM names WHERE subject = 1",
        "DELETE FROM subjects WHERE id = 1",
        "DELETE FROM samples WHERE id = 1",
        "UPDATE names SET name = 'annabek' WHERE subject = 1",
        "UPDATE samples SET subject = 2 WHERE id = 1",
        "UPDATE samples SET unit = 'right' WHERE id = 1",
        "UPDATE samples SET template = zeroblob(length(template)) WHERE subject = 1",
    ],
)
def test_a_damaged_subject_is_never_taken_for_a_stranger(staff, pair, damage):
    sql(staff, damage)
    calls = [lambda: staff.verify("annabel", *pair(1, 2)), lambda: staff.identify(*pair(1, 2))]
    for call in [*calls, lambda: staff.enroll("again", *pair(1, 2))]:
        with pytest.raises(DamageError):
            call()
    assert staff.check().code == "damaged" and staff.verify("cynthia", *pair(3, 2))


@pytest.mark.parametrize("table", ["blocks", "totals"])
def test_a_search_notices_a_lost_block(staff, pair, table):
    sql(staff, f"DELETE FROM {table}")
    with pytest.raises(DamageError):
        staff.identify(*pair(1, 2))


def test_the_migration_keeps_a_damaged_template_damaged_until_it_is_removed(old):
    sql(old, "UPDATE samples SET template = zeroblob(length(template)) WHERE id = 3")
    assert old.verify("ann", *ANN) and sql(old, "PRAGMA user_version") == [(2,)]
    assert old.check().problems == ("'007': sample 3 has changed since it was enrolled",)
    with pytest.raises(DamageError):
        old.identify(*ANN)
    old.remove("007")
    assert old.check() and old.identify(*ANN).subject == "ann"


def test_the_migration_keeps_everything_and_leaves_no_copy_of_an_id(old):
    tables = {
        "names": "id, subject, bucket, name",
        "subjects": "id, enrolled",
        "samples": "*",
        "duplicates": "sample, earlier, score",
        "rules": "fmr, fpir, policy",
        "log": "id, time, event, subject, detail",
    }
    before = [sql(old, f"SELECT {columns} FROM {table}") for table, columns in tables.items()]
    old.subjects()
    assert sql(old, "PRAGMA user_version") == [(2,)]
    assert [
        sql(old, f"SELECT {columns} FROM {table}") for table, columns in tables.items()
    ] == before
    old.remove("twin")
    assert b"twin" not in old.path.read_bytes() and old.check()
    old.enroll("new", *ANN, force=True)
    assert old.log("new")[0].key == 5


def test_checking_and_restoring_leave_an_old_file_in_its_format(old, tmp_path):
    before = old.path.read_bytes()
    assert old.check() and old.path.read_bytes() == before
    copy = Gallery(tmp_path / "copy.db")
    old.backup(copy.path)
    assert sql(old, "PRAGMA user_version") == sql(copy, "PRAGMA user_version") == [(1,)]
    assert old.log()[-1].event == "backup" and copy.verify("ann", *ANN)


def test_a_read_only_old_file_can_be_read_checked_and_restored(old, tmp_path, monkeypatch):
    before, connect = old.path.read_bytes(), connection.connect

    def read_only(path, mode="mode=rw"):  # permissions would not bind the root user
        return connect(path, mode.replace("rw", "ro") if path == old.path else mode)

    monkeypatch.setattr(connection, "connect", read_only)
    monkeypatch.setattr(os, "access", lambda path, mode: path != old.path)
    assert old.check().samples == 5 and len(old.subjects()) == 3 and len(old.log()) == 6
    assert len(old.samples("ann")) == 2 and len(old.duplicates()) == 1 and old.rules.fmr == 1e-6
    with pytest.raises(GalleryError, match="write access"):
        old.verify("ann", *ANN)
    old.backup(tmp_path / "restored.db")
    assert Gallery(tmp_path / "restored.db").verify("ann", *ANN)
    assert old.path.read_bytes() == before


def test_a_damaged_log_entry_goes_when_the_log_is_pruned(staff, pair):
    sql(staff, "UPDATE log SET time = time * 2 WHERE id = 2")
    with pytest.raises(DamageError, match="log"):
        staff.log()
    assert staff.verify("annabel", *pair(1, 2))
    assert staff.prune_log(datetime.now(UTC) + timedelta(seconds=2)) == 5 and staff.check()


def test_a_backup_refuses_damage_and_leaves_no_file(staff, tmp_path):
    sql(staff, "UPDATE samples SET template = zeroblob(length(template)) WHERE id = 1")
    with pytest.raises(DamageError, match=r"staff\.db: damaged: 'annabel'.*No backup"):
        staff.backup(tmp_path / "copy.db")
    assert list(tmp_path.iterdir()) == [staff.path]


def test_a_backup_keeps_clear_of_journals(staff, tmp_path):
    (tmp_path / "copy.db-journal").write_text("left by a crash")
    for name in ("copy.db", "staff.db-journal"):
        with pytest.raises(GalleryError, match="journal"):
            staff.backup(tmp_path / name)


def test_a_killed_backup_leaves_nothing_under_its_name_and_the_next_clears_up(staff, tmp_path):
    script = f"""
import os, sys, irisfuse
from irisfuse.gallery.store import integrity
integrity.checked = lambda *_, **__: os.kill(os.getpid(), {int(signal.SIGKILL)})
irisfuse.Gallery(sys.argv[1]).backup(sys.argv[2])"""
    copy = tmp_path / "copy.db"
    assert subprocess.run([sys.executable, "-c", script, staff.path, copy]).returncode == -9
    assert not copy.exists() and len(list(tmp_path.iterdir())) == 2
    staff.backup(copy)
    assert sorted(tmp_path.iterdir()) == [copy, staff.path]


def test_a_header_that_forbids_writing_is_damage(staff, pair, tmp_path):
    flip(staff, b"SQLite format 3", 18, 7)
    assert "header" in staff.check().problems[0]
    for call in (lambda: staff.verify("robert", *pair(2, 2)), lambda: staff.backup(tmp_path / "b")):
        with pytest.raises(DamageError):
            call()


def test_check_sees_damage_to_a_table_of_sqlites_own_that_would_stop_the_migration(old):
    flip(old, b"sqlite_sequence(name", 19, 2)
    with pytest.raises(DamageError):
        old.check()


def test_check_finds_damage_that_an_index_hides_from_a_listing(old):
    old.subjects()
    ((bucket,),) = sql(old, "SELECT bucket FROM names WHERE name = 'ann'")
    # In the row's header, the type that stands for the key 1 becomes one that SQLite reserves.
    flip(old, b"\x13\x04" + bucket.to_bytes(2) + b"ann", -2, 1)
    with pytest.raises(DamageError):
        old.verify("ann", *ANN)
    assert old.check().code == "damaged"
