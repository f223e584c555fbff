"""Every failure as an HTTP status, with the JSON that the commands print."""

import logging
from collections.abc import Mapping
from pathlib import Path

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse

from irisfuse.core.errors import (
    BusyError,
    DuplicateError,
    GalleryError,
    IdentityError,
    InputError,
    IrisFuseError,
    UnknownSubjectError,
    UnusableImageError,
)
from irisfuse.gallery.attempts import TooManyAttemptsError

_log = logging.getLogger("irisfuse.service")
_TRY_AGAIN = {"Retry-After": "1"}


def failure(
    status: int, code: str, message: str, headers: Mapping[str, str] | None = None
) -> JSONResponse:
    """The answer to a request that failed."""
    return JSONResponse({"error": message, "code": code}, status, headers)


def overloaded() -> JSONResponse:
    """The answer when the service or its gallery can't take the request now."""
    return failure(503, BusyError.code, "The service is busy. Try again shortly.", _TRY_AGAIN)


def is_refusal(error: Exception, gallery: Path) -> bool:
    """Whether a sound gallery refused because of who is enrolled.

    A plain `GalleryError` may also be a fault of the file, such as a full disk, and then names it.
    """
    if type(error) is GalleryError:
        return not str(error).startswith(f"{gallery}:")
    return isinstance(error, UnknownSubjectError | DuplicateError | IdentityError)


def answer_to(error: Exception, gallery: Path, admin: bool) -> JSONResponse:
    """Describe an error. Only an admin gets a message that may name a subject or a file."""
    if isinstance(error, HTTPException):
        code = InputError.code if error.status_code == 400 else "usage"
        message = f"{error.detail}. /openapi.json describes the routes."
        return failure(error.status_code, code, message, error.headers)
    if isinstance(error, RequestValidationError):
        faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}." for e in error.errors())
        return failure(400, InputError.code, " ".join(faults))
    if isinstance(error, TooManyAttemptsError):
        return failure(429, error.code, str(error), {"Retry-After": str(error.seconds)})
    if isinstance(error, BusyError):
        return overloaded()
    if isinstance(error, UnusableImageError):
        return failure(422, error.code, str(error))
    if isinstance(error, InputError):
        return failure(400, error.code, str(error))
    hidden = "The service has a fault. Its operator can see the cause in its output."
    if not isinstance(error, IrisFuseError):  # the server prints its traceback
        return failure(500, "unexpected", hidden)
    if admin and is_refusal(error, gallery):
        return failure(
            404 if isinstance(error, UnknownSubjectError) else 409, error.code, str(error)
        )
    _log.error("%s", error)
    return failure(500, error.code, str(error) if admin else hidden)
