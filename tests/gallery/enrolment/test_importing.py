import os
import shutil
import sqlite3
from contextlib import closing

import pytest
from PIL import Image, ImageOps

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


def test_a_first_right_eye_is_imported_only_beside_the_enrolled_left(staff, folder, eye):
    staff.enroll("004", left=eye(9, "left"))
    staff.enroll("005", left=eye(5, "left"))
    shutil.rmtree(folder / "004/left")
    for number in (2, 3):
        (folder / f"005/left/{number}.png").unlink()
    done = staff.import_dataset(folder)
    assert done.extended == ("005",)
    assert [s.path for s in done.skipped] == [f"004/right/{n}.png" for n in (1, 2, 3)]
    assert "only the left eye enrolled" in done.skipped[0].reason
    assert staff.log("004")[-1].detail == "import: identity_conflict"


def test_a_mirrored_duplicate_is_reported(staff, folder):
    for file in folder.glob("001/*/*.png"):
        ImageOps.mirror(Image.open(file)).save(file)
    assert [pair.subjects for pair in staff.import_dataset(folder).duplicates] == [
        ("annabel", "001")
    ]


def test_what_was_removed_stays_out_of_an_import_but_can_be_enrolled(tmp_path, folder, eye):
    shutil.copy(eye(9, "left"), folder / "004/left/stranger.png")  # skipped, and so never removed
    gallery = Gallery(tmp_path / "new.db")
    assert str(gallery.path) in gallery.import_dataset(folder).notes[0]
    gallery.remove("004")
    gallery.remove("005", unit="right")
    (folder / "004").rename(folder / "renamed")
    done = gallery.import_dataset(folder)
    assert (done.stored, done.removed, done.already_enrolled, done.notes) == (0, 10, 9, ())
    assert len(done.skipped) == 10 and all("removed" in s.reason for s in done.skipped)
    assert [(s.subject, s.right) for s in gallery.subjects()] == [("001", 3), ("005", 0)]
    assert gallery.enroll("004", eye(4, "left")).created
    assert gallery.import_dataset(folder).stored == 0


def test_even_a_damaged_sample_stays_out_once_it_is_removed(tmp_path, folder):
    gallery = Gallery(tmp_path / "new.db")
    gallery.import_dataset(folder)
    with closing(sqlite3.connect(gallery.path, isolation_level=None)) as db:
        db.execute("UPDATE samples SET image_digest = zeroblob(8) WHERE subject = 1")
    gallery.remove("001")
    assert gallery.import_dataset(folder).removed == 6 and gallery.check()
