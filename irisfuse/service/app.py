"""The routes, the gate and the error answers, put together as one ASGI application."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import Response

from irisfuse.core.errors import IrisFuseError
from irisfuse.gallery import Gallery
from irisfuse.service import matching, upkeep
from irisfuse.service.failures import answer_to
from irisfuse.service.gate import Gate
from irisfuse.service.limits import Limits
from irisfuse.service.tokens import Token


@dataclass(frozen=True)
class Failure:
    """What went wrong, and a stable code for programs."""

    error: str
    code: str


def make_app(
    gallery: Gallery, tokens: Sequence[Token], limits: Limits, threads: Executor
) -> FastAPI:
    """The service of one gallery, whose calls run on `threads`."""
    app = FastAPI(
        title="irisfuse",
        version=version("irisfuse"),
        description="A door's token may call /verify and /identify. The rest needs an admin's.",
        docs_url=None,  # these two pages would load scripts from another site
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        # Traces would carry subjects' ids out of the process.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.gallery, app.state.limits, app.state.threads = gallery, limits, threads
    app.state.token_names = [token.name for token in tokens]
    app.add_middleware(Gate, tokens=tokens, limits=limits)

    @app.get("/health", openapi_extra={"security": []})
    async def health() -> dict[str, str]:
        """Show that the service is running. This needs no token."""
        return {"status": "ok"}

    failures: dict[int | str, Any] = {"default": {"model": Failure, "description": "A failure"}}
    for router in (matching.router, upkeep.router):
        app.include_router(router, responses=failures)

    async def failed(request: Request, error: Exception) -> Response:
        token = getattr(request.state, "token", None)
        return answer_to(error, gallery.path, admin=token is not None and token.role == "admin")

    for kind in (IrisFuseError, HTTPException, RequestValidationError, Exception):
        app.add_exception_handler(kind, failed)

    description = app.openapi()
    description["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    description["security"] = [{"token": []}]
    app.openapi = lambda: description  # type: ignore[method-assign]
    return app
