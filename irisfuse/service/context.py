"""What a route works with: the gallery under the caller's name, the limits and the threads."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Annotated, TypeVar

from fastapi import Depends, Request

from irisfuse.gallery import Gallery
from irisfuse.service.limits import Limits
from irisfuse.service.tokens import Token

R = TypeVar("R")


@dataclass(frozen=True)
class Call:
    """One request that has passed the gate."""

    token: Token
    gallery: Gallery
    limits: Limits
    threads: Executor

    async def run(self, work: Callable[[], R]) -> R:
        """Do the work in its turn on one of the threads, so that other requests are still heard."""
        return await asyncio.wrap_future(self.threads.submit(work))


async def _call(request: Request) -> Call:
    token, shared = request.state.token, request.app.state
    return Call(token, shared.gallery.acting_as(token.name), shared.limits, shared.threads)


Caller = Annotated[Call, Depends(_call)]
