import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from irisfuse import (
    DamageError,
    Gallery,
    GalleryError,
    InputError,
    NoGalleryError,
    open_model,
    read_image,
)
from irisfuse.gallery.store import BLOCK_SAMPLES, SampleContent, Store
from irisfuse.gallery.upkeep import template_search


def roster(gallery):
    return {s.subject: s.left + s.right for s in gallery.subjects()}


def tilted(file):
    return np.asarray(Image.fromarray(read_image(file)).rotate(15, Image.Resampling.BILINEAR))


def test_a_merge_adds_extends_and_reports_and_a_second_does_nothing(staff, site, pair):
    site.enroll("annabel", *pair(1, 2))
    site.enroll("robert", *pair(4))
    site.enroll("cindy", right=tilted(pair(3, 2)[0]))
    site.enroll("edgar", *pair(5), until="2999-01-01")
    site.enroll("ed", pair(5, 2)[0], force=True)
    theirs = site.path.read_bytes()
    done = staff.merge(site.path)
    assert (done.created, done.extended) == (("cindy", "edgar", "ed"), ("annabel",))
    assert [clash.subject for clash in done.conflicts] == ["robert"]
    assert {p.subjects for p in done.duplicates} == {("cynthia", "cindy"), ("edgar", "ed")}
    expected = {"annabel": 4, "robert": 2, "cynthia": 2, "cindy": 1, "edgar": 2, "ed": 1}
    assert roster(staff) == expected and staff.check() and site.path.read_bytes() == theirs
    assert staff.verify("edgar", *pair(5, 3)) and not staff.verify("robert", *pair(4, 2))
    assert {s.subject: s.until for s in staff.subjects()}["edgar"] == "2999-01-01"
    staff.dismiss("cindy", "cynthia")
    assert staff.merge(site).stored == 0 and len(staff.duplicates()) == 1


def test_two_eyes_that_are_too_weak_alone_are_found_together(staff, site, pair, monkeypatch):
    site.enroll("bob", *pair(2, 2))
    site.enroll("cindy", pair(3, 2)[0])
    alone = max(eye.score for eye in staff.verify("robert", *pair(2, 2)).units.values())
    alone = max(alone, staff.verify("cynthia", pair(3, 2)[0]).score)
    monkeypatch.setattr(template_search, "DEFAULT_FMR", 10 ** -(alone + 2))
    (found,) = staff.merge(site).duplicates
    assert found.subjects == ("robert", "bob") and found.score > alone + 2


def test_one_id_with_no_eye_in_common_is_left_out(staff, site, pair):
    staff.remove("robert", unit="right")
    site.enroll("robert", right=pair(4)[1])
    assert "can't be checked" in staff.merge(site).conflicts[0].reason


def test_what_was_erased_here_stays_out(staff, site, pair):
    site.enroll("annabel", *pair(1, 2))
    site.enroll("bob", *pair(2))
    site.enroll("cynthia", *pair(3))
    site.enroll("dora", *pair(4))
    staff.remove("annabel")
    staff.remove("robert")
    staff.remove("cynthia", unit="left")
    assert staff.merge(site).erased_here == ("annabel", "bob")
    site.remove("dora")
    assert staff.merge(site).erased_there == ("dora",)
    assert roster(staff) == {"cynthia": 1, "dora": 2} and b"annabel" not in staff.path.read_bytes()


def test_a_join_or_a_rename_at_either_site_is_not_undone(staff, site, pair):
    for name, images in {"ann": pair(1, 2), "dora": pair(4), "ed": pair(5)}.items():
        site.enroll(name, *images)
    staff.merge(site)
    staff.join("annabel", "ann")
    staff.rename("dora", "dorothy")
    site.rename("ed", "edgar")
    site.enroll("ann", pair(1, 3)[0])
    done = staff.merge(site)
    assert (done.created, done.extended, done.stored) == ((), ("annabel",), 1)


def test_somebody_who_is_enrolled_during_a_merge_is_compared_too(staff, site, pair):
    site.enroll("dora", *pair(4))

    def progress(task, done, total):
        if not done:
            Gallery(staff.path).enroll("late", *pair(4, 2))

    assert staff.merge(site, progress=progress).duplicates[0].subjects == ("late", "dora")


def test_a_large_gallery_is_searched_by_sketches(staff, site, pair):
    rng, form = np.random.default_rng(0), staff.model.pipeline.forms["left"]
    record = np.frombuffer(form.to_bytes(), form.record_type).copy()
    with Store.open(staff.path) as store, store.writing():
        store._db.execute("INSERT INTO samples (id) VALUES (?)", (BLOCK_SAMPLES,))
        for number in range(100):
            for bits in (record[part]["words"][:, 0] for part in form.bit_parts):
                bits[:] = rng.bit_generator.random_raw(bits.shape)
            store.add_samples(str(number), [SampleContent("left", 1, b"", record.tobytes())])
        assert template_search.TemplateSearch(store, staff.model, 1)._sketched
    site.enroll("bob", tilted(pair(2, 2)[0]))
    assert [pair.subjects for pair in staff.merge(site).duplicates] == [("robert", "bob")]


def test_templates_that_cannot_be_turned_are_compared_upright_with_a_note(staff, tmp_path, pair):
    recipe = staff.model.pipeline.recipe.changed(encoders=["masek"], template_fuser="concatenate")
    model = open_model(recipe)
    first, second = (Gallery.create(tmp_path / name, model) for name in "ab")
    first.enroll("ann", *pair(1))
    second.enroll("annie", *pair(1))
    done = first.merge(second)
    assert done.duplicates[0].subjects == ("ann", "annie") and "can't be turned" in done.notes[0]


def test_only_another_gallery_of_the_same_model_is_merged(staff, tmp_path, other_model):
    with pytest.raises(GalleryError, match="another model"):
        staff.merge(Gallery.create(tmp_path / "other.db", other_model))
    with pytest.raises(InputError, match="itself"):
        staff.merge(staff.path)
    with pytest.raises(NoGalleryError):
        staff.merge(tmp_path / "typo.db")


@pytest.mark.parametrize("damaged", ["staff", "site"])
def test_damage_stops_a_merge_and_names_its_file(staff, site, pair, damaged):
    site.enroll("dora", *pair(4))
    with Store.open({"staff": staff, "site": site}[damaged].path) as store:
        store._db.execute("UPDATE samples SET template = zeroblob(length(template)) WHERE id = 1")
    with pytest.raises(DamageError, match=rf"{damaged}\.db: damaged"):
        staff.merge(site)
    assert len(staff.subjects()) == 3


def test_a_released_gallery_is_read_without_being_migrated(tmp_path):
    old = Path(__file__).parents[1] / "formats/1/gallery.db"
    first, second = (Gallery(shutil.copy(old, tmp_path / name)) for name in "ab")
    new = Gallery.create(tmp_path / "new.db", first.model)
    assert len(new.merge(second).duplicates) == 1 and second.path.read_bytes() == old.read_bytes()
    assert roster(new) == roster(first) and new.check()


def test_the_command_takes_the_other_key_and_carries_kept_images(staff, tmp_path, pair, run):
    site = Gallery.create(tmp_path / "site.db", passphrase="theirs", keep_images=True)
    site.enroll("dora", *pair(4))
    staff.set_retention(keep_images=True)
    command = "gallery", "merge", site.path, "--gallery", staff.path, "--json"
    assert "IRISFUSE_OTHER_PASSPHRASE" in run(*command).stderr
    done = run(*command, env={"IRISFUSE_OTHER_PASSPHRASE": "theirs"})
    assert json.loads(done.stdout)["created"] == ["dora"] and "this one is not" in done.stderr
    assert all(sample.image for sample in staff.samples("dora"))
