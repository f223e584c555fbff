"""What the service allows. The command line reads the defaults here without loading FastAPI."""

from dataclasses import dataclass

MAX_IMAGES = 20
MAX_PIXELS = 64_000_000
"""The most that one request's files may hold together."""


@dataclass(frozen=True)
class Limits:
    """The bounds on attempts and on load."""

    failures: int = 5
    """Failed verifications in a row for one id before a wait. 0 is no limit."""
    failed_searches: int = 20
    """Failed searches for one token in an hour. 0 is no limit."""
    upload_megabytes: int = 16
    requests: int = 32
    """Requests in hand at once, whether they are being received, waiting or worked on."""
    upload_seconds: float = 30
