"""Score files that come packed, as bob's .tar.gz files do."""

import gzip
import tarfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import IO

from irisfuse.core.errors import InputError
from irisfuse.study.files.layout import MAX_BYTES

_TARS = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
_CHUNK = 2**20


@contextmanager
def unpacked(path: Path) -> Iterator[Path]:
    """Yield `path`, or a temporary copy of the one file in it. Errors name `path` either way."""
    name = path.name.lower()
    if not name.endswith((*_TARS, ".gz")) or not path.is_file():
        yield path
        return
    with TemporaryDirectory() as folder:
        copy = Path(folder, "scores")
        try:
            if name.endswith(_TARS):
                _copy_member(path, copy)
            else:
                with gzip.GzipFile(path) as content:
                    _copy(content, copy, path)
        except (OSError, EOFError, tarfile.TarError, zlib.error) as error:
            raise InputError(f"{path}: can't be unpacked: {str(error).splitlines()[0]}") from error
        try:
            yield copy
        except InputError as error:
            raise InputError(str(error).replace(str(copy), str(path))) from error


def _copy_member(path: Path, copy: Path) -> None:
    """Copy the archive's only file. Hidden ones, such as those that macOS adds, don't count."""
    found = None
    with tarfile.open(path) as archive:
        for member in archive:
            if not member.isfile() or PurePosixPath(member.name).name.startswith("."):
                continue
            if found:
                raise InputError(
                    f"{path}: it holds several files, such as {found} and {member.name}. "
                    "Unpack it, and give the one with the scores."
                )
            found, content = member.name, archive.extractfile(member)
            assert content is not None
            _copy(content, copy, path)
    if not found:
        raise InputError(f"{path}: there is no file in it.")


def _copy(content: IO[bytes] | gzip.GzipFile, copy: Path, path: Path) -> None:
    with copy.open("wb") as file:
        while chunk := content.read(_CHUNK):
            if file.tell() + len(chunk) > MAX_BYTES:
                raise InputError(f"{path}: larger than {MAX_BYTES // 2**30} GB when unpacked.")
            file.write(chunk)
