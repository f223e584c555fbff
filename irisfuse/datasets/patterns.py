"""Patterns such as `{subject}_{sample}_{unit}.png`, which read an image's labels from its path."""

import re
import unicodedata
from dataclasses import dataclass

from irisfuse.core.errors import InputError, suggestion
from irisfuse.core.values import UNITS, Unit
from irisfuse.datasets.dataset import UNIT_NAMES

FIELDS = ("subject", "unit", "sample", "session", "set")
MAX_LENGTH = 200
MAX_STARS = 5
"""In one name. The time to match grows as the name's length to this power."""

_FIELD = re.compile(r"\{([^{}]*)\}")
_SEPARATORS = "_-. "
_WILDCARDS = {"*": "[^/]*?", "#": "[0-9]", "#+": "[0-9]+"}


@dataclass(frozen=True)
class Label:
    """What a pattern read from one path."""

    pattern: str
    above: tuple[str, ...]
    """The folders above those that the pattern covers."""
    subject: str
    unit: Unit | None = None
    sample: str | None = None
    session: str | None = None
    set: str | None = None


class Pattern:
    """A pattern for the end of a path, as the manual's page on file formats describes it.

    Raises `InputError` if the text is no such pattern.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        self._units = dict(UNIT_NAMES)
        plain = unicodedata.normalize("NFC", text).replace("\\", "/").removeprefix("./")
        plain = plain.removeprefix("**/")
        if len(plain) > MAX_LENGTH:
            raise InputError(f"The pattern has more than {MAX_LENGTH} characters.")
        self._depth = plain.count("/") + 1
        self._regex = re.compile(rf"{self._translated(plain)}(?:\.[^./]+)?", re.IGNORECASE)
        if "subject" not in self._regex.groupindex:
            raise self._mistake("it has no {subject}")
        if any(name.count("*") > MAX_STARS for name in plain.split("/")):
            raise self._mistake(f"it has more than {MAX_STARS} stars in one name")

    def read(self, path: str) -> Label | None:
        """The labels of a relative path with forward slashes, if it fits."""
        parts = unicodedata.normalize("NFC", path).split("/")
        found = self._regex.fullmatch("/".join(parts[-self._depth :]))
        if not found or not found["subject"]:
            return None
        fields = found.groupdict()
        unit = self._units[fields.pop("unit").casefold()] if "unit" in fields else None
        return Label(self.text, tuple(parts[: -self._depth]), unit=unit, **fields)

    def _translated(self, text: str) -> str:
        """The regular expression, with a group for each field."""
        pieces = _FIELD.split(text)
        literals, fields = pieces[::2], [piece.partition(":")[::2] for piece in pieces[1::2]]
        if set("{}") & set("".join(literals)):
            raise self._mistake("its braces don't pair up")
        regex, seen, was_open = _wild(literals[0]), set(), False
        for (name, form), before, after in zip(fields, literals, literals[1:], strict=False):
            if name not in FIELDS:
                raise self._mistake(f"there is no field {name!r}", suggestion(name, FIELDS))
            is_open = not form and name != "unit"
            if is_open and was_open and not before:
                raise self._mistake(
                    f"nothing says where {{{name}}} starts", f"Give its digits: {{{name}:##}}."
                )
            if name in seen:
                regex += f"(?P={name})"
            else:
                regex += f"(?P<{name}>{self._field(name, form, before[-1:] + after[:1])})"
            regex += _wild(after)
            seen.add(name)
            was_open = is_open
        return regex

    def _field(self, name: str, form: str, neighbours: str) -> str:
        """What one field may hold. Unless it has a form, it stops at the separators beside it."""
        if name == "unit":
            if form:
                spellings = form.casefold().split("|")
                if len(spellings) != 2 or len(set(spellings) - {""}) != 2:
                    raise self._mistake("{unit} takes two spellings", "Write {unit:LEFT|RIGHT}.")
                self._units = dict(zip(spellings, UNITS, strict=True))
            return "|".join(map(re.escape, self._units))
        if form:
            return "|".join(map(_wild, form.split("|")))
        stops = "".join(mark for mark in neighbours if mark in _SEPARATORS)
        return f"[^/{re.escape(stops)}]+?"

    def _mistake(self, cause: str, advice: str = "") -> InputError:
        return InputError(f"The pattern {self.text!r}: {cause}. {advice}".rstrip())


def _wild(text: str) -> str:
    pieces = re.split(r"(\*|#\+?)", text)
    return "".join(_WILDCARDS.get(piece) or re.escape(piece) for piece in pieces)
