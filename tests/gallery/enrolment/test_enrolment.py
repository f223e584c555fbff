import stat
from functools import partial

import numpy as np
import pytest

from irisfuse import (
    DuplicateError,
    GalleryError,
    IdentityError,
    InputError,
    IrisFuseError,
    UnusableImageError,
    read_image,
)
from irisfuse.gallery import Gallery
from irisfuse.gallery.enrolment import duplicates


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


@pytest.mark.parametrize(
    ("turn", "word"),
    [(np.fliplr, "mirrored"), (np.flipud, "top to bottom"), (np.flip, "upside down")],
)
@pytest.mark.parametrize("side", ["left", "right"])
def test_a_flipped_image_does_not_enrol_a_person_twice(staff, eye, turn, word, side):
    image = turn(read_image(eye(1, "left", 2)))
    with pytest.raises(DuplicateError, match=f"left eye of 'annabel'.*{word}"):
        staff.enroll("again", **{side: image})
    assert staff.enroll("dee", **{side: turn(read_image(eye(4, "left")))}).created
    with pytest.raises(DuplicateError, match=f"'dee'.*{word}"):
        staff.enroll("dee again", eye(4, "left", 2))
    staff.enroll("again", **{side: image}, force=True)
    assert [pair.subjects for pair in staff.duplicates()] == [("annabel", "again")]


def test_the_flipped_probes_count_towards_the_false_alarm_rate(staff, pair, monkeypatch):
    rates = []
    monkeypatch.setattr(duplicates, "FALSE_ALARM_RATE", 1e-9)
    monkeypatch.setattr(duplicates, "reachable", lambda *given: rates.append(given[2]) or 9)
    staff.enroll("dee", *pair(4))
    assert set(rates) == {1e-9 / (2 * 4 * 6)}


@pytest.mark.parametrize(("had", "new"), [("left", "right"), ("right", "left")])
def test_a_first_eye_needs_the_enrolled_one_beside_it(staff, eye, had, new):
    staff.enroll("dee", **{had: eye(4, had)})
    with pytest.raises(IdentityError, match=f"only the {had} eye enrolled.*--force"):
        staff.enroll("dee", **{new: eye(5, new)})
    with pytest.raises(IdentityError):
        staff.enroll("dee", **{had: eye(5, had), new: eye(5, new)})
    for images in ({had: eye(4, had)}, {had: eye(4, had, 2)}, {"force": True}):
        assert staff.enroll("dee", **{new: eye(4, new)}, **images).added[new] == 1
        staff.remove("dee", unit=new)


@pytest.mark.parametrize("side", ["left", "right"])
def test_an_error_about_an_array_names_the_eye(staff, blank, side):
    for call in (partial(staff.enroll, "dee"), partial(staff.verify, "robert"), staff.identify):
        for image in (blank, np.zeros(3)):
            with pytest.raises(IrisFuseError, match=f"^the {side} eye's array: "):
                call(**{side: image})


def test_an_enrolment_that_a_rival_overtakes_is_checked_again(staff, pair, monkeypatch):
    advance = duplicates.DuplicateSearch.advance

    def overtaken(search, store):
        monkeypatch.undo()
        Gallery(staff.path).enroll("dee", *pair(5))
        advance(search, store)

    monkeypatch.setattr(duplicates.DuplicateSearch, "advance", overtaken)
    with pytest.raises(IdentityError, match="does not match"):
        staff.enroll("dee", *pair(4))
