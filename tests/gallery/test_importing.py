import os
import shutil
import sqlite3
from contextlib import closing

import pytest
from PIL import Image

from irisfuse.core.runtime import processes
from irisfuse.gallery import Gallery


@pytest.fixture
def folder(tmp_path, eyes):
    for person in ("001", "004", "005"):
        shutil.copytree(eyes / person, tmp_path / "in" / person)
    return tmp_path / "in"


def test_every_skipped_file_is_listed_and_duplicates_are_kept(staff, folder, eye, blank):
    (folder / "004/left/broken.png").write_bytes(b"not a picture")
    Image.fromarray(blank).save(folder / "004/left/blank.png")
    shutil.copy(eye(9, "left"), folder / "004/left/0.png")
    shutil.copy(eye(9, "left"), folder / "stray.png")
    done = staff.import_dataset(folder)
    reasons = {skipped.path: skipped.reason for skipped in done.skipped}
    assert len(reasons) == 4 and {"004/left/blank.png", "stray.png"} < reasons.keys()
    assert reasons["004/left/broken.png"].startswith("not an image")
    assert reasons["004/left/0.png"].startswith("does not match the other images")
    assert (done.created, done.stored, done.already_enrolled) == (("001", "004", "005"), 18, 0)
    assert [pair.subjects for pair in done.duplicates] == [("annabel", "001")]
    assert not staff.verify("004", eye(9, "left", 2))


def test_an_interrupted_import_resumes(tmp_path, folder):
    def interrupt(task, done, total):
        if done == 8:
            raise KeyboardInterrupt

    gallery = Gallery(tmp_path / "new.db")
    with pytest.raises(KeyboardInterrupt):
        gallery.import_dataset(folder, progress=interrupt)
    assert [(s.subject, s.left, s.right) for s in gallery.subjects()] == [("001", 3, 3)]
    done = gallery.import_dataset(folder, workers=1)
    assert (done.created, done.stored, done.already_enrolled) == (("004", "005"), 12, 6)


def test_worker_processes_store_the_same_templates(folder, tmp_path, monkeypatch):
    monkeypatch.setattr(processes, "_IMAGES_PER_WORKER", 1)
    stored = []
    for workers in (1, 2):
        gallery = Gallery.create(tmp_path / f"{workers}.db")
        report = gallery.import_dataset(folder, workers=workers)
        with closing(sqlite3.connect(gallery.path)) as db:
            stored.append((report, db.execute("SELECT subject, template FROM samples").fetchall()))
    assert stored[0] == stored[1] and processes._idle[os.getpid()]


def test_another_person_under_an_enrolled_id_is_kept_out(staff, tmp_path, eye):
    rows = [(eye(4, "left"), "annabel"), (eye(2, "left", 2), "robert"), (eye(5, "left"), "a\x07")]
    manifest = tmp_path / "list.csv"
    manifest.write_text("path,subject,unit\n" + "".join(f"{p},{s},left\n" for p, s in rows))
    done = staff.import_dataset(manifest)
    assert (done.extended, done.stored, len(done.skipped)) == (("robert",), 1, 2)


def test_a_namesake_gets_no_eye_in_by_the_side_that_is_not_enrolled(staff, folder, eye):
    staff.enroll("004", left=eye(9, "left"))
    done = staff.import_dataset(folder)
    assert len(done.skipped) == 6 and not done.extended
