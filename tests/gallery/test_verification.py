import math

import pytest

from irisfuse import (
    GalleryError,
    InputError,
    Model,
    UnknownSubjectError,
    UnusableImageError,
    compare,
)


def test_the_owner_matches_and_others_do_not(staff, pair):
    decision = staff.verify("annabel", *pair(1, 2))
    assert decision and decision.threshold == 6 and not decision.notes
    assert list(decision.units) == ["left", "right"]
    for person in (2, 4):
        refused = staff.verify("annabel", *pair(person, 2))
        assert not refused and not refused.swapped


def test_one_eye_scores_as_compare_does(staff, eye):
    expected = compare(eye(1, "right"), eye(1, "right", 2), "right").score
    assert staff.verify("annabel", right=eye(1, "right", 2)).score == expected


def test_more_samples_are_paid_for(staff, eye):
    staff.enroll("annabel", eye(1, "left", 2))
    best = max(compare(eye(1, "left", n), eye(1, "left", 3)).score for n in (1, 2))
    cost = math.log10(2)
    assert staff.verify("annabel", eye(1, "left", 3)).score == pytest.approx(best - cost)


def test_an_unusable_eye_is_left_out_but_an_unreadable_one_is_an_error(staff, eye, blank):
    decision = staff.verify("annabel", eye(1, "left", 2), blank)
    assert decision and list(decision.units) == ["left"] and "right" in decision.notes[0]
    with pytest.raises(UnusableImageError):
        staff.verify("annabel", blank, blank)
    with pytest.raises(InputError, match=r"missing\.png"):
        staff.verify("annabel", eye(1, "left", 2), "missing.png")


def test_an_unknown_subject_is_an_error(staff, pair):
    with pytest.raises(GalleryError, match="No subject 'Annabel'"):
        staff.verify("Annabel", *pair(1, 2))


def test_swapped_eyes_are_said_but_never_match(staff, pair):
    decision = staff.verify("annabel", *reversed(pair(1, 2)))
    assert decision.swapped and "swapped" in decision.notes[0]
    assert not decision and decision.score < decision.threshold


def test_an_eye_that_is_not_enrolled_is_not_compared(staff, pair, eye, blank):
    staff.remove("annabel", unit="right")
    assert "none is enrolled" in staff.verify("annabel", *pair(1, 2)).notes[0]
    with pytest.raises(GalleryError, match=r"no right eye enrolled\. Give the left"):
        staff.verify("annabel", right=eye(1, "right", 2))
    with pytest.raises(GalleryError, match="swapped"):
        staff.verify("annabel", right=eye(1, "left", 2))
    with pytest.raises(UnusableImageError):
        staff.verify("annabel", blank, eye(1, "right", 2))


def test_the_both_policy_is_not_met_by_one_right_eye(staff, pair, eye, blank):
    staff.set(policy="both")
    left = eye(1, "left", 2)
    assert staff.verify("annabel", *pair(1, 2)) and staff.identify(*pair(1, 2))
    for right in (eye(4, "right"), left):
        decision = staff.verify("annabel", left, right)
        assert not decision and decision.score < decision.threshold
        assert not staff.identify(left, right)
    with pytest.raises(InputError, match="both eyes"):
        staff.verify("annabel", left)
    with pytest.raises(UnusableImageError):
        staff.verify("annabel", left, blank)
    staff.remove("annabel", unit="right")
    with pytest.raises(GalleryError, match="both eyes"):
        staff.verify("annabel", *pair(1, 2))
    assert staff.identify(*pair(1, 2)).subject is None


def test_the_rate_sets_the_threshold(staff, pair):
    assert staff.set(fmr=1e-3).fpir == 1e-3
    assert staff.verify("annabel", *pair(1, 2)).threshold == 3
    for rate in (0, -1, 0.5, math.nan):
        with pytest.raises(InputError, match="fmr"):
            staff.set(fmr=rate)
    assert staff.rules.fmr == 1e-3


@pytest.fixture
def meanwhile(monkeypatch):
    """Has something happen once, just after the next comparison."""

    def arrange(change):
        decide = Model.decide

        def overtaken(*given):
            monkeypatch.undo()
            decision = decide(*given)
            change()
            return decision

        monkeypatch.setattr(Model, "decide", overtaken)

    return arrange


def test_a_subject_who_is_removed_during_a_verification_does_not_match(staff, pair, meanwhile):
    meanwhile(lambda: staff.remove("annabel"))
    with pytest.raises(UnknownSubjectError):
        staff.verify("annabel", *pair(1, 2))
    assert [entry.event for entry in staff.log(last=2)] == ["remove", "refused"]


def test_an_eye_that_is_removed_during_a_verification_does_not_count(staff, eye, meanwhile):
    meanwhile(lambda: staff.remove("annabel", unit="left"))
    assert not staff.verify("annabel", eye(1, "left", 2), eye(9, "right"))


def test_a_subject_who_is_removed_during_a_search_is_not_named(staff, pair, meanwhile):
    meanwhile(lambda: staff.remove("annabel"))
    found = staff.identify(*pair(1, 2))
    assert not found and "annabel" not in [candidate.subject for candidate in found.candidates]
