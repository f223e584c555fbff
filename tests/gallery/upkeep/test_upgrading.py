import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from PIL import Image

from irisfuse import (
    BusyError,
    DamageError,
    Gallery,
    InputError,
    UpgradeError,
    read_image,
)
from irisfuse.gallery.enrolment.crops import pixels_of
from irisfuse.gallery.store import Store


@pytest.fixture
def keeping(tmp_path, pair):
    gallery = Gallery.create(tmp_path / "keeping.db", fmr=1e-5, keep_images=True)
    for person, name in enumerate(["annabel", "robert"], 1):
        gallery.enroll(name, *pair(person))
    return gallery


@pytest.fixture
def originals(tmp_path, pair):
    """The images of persons 1 to 3, under other names and in other formats."""
    folder = tmp_path / "originals" / "deep"
    folder.mkdir(parents=True)
    (folder / "broken.png").write_text("no image")
    for person in (1, 2, 3):
        for side, file in enumerate(pair(person)):
            Image.fromarray(read_image(file)).save(folder / f"{person}{side}.bmp")
    left, right = (Image.fromarray(read_image(file)) for file in pair(1))
    left.save(folder / "both.tif", save_all=True, append_images=[right])
    (folder / "11.bmp").unlink()
    return folder


def stored(gallery, name):
    with Store.read(gallery.path) as store:
        samples = store.samples.of(store.subjects.named(name))
        return [s.template for s in samples], [store.samples.image_of(s.id) for s in samples]


def traces(gallery, blobs):
    content = gallery.path.read_bytes()
    return [at for b in blobs for at in range(200, len(b) // 2, 300) if b[at : at + 32] in content]


def test_a_kept_image_is_a_lossless_crop_that_goes_with_its_sample(keeping, staff, eye):
    assert stored(staff, "annabel")[1] == [None, None]
    left, right = stored(keeping, "annabel")[1]
    crop, whole = pixels_of(left), read_image(eye(1, "left"))
    assert crop.size < whole.size and crop[len(crop) // 2].tobytes() in whole.tobytes()
    keeping.remove("annabel", unit="left")
    assert not traces(keeping, [left]) and traces(keeping, [right])
    keeping.set_retention(keep_images=False)
    assert b"IDAT" not in keeping.path.read_bytes() and not traces(keeping, [right])
    assert keeping.check() and not keeping.samples("robert")[0].image


def test_a_damaged_image_is_reported_and_can_be_removed(keeping):
    with closing(sqlite3.connect(keeping.path, isolation_level=None)) as db:
        db.execute("UPDATE images SET png = zeroblob(length(png)) WHERE id = 1")
    assert "'annabel': kept image 1" in keeping.check().problems[0]
    with pytest.raises(DamageError):
        keeping.upgrade()
    keeping.remove("annabel")
    assert keeping.check()


def test_kept_images_carry_everything_but_the_old_templates(keeping, pair, other_model):
    keeping.enroll("gone", *pair(3))
    keeping.enroll("twin", pair(2, 3)[0], force=True, until="2999-01-01")
    keeping.remove("gone")
    door = Gallery(keeping.path)
    assert door.identify(*pair(1, 2))
    old, images = stored(keeping, "annabel")
    before = keeping.subjects(), keeping.rules, keeping.duplicates(), keeping.log()
    done = keeping.upgrade(other_model)
    assert (done.subjects, done.samples, done.dropped) == (3, 5, ())
    assert (keeping.subjects(), keeping.rules, keeping.duplicates(), keeping.log()[:-1]) == before
    assert keeping.check() and not traces(keeping, old) and stored(keeping, "annabel")[1] == images
    assert door.identify(*pair(1, 2)).subject == "annabel" and not door.verify("robert", *pair(1))
    new = stored(keeping, "annabel")[0]
    keeping.remove("annabel")
    assert keeping.check() and not traces(keeping, new + images)


def test_it_stops_at_a_missing_image_unless_told_to_drop(staff, originals, other_model, run, pair):
    for name in ("21", "30", "31"):
        (originals / f"{name}.bmp").unlink()
    before = staff.path.read_bytes()
    with pytest.raises(UpgradeError, match="'robert', 'cynthia'") as raised:
        staff.upgrade(other_model, originals.parent)
    assert [lost.unit for lost in raised.value.lost] == ["right", "left", "right"]
    refused = run("gallery", "upgrade", "--gallery", staff.path, "--json")
    assert refused.exit_code == 2 and len(json.loads(refused.stdout)["lost"]) == 6
    with pytest.raises(InputError, match="not one sample"):
        staff.upgrade(drop=True)
    assert staff.path.read_bytes() == before
    assert staff.upgrade(other_model, originals, drop=True).erased == ("cynthia",)
    assert staff.check() and staff.verify("robert", *pair(2, 2))
    assert b"cynthia" not in staff.path.read_bytes()


def test_an_enrolment_during_an_upgrade_is_carried_too(keeping, pair, other_model):
    def progress(task, done, total):
        if done == 4 and len(keeping.subjects()) == 2:
            Gallery(keeping.path).enroll("late", *pair(3))

    assert keeping.upgrade(other_model, progress=progress, workers=1).subjects == 3
    assert keeping.verify("late", *pair(3, 2))


def test_a_call_that_spans_an_upgrade_decides_nothing(keeping, other_model):
    with pytest.raises(BusyError, match="upgraded"), Store.open(keeping.path) as store:
        store.settings.model()
        keeping.upgrade(other_model)
        with store.reading():
            pass


def test_a_released_gallery_moves_by_its_images_and_then_keeps_them(tmp_path, run):
    old = Path(__file__).parents[1] / "formats/1"
    gallery = Gallery(shutil.copy(old / "gallery.db", tmp_path))
    for image in old.glob("enrolled-*.png"):  # another OpenCV would render them a little otherwise
        shutil.copy(image, tmp_path)
    at = "--gallery", gallery.path
    assert run("gallery", "set", "--keep-images", *at).exit_code == 0
    assert "Erased 007" in run("gallery", "upgrade", "--images", tmp_path, "--drop", *at).stdout
    assert run("gallery", "upgrade", *at).exit_code == 0
    assert f"Encoders: {', '.join(gallery.encoders)}" in run("gallery", "show", *at).stdout
    assert gallery.verify("ann", old / "ann-left.png", old / "ann-right.png")
