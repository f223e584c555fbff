import io
import json
import math

import numpy as np
import pytest
from PIL import Image

from irisfuse import GalleryError, IdentityError, InputError, Model, UnusableImageError, read_image
from irisfuse.core.imaging.images import MAX_FRAMES
from irisfuse.core.imaging.records.writing import iso_record
from irisfuse.gallery import Gallery
from irisfuse.gallery.capture import sources
from irisfuse.gallery.verification import cost_of_try


def paged(path, images):
    first, *others = (Image.fromarray(read_image(image)) for image in images)
    first.save(path, save_all=True, append_images=others)
    return path


def test_bytes_files_and_pictures_score_as_the_path(staff, eye):
    path = eye(1, "left", 2)
    score, content = staff.verify("annabel", path).score, path.read_bytes()
    for image in (content, io.BytesIO(content), Image.fromarray(read_image(path))):
        assert staff.verify("annabel", image).score == score
    with pytest.raises(InputError, match=r"cv2\.imread"):
        staff.verify("annabel", [None])


def test_a_record_and_a_frame_of_both_eyes_score_as_their_images(staff, pair, run, tmp_path):
    left, right = map(read_image, pair(1, 2))
    (tmp_path / "a.iso").write_bytes(iso_record([("right", right), ("left", left)]))
    Image.fromarray(np.hstack([right, left])).save(tmp_path / "a.png")
    score = staff.verify("annabel", left, right).score
    for option in (("--record", tmp_path / "a.iso"), ("--both", tmp_path / "a.png")):
        done = run("verify", "annabel", *option, "-g", staff.path, "--json")
        assert json.loads(done.stdout)["score"] == pytest.approx(score)
        assert run("identify", *option, "-g", staff.path).exit_code == 0


def test_a_record_of_the_other_eye_or_of_no_named_eye_is_refused(staff, eye):
    image = read_image(eye(1, "right", 2))
    for call in (staff.verify, staff.enroll):
        with pytest.raises(InputError, match="labelled as the right eye"):
            call("annabel", iso_record([("right", image)]))
        with pytest.raises(InputError, match="does not say which eye"):
            call("annabel", record=iso_record([(None, image)]))


def test_a_data_set_without_sides_is_not_imported(staff, eye, run, tmp_path):
    (folder := tmp_path / "set").mkdir()
    (folder / "dee-L-1.png").write_bytes(eye(4, "left").read_bytes())
    with pytest.raises(InputError, match="which eye"):
        staff.import_dataset(folder, pattern="{subject}-L-{sample}.png")
    pattern = "--pattern", "{subject}-{unit}-{sample}.png"
    done = run("gallery", "import", folder, *pattern, "--workers", 1, "-g", staff.path)
    assert done.exit_code == 0 and "{unit}" in done.stderr and staff.samples("dee")


def test_kept_images_are_exported_as_records(staff, pair, tmp_path):
    with pytest.raises(InputError, match="No image of 'annabel' is kept"):
        staff.export("annabel", tmp_path / "out", records=True)
    staff.set_retention(keep_images=True)
    staff.enroll("dee", *pair(4))
    files = staff.export("dee", tmp_path / "out", records=True)
    found = staff.verify("dee", record=[file for file in files if file.suffix == ".iso"])
    assert found and list(found.units) == ["left", "right"]


def test_a_blink_in_a_list_is_dropped_and_named(staff, eye, blank):
    done = staff.enroll("dee", [eye(4, "left"), blank, eye(4, "left", 2)])
    assert done.added["left"] == 2 and "array, number 2" in done.notes[0]
    with pytest.raises(UnusableImageError):
        staff.enroll("eve", iter([blank, blank]))


def test_the_best_frames_of_a_stream_are_enrolled(staff, eye, blank, tmp_path):
    frames = [np.roll(read_image(eye(4, "left", n)), by) for n in (1, 2, 3) for by in (0, 2)]
    done = staff.enroll("dee", paged(tmp_path / "a.tif", [blank, *frames]))
    assert done.added["left"] == 3 and "Of 6 good left frames" in done.notes[1]
    assert staff.identify(iter([blank, *frames])).subject == "dee"
    staff.remove("dee")
    for mixed in ([eye(5, "left"), *frames], [*frames, eye(5, "left")]):
        with pytest.raises(IdentityError, match=r"005.*does not match"):
            staff.enroll("dee", iter(mixed))


def test_an_upgrade_finds_the_eyes_in_a_frame_of_both(pair, tmp_path):
    (folder := tmp_path / "images").mkdir()
    frames = [np.hstack([read_image(path) for path in pair(4, n)[::-1]]) for n in (1, 2)]
    gallery = Gallery(tmp_path / "a.db")
    assert gallery.enroll("dee", both=paged(folder / "a.tif", frames)).added["right"] == 2
    assert gallery.upgrade(images=folder, workers=1).samples == 4


def test_a_stream_stops_at_its_first_match_and_pays_for_each_try(staff, eye, blank):
    own = eye(1, "left", 2)
    frames = iter([blank, eye(4, "left"), own, "never read"])
    found = staff.verify("annabel", frames)
    assert found and list(frames) == ["never read"]
    assert found.score == pytest.approx(staff.verify("annabel", own).score - math.log10(20))
    assert not staff.verify("annabel", (eye(4, "left", n) for n in (1, 2, 3)))


def test_the_tries_of_the_longest_stream_spend_no_more_than_the_rate():
    assert sum(10 ** -cost_of_try(n) for n in range(1, MAX_FRAMES + 1)) <= 1


def test_a_stream_that_gives_no_try_says_why(staff, eye, blank, monkeypatch):
    with pytest.raises(InputError, match="No image"):
        staff.verify("annabel", iter([]))
    with pytest.raises(UnusableImageError):
        staff.verify("annabel", iter([blank]))
    staff.remove("annabel", unit="right")
    with pytest.raises(GalleryError, match="no right eye enrolled"):
        staff.verify("annabel", right=iter([eye(1, "right", 2)]))
    monkeypatch.setattr(sources, "MAX_FRAMES", 2)
    with pytest.raises(InputError, match="More than 2 frames"):
        staff.verify("annabel", iter([blank] * 3))


def test_both_eyes_must_match_in_streams_too(staff, pair, eye, blank):
    staff.set(policy="both")
    left, right = pair(1, 2)
    assert staff.verify("annabel", iter([left, blank]), iter([blank, right]))
    assert not staff.verify("annabel", iter([left]), eye(4, "right"))
    with pytest.raises(InputError, match="both eyes"):
        staff.verify("annabel", iter([left]))


def test_an_eye_that_is_removed_during_a_stream_does_not_count(staff, eye, monkeypatch):
    def overtaken(*given):
        monkeypatch.undo()
        staff.remove("annabel", unit="left")
        return Model.decide(*given)

    monkeypatch.setattr(Model, "decide", overtaken)
    assert not staff.verify("annabel", iter([eye(1, "left", 2)]), eye(9, "right"))
