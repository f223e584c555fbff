"""Runs the service on uvicorn until a signal ends it."""

import asyncio
import gc
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol

from irisfuse.core.runtime.parallel import worker_count
from irisfuse.gallery import Gallery
from irisfuse.gallery.store.connection import BUSY_SECONDS
from irisfuse.service.app import make_app
from irisfuse.service.limits import Limits
from irisfuse.service.listening import Endpoint
from irisfuse.service.tokens import Token

IDLE_SECONDS = 10.0


class _ImpatientProtocol(H11Protocol):
    """Drops a connection that brings no request. uvicorn would wait for ever for a head to end."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._watch = self.loop.call_later(IDLE_SECONDS, self._drop_if_idle, None)

    def connection_lost(self, exc: Exception | None) -> None:
        self._watch.cancel()
        super().connection_lost(exc)

    def _drop_if_idle(self, answered: object) -> None:
        """`answered` is the request that had been answered at the last look, if any."""
        if self.cycle is answered and not self.transport.get_write_buffer_size():
            self.transport.abort()
        else:
            answered = self.cycle if self.cycle and self.cycle.response_complete else None
            self._watch = self.loop.call_later(IDLE_SECONDS, self._drop_if_idle, answered)


class Server:
    """A service that has passed its checks and holds its port, but answers only once it is run."""

    def __init__(
        self, gallery: Gallery, tokens: Sequence[Token], endpoint: Endpoint, limits: Limits
    ) -> None:
        self.warnings, tls = endpoint.check(tokens), endpoint.tls()
        # One thread more than there are cores, since a decision also waits for the disk.
        self._threads = ThreadPoolExecutor(worker_count() + 1)
        self._config = uvicorn.Config(
            make_app(gallery, tokens, limits, self._threads),
            http=_ImpatientProtocol,
            ws="none",
            lifespan="off",
            workers=1,
            log_level="warning",
            access_log=False,  # a URL can hold an id, which no removal would reach
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=int(limits.upload_seconds + BUSY_SECONDS),
            ssl_context_factory=(lambda *_: tls) if tls else None,
        )
        self._listener = endpoint.listen()
        self.url = endpoint.url(self._listener)

    def run(self) -> None:
        """Serve until SIGTERM or Ctrl-C, and then finish the requests in hand."""
        # Commands seldom collect cycles, but here an error's traceback would keep its images.
        gc.freeze()
        gc.set_threshold(2000)
        # uvicorn raises the signal again once it has finished.
        with self._listener, self._threads, suppress(KeyboardInterrupt):
            uvicorn.Server(self._config).run([self._listener])
