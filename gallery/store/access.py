"""What a program brings along whenever it opens a gallery."""

import getpass
import os
import sys
from dataclasses import dataclass, field
from functools import cache

from irisfuse.core.errors import InputError
from irisfuse.gallery.store.encryption import KeySource
from irisfuse.gallery.store.tables.settings import BuiltModels

_MAX_ACTOR_LENGTH = 200


@dataclass
class Access:
    """The key, the name for the log, and the model that was built the last time."""

    key: KeySource = field(default_factory=KeySource)
    actor: str | None = None
    built: BuiltModels = field(default_factory=dict)

    def actor_name(self) -> str:
        """The name that was given, or `IRISFUSE_ACTOR`, or the operating system's user."""
        name = self.actor if self.actor is not None else os.environ.get("IRISFUSE_ACTOR") or _user()
        printable = isinstance(name, str) and name.isprintable()
        if not printable or not 0 < len(name.strip()) <= _MAX_ACTOR_LENGTH:
            raise InputError(
                f"The actor's name is 1 to {_MAX_ACTOR_LENGTH} printable characters; got {name!r}."
            )
        return name.strip()


def _user() -> str:
    return getpass.getuser() if sys.platform == "win32" else _account(os.geteuid())


@cache
def _account(number: int) -> str:
    """A container may run as a user who has no name."""
    import pwd

    try:
        return pwd.getpwuid(number).pw_name
    except KeyError:
        return f"user {number}"
