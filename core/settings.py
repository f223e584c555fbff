"""The base of everything that users configure."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from irisfuse.core.errors import InputError, suggestion


class Settings(BaseModel):
    """Immutable, validated parameters. Unknown keys are refused."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _name_unknown_keys(cls, given: Any) -> Any:
        if isinstance(given, Mapping) and cls.model_config["extra"] == "forbid":
            for key in given:
                if key not in cls.model_fields:
                    hint = suggestion(str(key), cls.model_fields) if cls.model_fields else ""
                    raise ValueError(f"unknown key {key!r}. {hint or 'There are none to set.'}")
        return given

    @classmethod
    def parse(cls, given: Any, source: object) -> Self:
        """Validates `given`. A mistake raises an `InputError` that starts with `source`."""
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, first["loc"]))
            cause = first["msg"].removeprefix("Value error, ")
            raise InputError(": ".join(filter(None, [str(source), where, cause]))) from error

    @classmethod
    def read(cls, path: str | Path) -> Self:
        """Reads a TOML file."""
        try:
            return cls.parse(tomllib.loads(Path(path).read_text("utf-8-sig")), path)
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}.") from error
        except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
            raise InputError(f"{path}: not a TOML file in UTF-8: {error}.") from error
