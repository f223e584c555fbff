import stat

import pytest

from irisfuse import GalleryError, InputError, UnusableImageError, read_image
from irisfuse.gallery import Gallery


def counts(gallery):
    return {s.subject: (s.left, s.right) for s in gallery.subjects()}


def test_the_first_enrolment_makes_one_private_file(tmp_path, pair, eye):
    gallery = Gallery(tmp_path / "new ?#%é.db")
    done = gallery.enroll("007", [eye(1, "left"), read_image(eye(1, "left", 2))], pair(1)[1])
    assert done.created and f"new gallery at {gallery.path}" in done.notes[0]
    assert not gallery.enroll("008", *pair(2)).notes and gallery.remove("008")
    assert counts(gallery) == {"007": (2, 1)}
    assert list(tmp_path.iterdir()) == [gallery.path]
    assert stat.S_IMODE(gallery.path.stat().st_mode) == 0o600


def test_a_failed_first_enrolment_leaves_no_file(tmp_path, eye, blank):
    gallery = Gallery(tmp_path / "new.db")
    for right, error in [
        (blank, UnusableImageError),
        (tmp_path / "missing.png", InputError),
        (eye(1, "left", 2), GalleryError),
    ]:
        with pytest.raises(error):
            gallery.enroll("ann", eye(1, "left"), right)
    assert not list(tmp_path.iterdir())


def test_adding_to_a_subject_is_reported(staff, pair):
    done = staff.enroll("annabel", *pair(1, 2))
    assert not done.created
    assert (done.added, done.samples) == ({"left": 1, "right": 1}, {"left": 2, "right": 2})


def test_the_same_image_is_stored_once(staff, eye):
    done = staff.enroll("annabel", [eye(1, "left"), eye(1, "left", 2), eye(1, "left", 2)])
    assert done.added == {"left": 1, "right": 0} and len(done.notes) == 2


@pytest.mark.parametrize(
    ("subject", "left", "right", "reason"),
    [
        ("dee", [(1, "left", 2)], [], "already enrolled as the left eye of 'annabel'"),
        ("dee", [], [(1, "left", 2)], "already enrolled as the left eye of 'annabel'"),
        ("annabel", [(1, "left", 2), (4, "left")], [], "does not match the left eye"),
        ("dee", [(5, "left"), (4, "left"), (4, "left", 2)], [], "005.* does not match the other"),
        ("dee", [(4, "left")], [(4, "left", 2)], "same eye as the left"),
        ("annabel", [(1, "right", 2)], [], "same eye as the right"),
    ],
)
def test_doubtful_eyes_are_refused_unless_forced(staff, eye, subject, left, right, reason):
    images = [eye(*which) for which in left], [eye(*which) for which in right]
    before = counts(staff)
    with pytest.raises(GalleryError, match=f"{reason}.*--force"):
        staff.enroll(subject, *images)
    assert counts(staff) == before and staff.log()[-1].event == "refused"
    done = staff.enroll(subject, *images, force=True)
    assert done.added == {"left": len(left), "right": len(right)}
    assert "Stored although" in done.notes[0] and "forced" in staff.log()[-1].detail


def test_a_forced_duplicate_is_listed_until_it_is_removed(staff, pair):
    staff.enroll("ann again", *pair(1, 2), force=True)
    assert [pair.subjects for pair in staff.duplicates()] == [("annabel", "ann again")]
    assert "More than one" in staff.identify(*pair(1, 3), top=1).notes[0]
    staff.remove("annabel")
    assert staff.duplicates() == [] and staff.check()


def test_ids_are_normalised_text(staff, pair):
    hostile = "Zoe\u0308'; DROP TABLE names; --"
    staff.enroll(f" {hostile} ", *pair(4))
    assert staff.verify(hostile.replace("e\u0308", "\u00eb"), *pair(4, 2))


@pytest.mark.parametrize("subject", ["", " ", "a\x1b[2J", "a\0b", "\udc80", "x" * 201, 7, None])
def test_bad_ids_are_refused(staff, pair, subject):
    with pytest.raises(InputError, match="subject id"):
        staff.enroll(subject, *pair(4))


@pytest.mark.parametrize("left", [None, [], 3, [[1, 2]], b"a.png", ["a.png"] * 101])
def test_what_is_no_image_is_refused(staff, left):
    with pytest.raises(InputError, match="left eye"):
        staff.enroll("dee", left)
