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


def test_an_entry_names_the_user_or_the_door(staff, pair, run):
    staff.acting_as("east door").verify("robert", *pair(2, 2))
    at = "--gallery", staff.path
    run("gallery", "set", "--fmr", "1e-5", *at, env={"IRISFUSE_ACTOR": "night shift"})
    run("verify", "nobody", "--left", pair(2)[0], "--actor", "west door", *at)
    staff.remove("robert")
    actors = [entry.actor for entry in staff.log(last=4)]
    assert actors == ["east door", "night shift", "west door", staff.path.owner()]
    assert "west door" in run("gallery", "log", *at).stdout
    assert run("gallery", "list", "--actor", "a\nb", *at).exit_code == 2
