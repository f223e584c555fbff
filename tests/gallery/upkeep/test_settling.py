import pytest

from irisfuse import GalleryError, IdentityError, InputError


def test_a_join_moves_samples_images_pairs_and_log_and_erases_the_id(staff, pair, run):
    staff.set_retention(keep_images=True)
    staff.enroll("bobbie", *pair(2, 2), force=True, until="2999-01-01")
    staff.enroll("third", pair(2, 3)[0], force=True)
    staff.dismiss("third", "robert")
    done = run("gallery", "join", "robert", "bobbie", "--gallery", staff.path)
    assert done.exit_code == 0 and "2999-01-01" in done.stderr
    assert [s.image for s in staff.samples("robert")] == [False, True, False, True]
    assert [set(p.subjects) for p in staff.duplicates()] == [{"robert", "third"}]
    assert [e.event for e in staff.log("robert")].count("enroll") == 2
    assert staff.check() and b"bobbie" not in staff.path.read_bytes()
    assert staff.verify("robert", *pair(2, 3))


def test_two_people_or_swapped_eyes_are_joined_only_by_force(staff, pair):
    staff.enroll("swapped", *reversed(pair(2, 2)), force=True)
    before = staff.path.read_bytes()
    for other in ("annabel", "swapped"):
        with pytest.raises(IdentityError, match="Nothing was changed"):
            staff.join("robert", other)
    with pytest.raises(InputError, match="given twice"):
        staff.join("robert", "robert")
    assert staff.path.read_bytes() == before
    assert staff.join("robert", "annabel", force=True).notes and "forced" in staff.log()[-1].detail


def test_a_false_alarm_is_dismissed_and_both_subjects_stay(staff, pair, run):
    staff.enroll("bobbie", *pair(2, 2), force=True)
    assert run("gallery", "dismiss", "bobbie", "robert", "--gallery", staff.path).exit_code == 0
    assert not staff.duplicates() and len(staff.subjects()) == 4 and staff.check()
    with pytest.raises(GalleryError, match="not listed as a pair"):
        staff.dismiss("robert", "bobbie")
