"""What a request must pass before any route sees it: its token, its role, the load and its size."""

import asyncio
from collections.abc import Sequence

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from irisfuse.service.failures import failure, overloaded
from irisfuse.service.limits import Limits
from irisfuse.service.tokens import Token, bearer_of

OPEN_PATHS = ("/health", "/openapi.json")
DOOR_PATHS = ("/verify", "/identify")
"""Every path that is in neither list needs an admin's token, so a new route starts closed."""


class Gate:
    """ASGI middleware that reads a body only for a known caller, and only up to the limit."""

    def __init__(self, app: ASGIApp, tokens: Sequence[Token], limits: Limits) -> None:
        self._app, self._tokens, self._limits = app, tokens, limits
        self._max_bytes = limits.upload_megabytes * 2**20
        self._in_hand = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Answer with a refusal, or pass the request on with its `token` in its state."""

        async def send_uncached(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], (b"cache-control", b"no-store")]
            await send(message)

        if scope["path"] in OPEN_PATHS:
            return await self._app(scope, receive, send_uncached)
        request = Request(scope, receive)
        token = bearer_of(request.headers.get("authorization", ""), self._tokens)
        if refusal := self._refusal(request, token):
            return await refusal(scope, receive, send_uncached)
        request.state.token = token
        self._in_hand += 1
        try:
            body = await self._body(request)
            if isinstance(body, Response):
                await body(scope, receive, send_uncached)
            else:
                await self._app(scope, _replay(body, receive), send_uncached)
        except ClientDisconnect:
            pass
        finally:
            self._in_hand -= 1

    def _refusal(self, request: Request, token: Token | None) -> Response | None:
        """Judge a request by its head alone."""
        if token is None:
            message = "The token is missing or wrong. Send it as `Authorization: Bearer TOKEN`."
            return failure(401, "bad_token", message, {"WWW-Authenticate": "Bearer"})
        if token.role != "admin" and request.scope["path"] not in DOOR_PATHS:
            return failure(403, "wrong_role", "A door's token can only verify and identify.")
        if int(request.headers.get("content-length", 0)) > self._max_bytes:
            return self._too_large()
        return overloaded() if self._in_hand >= self._limits.requests else None

    async def _body(self, request: Request) -> bytes | Response:
        """The whole body, or a refusal. One that comes in chunks has announced no length."""
        chunks, size = [], 0
        try:
            async with asyncio.timeout(self._limits.upload_seconds):
                async for chunk in request.stream():
                    if (size := size + len(chunk)) > self._max_bytes:
                        return self._too_large()
                    chunks.append(chunk)
        except TimeoutError:
            message = f"The request took more than {self._limits.upload_seconds:g} s to arrive."
            return failure(408, "too_slow", message, {"Connection": "close"})
        return b"".join(chunks)

    def _too_large(self) -> Response:
        message = f"A request may have {self._limits.upload_megabytes} MB. Send smaller images."
        return failure(413, "too_large", message)


def _replay(body: bytes, receive: Receive) -> Receive:
    """Give the routes a body that has been read already."""
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def replayed() -> Message:
        return unread.pop() if unread else await receive()

    return replayed
