"""Who may call the service: the bearer tokens, each with a role and a name for the log."""

import re
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from irisfuse.core.errors import InputError

Role = Literal["admin", "door"]

VARIABLES: Mapping[Role, str] = {"admin": "IRISFUSE_ADMIN_TOKEN", "door": "IRISFUSE_DOOR_TOKEN"}
STRONG_LENGTH = 16
_ENTRY = re.compile(r"(?:(?P<name>\w[\w .-]{0,63}):)?(?P<secret>(?:(?![:,])[!-~])+)")


@dataclass(frozen=True)
class Token:
    """One caller."""

    name: str
    role: Role
    secret: str = field(repr=False)


def tokens_from(environment: Mapping[str, str]) -> list[Token]:
    """The tokens that are set. A variable holds one, or a list such as `east:TOKEN,west:TOKEN`."""
    tokens = []
    for role, variable in VARIABLES.items():
        text = environment.get(variable, "").strip()
        for entry in text.split(",") if text else ():
            if not (parts := _ENTRY.fullmatch(entry.strip())):
                raise InputError(
                    f"{variable} must hold a token, or several as NAME:TOKEN,NAME:TOKEN. A token "
                    "is ASCII with no space, comma or colon."
                )
            tokens.append(Token((parts["name"] or role).strip(), role, parts["secret"]))
    if len({token.secret for token in tokens}) < len(tokens):
        raise InputError("The same token is set twice. Give each caller a token of its own.")
    if len({token.name for token in tokens}) < len(tokens):
        raise InputError("Two tokens have the same name. Write each as NAME:TOKEN.")
    return tokens


def new_tokens() -> list[Token]:
    """A random token for each role."""
    return [Token(role, role, secrets.token_hex(32)) for role in VARIABLES]


def bearer_of(authorization: str, tokens: Sequence[Token]) -> Token | None:
    """The token that an Authorization header shows. The time taken tells nothing of a secret."""
    scheme, _, secret = authorization.partition(" ")
    shown = secret.strip().encode()
    found = [token for token in tokens if secrets.compare_digest(token.secret.encode(), shown)]
    return found[0] if found and scheme.lower() == "bearer" else None
