"""Limits on failed attempts, since a false match rate holds for one attempt only."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from irisfuse.core.errors import GalleryError
from irisfuse.gallery.store import Access, Failures, Store, Tally, digest_of
from irisfuse.gallery.subjects import normalised

Outcome = TypeVar("Outcome")

FIRST_WAIT, HOUR, DAY = 30, 3600, 86400


class TooManyAttemptsError(GalleryError):
    """Too many attempts have failed. The next may be made in `seconds`."""

    code = "too_many_attempts"

    def __init__(self, seconds: int) -> None:
        super().__init__(seconds)
        self.seconds = seconds

    def __str__(self) -> str:
        return f"Too many attempts have failed. Try again in {self.seconds} seconds."


@dataclass(frozen=True)
class ClaimLimit:
    """After `allowed` failures in a row for an id, each one starts a wait that is twice as long."""

    subject: str
    allowed: int

    def tally(self, store: Store) -> Tally:
        """An id that nobody has is counted too, or else a wait would show who is enrolled."""
        name = normalised(self.subject)
        subject = store.subjects.find(name)
        return ("subject", subject.key) if subject else ("unknown", digest_of(name))

    def wait(self, failures: Failures, now: float) -> float:
        """The seconds until the next attempt, if that is more than 0."""
        if failures.number < self.allowed:
            return 0
        length = min(FIRST_WAIT << min(int(failures.number) - self.allowed, 16), HOUR)
        return length - max(now - failures.time, 0)

    def after(self, failures: Failures, match: bool, now: float) -> float:
        """The number of failures after another attempt."""
        return 0 if match else 1 + (failures.number if now - failures.time < DAY else 0)


@dataclass(frozen=True)
class SearchLimit:
    """A token may fail `allowed` searches at once, and earns them back evenly over an hour."""

    token: str
    allowed: int

    def tally(self, store: Store) -> Tally:
        """A token is known by its name, so that the count outlasts a new secret."""
        return "token", digest_of(self.token)

    def wait(self, failures: Failures, now: float) -> float:
        """The seconds until the next attempt, if that is more than 0."""
        return (self._left(failures, now) + 1 - self.allowed) * HOUR / self.allowed

    def after(self, failures: Failures, match: bool, now: float) -> float:
        """A match earns nothing back, or one enrolled eye would buy any number of tries."""
        return failures.number if match else self._left(failures, now) + 1

    def _left(self, failures: Failures, now: float) -> float:
        return max(failures.number - max(now - failures.time, 0) * self.allowed / HOUR, 0)


Limit = ClaimLimit | SearchLimit


@dataclass(frozen=True)
class Attempts:
    """The failed attempts at one gallery. They are in its file, so all its services share them."""

    path: Path
    access: Access

    def make(self, limit: Limit, decide: Callable[[], Outcome]) -> Outcome:
        """Returns the outcome of `decide`, which is true for a match, once it has been counted.

        The limit is tested again under the write lock. If other attempts have used it up in the
        meantime, this outcome is withheld, so many attempts at once gain nothing.
        """
        if not limit.allowed:
            return decide()
        with Store.open(self.path, self.access) as store:
            with store.reading():
                wait = limit.wait(store.attempts.get(limit.tally(store)), time.time())
            if wait <= 0:
                outcome = decide()
                with store.writing():
                    wait = _count(store, limit, bool(outcome))
        if wait > 0:
            raise TooManyAttemptsError(math.ceil(wait))
        return outcome

    def lift(self, limit: Limit | None = None) -> None:
        """Forgets the failures of one id or token, or all of them."""
        with Store.open(self.path, self.access) as store, store.writing():
            if limit is None:
                store.attempts.clear()
                store.log.add("lift", detail="all")
            else:
                store.attempts.delete(tally := limit.tally(store))
                _log(store, "lift", tally)


def _count(store: Store, limit: Limit, match: bool) -> float:
    """Counts an attempt and returns 0, or returns the wait that has begun since it started."""
    tally, now = limit.tally(store), time.time()
    before = store.attempts.get(tally)
    if (wait := limit.wait(before, now)) > 0:
        _log(store, "refused", tally, f": {TooManyAttemptsError.code}")
        return wait
    after = Failures(limit.after(before, match, now), now)
    if not match:
        store.attempts.delete_before(now - DAY)
        store.attempts.put(tally, after)
        if (wait := limit.wait(after, now)) > 0:
            _log(store, "wait", tally, f": {math.ceil(wait)} s")
    elif before.number and not after.number:
        store.attempts.delete(tally)
    return 0


def _log(store: Store, event: str, tally: Tally, detail: str = "") -> None:
    kind, key = tally
    command = "identify" if kind == "token" else "verify"
    store.log.add(event, key if kind == "subject" else None, command + detail)
