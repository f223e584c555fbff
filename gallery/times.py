"""Times are stored as whole seconds since 1970, and shown in UTC."""

from datetime import UTC, datetime

from irisfuse.gallery.database import DamageError


def now() -> int:
    """The present, to store."""
    return int(datetime.now(UTC).timestamp())


def shown(seconds: int) -> str:
    """A stored time in ISO 8601."""
    try:
        return datetime.fromtimestamp(seconds, UTC).isoformat()
    except (TypeError, ValueError, OverflowError, OSError) as error:
        raise DamageError(f"{seconds!r} is not a time") from error
