import pytest

from irisfuse import DuplicateError, IrisFuseError, UnknownSubjectError


def test_refusals_unusable_attempts_and_backups_are_logged_without_ids(staff, pair, blank):
    for call in (
        lambda: staff.enroll("dorothea", *pair(1, 2)),
        lambda: staff.enroll("robert", *pair(4)),
        lambda: staff.enroll("robert", blank),
        lambda: staff.verify("robert", blank),
        lambda: staff.identify(blank),
        lambda: staff.verify("dorothea", *pair(1, 2)),
    ):
        with pytest.raises(IrisFuseError):
            call()
    staff.backup(staff.path.with_name("monday.db"))
    assert [(e.event, e.subject, e.detail) for e in staff.log(last=7)] == [
        ("refused", None, f"enroll: {DuplicateError.code}"),
        ("refused", "robert", "enroll: identity_conflict"),
        ("refused", "robert", "enroll: no_iris"),
        ("unusable", "robert", "verify: no_iris"),
        ("unusable", None, "identify: no_iris"),
        ("refused", None, f"verify: {UnknownSubjectError.code}"),
        ("backup", None, ""),
    ]
    assert not any(word in staff.path.read_bytes() for word in (b"dorothea", b"monday"))
