"""The one way in which irisfuse writes a file: whole or not at all, and never over a gallery."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from irisfuse.core.errors import InputError, WriteError

GALLERY_MARK = b"Iris"
"""The application id in a gallery's SQLite header."""

_MARK_OFFSET = 68
_ENCRYPTED_LAYOUT = bytes.fromhex("4000 0101 40 402020")
"""All that encryption leaves readable: pages of 16 kB, each with 64 bytes for a nonce and a tag."""


@contextmanager
def whole_file(path: str | Path, *, private: bool = False) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` once it is complete.

    Parameters
    ----------
    path
        Where to write. Missing folders are made. A pipe or a device is written directly.
    private
        Whether only the owner may read the file.

    Raises
    ------
    InputError
        If `path` is a gallery.
    WriteError
        If the file can't be written. Whatever was at `path` is then still there.
    """
    path, mode = Path(path), 0o600 if private else 0o666
    try:
        direct = path.exists() and not path.is_file()
        target = path if direct else path.resolve()
        _protect_gallery(target, path)
        draft = path if direct else target.with_name(f".{secrets.token_hex(8)}.part")
        draft.parent.mkdir(parents=True, exist_ok=True)
        file = open(draft, "wb", opener=lambda name, flags: os.open(name, flags, mode))  # noqa: SIM115
    except OSError as error:
        raise WriteError.of(path, error) from error
    try:
        with file:
            yield file
        if not direct:
            _protect_gallery(target, path)  # one may have been made during a long job
            draft.replace(target)
    except OSError as error:
        if isinstance(error, BrokenPipeError) or error.filename not in (None, str(draft)):
            raise
        raise WriteError.of(path, error) from error
    finally:
        if not direct:
            draft.unlink(missing_ok=True)


def write_file(path: str | Path, content: bytes, *, private: bool = False) -> None:
    """Write `content` to `path`, as `whole_file` does."""
    with whole_file(path, private=private) as file:
        file.write(content)


def is_gallery(path: Path) -> bool:
    """Whether `path` is a gallery or another database, or is the name of the journal of one.

    Either of two marks is enough, so that a gallery with a damaged header still counts.
    """
    for file in {path, Path(str(path).removesuffix("-journal"))}:
        with suppress(FileNotFoundError):
            if file.is_file():
                with file.open("rb") as content:
                    header = content.read(_MARK_OFFSET + len(GALLERY_MARK))
                if header.startswith(b"SQLite") or header[_MARK_OFFSET:] == GALLERY_MARK:
                    return True
                if is_encrypted_header(header):
                    return True
    return False


def is_encrypted_header(header: bytes) -> bool:
    """Whether a file that starts with these bytes is an encrypted gallery."""
    return header[16:24] == _ENCRYPTED_LAYOUT and not header.startswith(b"SQLite format 3")


def _protect_gallery(target: Path, shown: Path) -> None:
    if is_gallery(target):
        raise InputError(f"{shown}: this is a gallery, or belongs to one. Write to another file.")
