"""Multipart forms and the images in them. Nothing here touches the disk or uses a file's name."""

import io
import sys
from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

from fastapi.exceptions import RequestValidationError
from PIL import UnidentifiedImageError
from pydantic import BaseModel, ValidationError
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import Request

from irisfuse.core.errors import InputError
from irisfuse.core.imaging.images import Frame, decoded, explained, is_record
from irisfuse.core.imaging.records import record_frames
from irisfuse.core.values import UNITS, Unit
from irisfuse.service.limits import MAX_IMAGES, MAX_PIXELS

Fields = TypeVar("Fields", bound=BaseModel)
Files = Mapping[str, list[bytes]]
Eyes = dict[str, Any]
"""The frames of each image field that was sent, as keyword arguments for `Gallery`."""

IMAGE_FIELDS = {
    "left": "Images of the person's own left eye",
    "right": "Images of the person's own right eye",
    "both": "Frames that show both eyes",
    "record": "Standard iris records that name their own side",
}


class _MemoryParser(MultiPartParser):
    """Starlette's own would move a large file to the disk, and accept a form that is cut short."""

    spool_max_size = sys.maxsize
    complete = False

    def on_end(self) -> None:
        self.complete = True


async def read_form(request: Request, model: type[Fields]) -> tuple[Fields, Files]:
    """The form's text fields as a `model`, and the contents of its image fields."""
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        raise InputError("Send the fields as multipart/form-data, as `curl -F` does.")
    parser = _MemoryParser(
        request.headers, request.stream(), max_files=MAX_IMAGES, max_fields=16, max_part_size=4096
    )
    try:
        form = await parser.parse()
    except MultiPartException as error:
        raise InputError(f"The form can't be read. {error.message}") from error
    if not parser.complete:
        raise InputError("The form is cut short: its last boundary is missing.")
    texts: dict[str, str] = {}
    files: dict[str, list[bytes]] = {}
    for name, value in form.multi_items():
        if isinstance(value, UploadFile):
            if name not in IMAGE_FIELDS:
                raise InputError(
                    f"{name!r} takes no file. Those that do: {', '.join(IMAGE_FIELDS)}."
                )
            with value.file as file:
                files.setdefault(name, []).append(file.read())
        elif name in IMAGE_FIELDS:
            raise InputError(f"{name!r} must be an uploaded file, as in `curl -F {name}=@FILE`.")
        elif name in texts:
            raise InputError(f"{name!r} is given twice. Give it once.")
        else:
            texts[name] = value
    try:
        return model.model_validate(texts), files
    except ValidationError as error:
        raise RequestValidationError(error.errors()) from error


def described_form(model: type[BaseModel]) -> dict[str, Any]:
    """What `read_form` takes, for the OpenAPI description."""
    schema = model.model_json_schema()
    file = {"type": "string", "format": "binary", "contentMediaType": "application/octet-stream"}
    for name, text in IMAGE_FIELDS.items():
        schema["properties"][name] = {"type": "array", "items": file, "description": text}
    return {
        "requestBody": {"required": True, "content": {"multipart/form-data": {"schema": schema}}}
    }


def decode(files: Files) -> Eyes:
    """Decode the files, and stop once they hold too much: a small file can unpack to a lot."""
    eyes: dict[str, list[Frame]] = {}
    images = pixels = 0
    for field, contents in files.items():
        for number, content in enumerate(contents, 1):
            name = field if len(contents) == 1 else f"{field} {number}"
            for frame in _frames(content, name, field if field in UNITS else None):
                images, pixels = images + 1, pixels + frame.image.size
                if images > MAX_IMAGES or pixels > MAX_PIXELS:
                    raise InputError(
                        f"A request may hold {MAX_IMAGES} images and {MAX_PIXELS:,} pixels in all. "
                        "Send fewer or smaller ones."
                    )
                eyes.setdefault(field, []).append(frame)
    return eyes


def _frames(content: bytes, name: str, unit: Unit | None) -> Iterator[Frame]:
    """Read still images and records. Video is left out, as its decoder needs a file on disk."""
    file = io.BytesIO(content)
    try:
        with explained(name):
            yield from record_frames(file, name, unit) if is_record(file) else decoded(file, name)
    except InputError as error:
        if isinstance(error.__cause__, UnidentifiedImageError):
            raise InputError(
                f"{name}: not a still image or a standard iris record. The service takes no video."
            ) from error
        raise
