import json
import shutil
import sqlite3
import stat
from contextlib import closing

import apsw
import pytest

from irisfuse import BusyError, DamageError, Gallery, GalleryKeyError, InputError
from irisfuse.cli import gallery_options
from irisfuse.core.writing import write_file
from irisfuse.gallery.store import Access, KeySource, Store

KEY = "correct horse é"


@pytest.fixture
def locked(staff):
    staff.rekey(KEY)
    return staff


@pytest.fixture
def traces(staff):
    with Store.read(staff.path) as store:
        stored = store.samples.of(store.subjects.named("annabel"))
    return [b"annabel", b"CREATE TABLE", b"SQLite", *(s.template[200:232] for s in stored)]


def test_nothing_can_be_read_in_the_file_or_its_backup(traces, locked, pair, tmp_path):
    locked.backup(tmp_path / "copy.db")
    assert len(list(tmp_path.iterdir())) == 2
    for file in tmp_path.iterdir():
        assert not any(trace in file.read_bytes() for trace in traces)
        assert stat.S_IMODE(file.stat().st_mode) == 0o600
        assert Gallery(file, passphrase=KEY).verify("annabel", *pair(1, 2))
        with pytest.raises(InputError, match="this is a gallery"):
            write_file(file, b"")


@pytest.mark.parametrize(("key", "message"), [(None, "no key was given"), ("nope", "wrong key")])
def test_a_bad_key_is_named_and_spares_the_journal_of_a_crash(
    traces, locked, pair, tmp_path, key, message
):
    crashed = tmp_path / "crashed.db"
    with Store.open(locked.path, Access(KeySource(KEY))) as store, store.writing():
        store.erase_samples(store.subjects.named("annabel"), [1, 2])
        store._db.cache_flush()
        for end in ("", "-journal"):
            shutil.copy(f"{locked.path}{end}", f"{crashed}{end}")
    journal = (tmp_path / "crashed.db-journal").read_bytes()
    assert len(journal) > 16384 and not any(trace in journal for trace in traces)
    for gallery in (Gallery(file, passphrase=key) for file in (crashed, locked.path)):
        for call in (gallery.subjects, gallery.check, lambda g=gallery: g.enroll("x", *pair(4))):
            with pytest.raises(GalleryKeyError, match=message) as raised:
                call()
            assert "damage" not in str(raised.value)
    assert Gallery(crashed, passphrase=KEY).verify("annabel", *pair(1, 2))


@pytest.mark.parametrize("place", [9000, 16384 + 9000, None])
def test_damage_is_not_taken_for_a_wrong_key(locked, place):
    content = bytearray(locked.path.read_bytes())
    if place:
        content[place] ^= 1
    locked.path.write_bytes(content if place else content[:100_000])
    for call in (lambda: Gallery(locked.path, passphrase=KEY).model, lambda: locked.rekey("new")):
        with pytest.raises(DamageError):
            call()


def test_the_librarys_own_derivation_opens_it_and_erasure_is_complete(traces, locked):
    locked.remove("annabel")
    with closing(apsw.Connection(str(locked.path))) as db:
        db.pragma("cipher", "aegis")
        db.pragma("key", KEY)
        content = db.serialize("main")
    assert b"robert" in content and not any(trace in content for trace in traces[:1] + traces[3:])


def test_a_key_can_be_changed_and_taken_off(locked, pair, tmp_path):
    file, link = tmp_path / "key", tmp_path / "link.db"
    file.write_text("e\u0301\r\n")
    link.symlink_to(locked.path)
    locked.path.chmod(0o660)
    Gallery(link, passphrase=KEY).rekey(key_file=file)
    assert link.is_symlink() and stat.S_IMODE(locked.path.stat().st_mode) == 0o660
    with pytest.raises(GalleryKeyError):
        locked.subjects()
    gallery = Gallery(locked.path, passphrase="\xe9")
    assert gallery.identify(*pair(2, 2)).subject == "robert"
    with pytest.raises(InputError, match="Give either"):
        gallery.rekey()
    gallery.rekey(decrypt=True)
    changes = [entry.detail for entry in gallery.log() if entry.event == "rekey"]
    assert changes == ["encrypted", "new key", "decrypted"]
    with closing(sqlite3.connect(locked.path)) as db:
        assert db.execute("SELECT count(*) FROM names").fetchone() == (3,)


def test_a_call_that_spans_a_rekey_writes_nothing_to_the_old_file(staff):
    with pytest.raises(BusyError, match="replaced"), Store.open(staff.path) as store:
        Gallery(staff.path).rekey(KEY)
        with store.writing():
            store.log.add("verify")


def test_the_next_change_deletes_what_a_killed_rekey_left(staff, tmp_path):
    shutil.copy(staff.path, f"{staff.path}-rekey")
    staff.remove("annabel")
    assert list(tmp_path.iterdir()) == [staff.path]


def test_the_commands_take_a_key_from_the_environment_or_a_file(run, pair, tmp_path):
    at, (left, _) = ("--gallery", tmp_path / "new.db"), pair(1)
    refused = run("gallery", "init", "--encrypt", *at)
    assert refused.exit_code == 2 and "loses everyone" in refused.stderr
    assert not list(tmp_path.iterdir())
    key = {"IRISFUSE_PASSPHRASE": KEY}
    assert "It is encrypted" in run("enroll", "ann", "--left", left, *at, env=key).stderr
    assert run("gallery", "rekey", *at, env=key).exit_code == 2
    assert run("gallery", "rekey", *at, env=key | {"IRISFUSE_NEW_PASSPHRASE": "2"}).exit_code == 0
    wrong = run("verify", "ann", "--left", left, *at, "--json", env=key)
    assert (wrong.exit_code, json.loads(wrong.stdout)["code"]) == (2, "wrong_key")
    file = tmp_path / "key"
    assert "key file can't be read" in run("gallery", "list", *at, "--key-file", file).stderr
    file.write_text("2\n")
    assert run("verify", "ann", "--left", left, *at, "--key-file", file, env=key).exit_code == 0
    both = run("gallery", "list", *at, env=key | {"IRISFUSE_KEY_FILE": str(file)})
    assert "are both set" in both.stderr


def test_a_terminal_is_asked_for_the_key(run, tmp_path, monkeypatch):
    monkeypatch.setattr(gallery_options, "_at_terminal", lambda: True)
    at = "--gallery", tmp_path / "new.db"
    assert "Encrypted: yes" in run("gallery", "init", "--encrypt", *at, input="one\none\n").stdout
    assert run("gallery", "rekey", *at, input="one\ntwo\ntwo\n").exit_code == 0
    assert [run("gallery", "list", *at, input=f"{k}\n").exit_code for k in ("one", "two")] == [2, 0]
