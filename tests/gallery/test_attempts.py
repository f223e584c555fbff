from contextlib import closing
from types import SimpleNamespace

import apsw
import pytest

from irisfuse.core.errors import DamageError
from irisfuse.gallery import attempts
from irisfuse.gallery.attempts import ClaimLimit, SearchLimit, TooManyAttemptsError

ROBERT = ClaimLimit("robert", 5)


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    clock = SimpleNamespace(now=2e9, time=lambda: clock.now)
    monkeypatch.setattr(attempts, "time", clock)
    return clock


def waits(gallery, limit, *outcomes):
    """The seconds that each attempt is told to wait, or 0 if it is made."""
    told = []
    for outcome in outcomes:
        try:
            gallery.attempts.make(limit, lambda outcome=outcome: outcome)
            told.append(0)
        except TooManyAttemptsError as error:
            told.append(error.seconds)
    return told


def sql(gallery, statement):
    with closing(apsw.Connection(str(gallery.path))) as db:
        return db.execute(statement).fetchall()


@pytest.mark.parametrize("limit", [ROBERT, ClaimLimit("nobody", 5)])
def test_the_wait_doubles_up_to_an_hour_and_a_quiet_day_clears_it(staff, clock, limit):
    assert waits(staff, limit, *[False] * 4) == [0] * 4
    for wait in (30, 60, 120, 240, 480, 960, 1920, 3600, 3600):
        assert waits(staff, limit, False, True) == [0, wait]
        clock.now += wait
    clock.now += attempts.DAY
    assert waits(staff, limit, *[False] * 6) == [0] * 5 + [30]


def test_a_match_clears_the_count_and_0_is_no_limit(staff):
    assert not any(waits(staff, ROBERT, *[False] * 4, True, *[False] * 5))
    assert not any(waits(staff, ClaimLimit("robert", 0), False, False))


def test_an_outcome_is_withheld_if_a_wait_began_while_it_was_decided(staff):
    with pytest.raises(TooManyAttemptsError):
        staff.attempts.make(ROBERT, lambda: bool(waits(staff, ROBERT, *[False] * 5)))
    assert [entry.event for entry in staff.log("robert", last=2)] == ["wait", "refused"]


def test_failed_searches_are_earned_back_by_time_alone(staff, clock):
    limit = SearchLimit("door", 4)
    assert waits(staff, limit, False, False, False, True, False, True) == [0] * 5 + [900]
    clock.now += 900
    assert waits(staff, limit, False, False) == [0, 900]


def test_a_count_follows_a_rename_and_goes_with_a_removal(staff):
    waits(staff, ROBERT, *[False] * 5)
    staff.rename("robert", "roberto")
    assert waits(staff, ClaimLimit("roberto", 5), True) == [30]
    staff.remove("roberto")
    assert sql(staff, "SELECT * FROM attempts") == []
    waits(staff, ROBERT, *[False] * 5)
    assert b"robert" not in staff.path.read_bytes()


def test_a_changed_count_is_damage_until_it_is_lifted(staff):
    waits(staff, ROBERT, *[False] * 5)
    assert staff.check()
    sql(staff, "UPDATE attempts SET failures = 1")
    with pytest.raises(DamageError):
        waits(staff, ROBERT, True)
    assert not staff.check()
    staff.attempts.lift()
    assert staff.check()
