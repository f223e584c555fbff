"""The routes with which an admin looks after the subjects, and lifts waits."""

from datetime import date
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request
from pydantic import BaseModel, Field

from irisfuse.core.errors import InputError
from irisfuse.core.values import Unit
from irisfuse.gallery.attempts import ClaimLimit, SearchLimit
from irisfuse.gallery.enrolment.duplicates import Duplicate
from irisfuse.gallery.log import LogEntry
from irisfuse.gallery.subjects import Removal, SubjectSummary, as_date
from irisfuse.gallery.upkeep.settling import Joining
from irisfuse.service.context import Caller

router = APIRouter()


class Strict(BaseModel, extra="forbid"):
    """Parameters among which a misspelt one is an error: left out, it could erase too much."""


class WhatToErase(Strict):
    """What to erase of a subject. By default, all."""

    unit: Unit | None = None
    sample: int | None = None


class Renaming(Strict):
    """A subject and their new id."""

    subject: str
    new: str


class EndDate(Strict):
    """A subject and the last day on which they match."""

    subject: str
    until: str | None = Field(description="A day such as 2031-12-31, or null for none")


class TwoIds(Strict):
    """The subject who stays, and the one whose samples they get."""

    keep: str
    other: str
    force: bool = False


class Pair(Strict):
    """Two subjects who are listed as duplicates."""

    first: str
    second: str


class Excerpt(Strict):
    """Which entries of the log to list."""

    subject: str | None = None
    last: int = Field(100, ge=0, le=100_000)


class Lifting(Strict):
    """Whose failures to forget: an id's, a token's by its name, or else everybody's."""

    subject: str | None = None
    token: str | None = None


@router.get("/subjects")
async def list_subjects(call: Caller) -> dict[str, list[SubjectSummary]]:
    """List the `subjects`, with their numbers of samples."""
    return {"subjects": await call.run(call.gallery.subjects)}


@router.get("/subjects/{subject:path}")
async def show(subject: str, call: Caller) -> dict[str, Any]:
    """List a subject's `samples`."""
    return {"subject": subject, "samples": await call.run(lambda: call.gallery.samples(subject))}


@router.delete("/subjects/{subject:path}")
async def remove(
    subject: str, part: Annotated[WhatToErase, Query()], request: Request, call: Caller
) -> Removal:
    """Erase a subject, an eye or a sample for good."""
    await _refuse_body(request)
    return await call.run(lambda: call.gallery.remove(subject, **dict(part)))


@router.post("/rename")
async def rename(given: Renaming, call: Caller) -> dict[str, str]:
    """Give a subject another id."""
    await call.run(lambda: call.gallery.rename(given.subject, given.new))
    return {"subject": given.new, "was": given.subject}


@router.post("/expire")
async def expire(given: EndDate, call: Caller) -> dict[str, str | date | None]:
    """Set or lift a subject's end date."""
    until = as_date(given.until)
    await call.run(lambda: call.gallery.expire(given.subject, until))
    return {"subject": given.subject, "until": until}


@router.get("/duplicates")
async def duplicates(call: Caller) -> dict[str, list[Duplicate]]:
    """List the `pairs` of subjects who were found to share an eye."""
    return {"pairs": await call.run(call.gallery.duplicates)}


@router.post("/join")
async def join(given: TwoIds, call: Caller) -> Joining:
    """Make one subject of two."""
    return await call.run(lambda: call.gallery.join(**dict(given)))


@router.post("/dismiss")
async def dismiss(given: Pair, call: Caller) -> dict[str, list[str]]:
    """Take a false alarm off the list of duplicates."""
    await call.run(lambda: call.gallery.dismiss(given.first, given.second))
    return {"dismissed": [given.first, given.second]}


@router.get("/log")
async def log(given: Annotated[Excerpt, Query()], call: Caller) -> dict[str, list[LogEntry]]:
    """List the newest `entries` of the log, oldest first."""
    return {"entries": await call.run(lambda: call.gallery.log(**dict(given)))}


@router.delete("/attempts")
async def lift(
    given: Annotated[Lifting, Query()], request: Request, call: Caller
) -> dict[str, str]:
    """Forget failed attempts, which ends the wait that they began."""
    await _refuse_body(request)
    limit: ClaimLimit | SearchLimit | None = None
    if given.subject is not None and given.token is not None:
        raise InputError("Give a subject or a token, not both.")
    if given.subject is not None:
        limit = ClaimLimit(given.subject, call.limits.failures)
    elif given.token is not None:
        if given.token not in (names := request.app.state.token_names):
            raise InputError(f"No token has that name. Choose from: {', '.join(names)}.")
        limit = SearchLimit(given.token, call.limits.failed_searches)
    await call.run(lambda: call.gallery.attempts.lift(limit))
    return {"lifted": given.subject or given.token or "all"}


async def _refuse_body(request: Request) -> None:
    """Parameters that came in the body would be overlooked, and everything would be deleted."""
    if await request.body():
        raise InputError("DELETE takes no body. Put its parameters in the query.")
