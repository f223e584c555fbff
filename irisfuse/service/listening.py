"""Where the service listens, and the checks that keep it from listening unprotected."""

import ipaddress
import socket
import ssl
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from irisfuse.core.errors import InputError
from irisfuse.service.tokens import STRONG_LENGTH, Token


@dataclass(frozen=True)
class Endpoint:
    """An address and a port, with what protects the traffic there."""

    host: str = "127.0.0.1"
    port: int = 8000
    certificate: Path | None = None
    key: Path | None = None
    behind_proxy: bool = False

    @property
    def address(self) -> ipaddress.IPv4Address | ipaddress.IPv6Address:
        """The host as a number. A name is not looked up, as it could lead anywhere."""
        try:
            return ipaddress.ip_address("127.0.0.1" if self.host == "localhost" else self.host)
        except ValueError:
            raise InputError(
                f"--host takes an IP address of this machine; got {self.host!r}."
            ) from None

    def check(self, tokens: Sequence[Token]) -> list[str]:
        """Refuse what is unsafe on a network, and return warnings of what is only so elsewhere."""
        local = self.address.is_loopback
        if not (local or self.certificate or self.behind_proxy):
            raise InputError(
                f"On {self.host}, tokens and images of eyes would cross the network unencrypted. "
                "Give --tls-cert and --tls-key, or --behind-proxy if a proxy provides TLS."
            )
        warnings = [
            f"The token of {token.name!r} has fewer than {STRONG_LENGTH} characters, and could be "
            "guessed. Set a long random one."
            for token in tokens
            if len(token.secret) < STRONG_LENGTH
        ]
        if warnings and (self.behind_proxy or not local):
            raise InputError(warnings[0])
        return warnings

    def tls(self) -> ssl.SSLContext | None:
        """The certificate and its key, loaded, if there is one."""
        if self.certificate is None:
            if self.key:
                raise InputError("--tls-key needs --tls-cert.")
            return None
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        try:
            context.load_cert_chain(self.certificate, self.key, password="")
        except OSError as error:
            raise InputError(
                f"{self.certificate}: this certificate or its key can't be loaded: "
                f"{error.strerror}. Give PEM files, and a key with no passphrase."
            ) from error
        return context

    def listen(self) -> socket.socket:
        """Open the socket. Port 0 is any free one."""
        family = socket.AF_INET6 if self.address.version == 6 else socket.AF_INET
        try:
            listener = socket.create_server((str(self.address), self.port), family=family)
        except OSError as error:
            raise InputError(
                f"Can't listen on {self.host}, port {self.port}: {error.strerror}. Choose another."
            ) from error
        # Otherwise an answer's body would wait for the client to acknowledge its head.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return listener

    def url(self, listener: socket.socket) -> str:
        """Where a client finds that socket."""
        host = f"[{self.address}]" if self.address.version == 6 else self.address
        return f"{'https' if self.certificate else 'http'}://{host}:{listener.getsockname()[1]}"
