"""The routes that take images: enrolment, verification and identification."""

import asyncio
import time
from dataclasses import asdict

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field
from starlette.responses import JSONResponse

from irisfuse.gallery.attempts import ClaimLimit, SearchLimit
from irisfuse.gallery.enrolment.enrolling import Enrolment
from irisfuse.gallery.identification import DEFAULT_TOP, Identification
from irisfuse.gallery.verification import Verification
from irisfuse.service import doors
from irisfuse.service.context import Caller
from irisfuse.service.doors import DoorAnswer
from irisfuse.service.uploads import decode, described_form, read_form

REFUSAL_SECONDS = 0.25

router = APIRouter()


class Claim(BaseModel, extra="forbid"):
    """The text fields of a verification."""

    subject: str = Field(description="The person's id")


class NewSamples(Claim):
    """The text fields of an enrolment."""

    force: bool = Field(False, description="Store the images even if the identity checks object")
    accept_poor: bool = Field(False, description="Store images that fail the quality checks")
    until: str | None = Field(None, description="The last day on which they match, as 2031-12-31")


class Search(BaseModel, extra="forbid"):
    """The text fields of an identification."""

    top: int = Field(DEFAULT_TOP, ge=1, le=100, description="How many candidates an admin gets")


@router.post("/enroll", response_model=Enrolment, openapi_extra=described_form(NewSamples))
async def enroll(request: Request, call: Caller) -> JSONResponse:
    """Store a subject's eyes. The answer is sent once they are on the disk."""
    fields, files = await read_form(request, NewSamples)
    done = await call.run(lambda: call.gallery.enroll(**dict(fields), **decode(files)))
    return JSONResponse(asdict(done))


@router.post(
    "/verify", response_model=Verification | DoorAnswer, openapi_extra=described_form(Claim)
)
async def verify(request: Request, call: Caller) -> JSONResponse:
    """Check that eyes belong to a subject. Open a door only if `match` is true."""
    claim, files = await read_form(request, Claim)
    gallery, door = call.gallery, call.token.role == "door"

    def decide() -> Verification | DoorAnswer:
        if door:
            return doors.verify(gallery, claim.subject, decode(files))
        return gallery.verify(claim.subject, **decode(files))

    limit = ClaimLimit(claim.subject, call.limits.failures)
    started, decision = time.monotonic(), None
    try:
        decision = await call.run(lambda: gallery.attempts.make(limit, decide))
        return JSONResponse(asdict(decision))
    finally:
        if door and not decision:  # hides the time that comparing with an enrolled subject takes
            await asyncio.sleep((started - time.monotonic()) % REFUSAL_SECONDS)


@router.post(
    "/identify", response_model=Identification | DoorAnswer, openapi_extra=described_form(Search)
)
async def identify(request: Request, call: Caller) -> JSONResponse:
    """Search the gallery for the owner of eyes. Open a door only if `match` is true."""
    search, files = await read_form(request, Search)

    def decide() -> Identification | DoorAnswer:
        if call.token.role == "door":
            return doors.identify(call.gallery, decode(files))
        return call.gallery.identify(**decode(files), top=search.top)

    limit = SearchLimit(call.token.name, call.limits.failed_searches)
    return JSONResponse(asdict(await call.run(lambda: call.gallery.attempts.make(limit, decide))))
