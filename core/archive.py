"""Files of a JSON header and arrays: a zip of .npy members, from which no code can run."""

import io
import json
import threading
import zipfile
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from irisfuse.core.errors import ModelError, PluginError
from irisfuse.core.extension.contracts import State

MAX_BYTES = 256 * 2**20
_HEADER = "header.json"
# numpy reads an array's header with `ast`, which in Python 3.11 can fail on two threads at once.
_ONE_PARSER = threading.Lock()


def pack_archive(header: Mapping[str, Any], states: Mapping[str, State]) -> bytes:
    """Packs a header and states into a file's bytes. The same content gives the same bytes."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_HEADER), json.dumps(header, indent=1))
        for owner, state in states.items():
            for key, value in state.items():
                array = np.asarray(value)
                if array.dtype.hasobject:
                    raise PluginError(f"The state {key!r} of {owner} is not an array of numbers.")
                with archive.open(zipfile.ZipInfo(f"{owner}|{key}.npy"), "w") as member:
                    np.save(member, array, allow_pickle=False)
    return buffer.getvalue()


def unpack_archive(data: bytes, source: object) -> tuple[Any, dict[str, State]]:
    """Reads the header, and the state of each owner, from a file's bytes."""
    states: dict[str, State] = {}
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise ValueError(f"it unpacks to over {MAX_BYTES // 2**20} MB")
            header = json.loads(archive.read(_HEADER))
            for name in archive.namelist():
                if name != _HEADER:
                    owner, key = name.removesuffix(".npy").split("|", 1)
                    with _ONE_PARSER:
                        array = np.load(io.BytesIO(archive.read(name)), allow_pickle=False)
                    states.setdefault(owner, {})[key] = array
    except (
        zipfile.BadZipFile, zlib.error, KeyError, ValueError, EOFError, OSError, RuntimeError,
        MemoryError,
    ) as error:  # fmt: skip
        raise ModelError(f"{source}: not an irisfuse model, or damaged: {error}.") from error
    return header, states
