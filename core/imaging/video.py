"""The frames of a video file, decoded one at a time by the FFmpeg in OpenCV."""

import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import cv2
import numpy as np

from irisfuse.core.errors import InputError
from irisfuse.core.imaging.images import Frame, check_size


def video_frames(file: IO[bytes], name: str, path: Path | None) -> Iterator[Frame]:
    """Decode each frame. A video that breaks off gives the frames before the break."""
    # OpenCV needs a regular file, and on some systems a name in ASCII.
    if path and path.is_file() and str(path.absolute()).isascii():
        yield from _frames(path.absolute(), name)
        return
    with tempfile.TemporaryDirectory(prefix="irisfuse-") as folder:
        with Path(folder, "video").open("wb") as copy:
            shutil.copyfileobj(file, copy)
        yield from _frames(Path(folder, "video"), name)


def _frames(path: Path, name: str) -> Iterator[Frame]:
    video = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG)
    try:
        announced = (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT, cv2.CAP_PROP_FRAME_COUNT)
        check_size(name, *(max(int(video.get(key)), 0) for key in announced))
        count = 0
        while (colour := video.read()[1]) is not None:
            count += 1
            check_size(name, colour.shape[1], colour.shape[0], count)  # a header may understate
            grey = np.asarray(cv2.cvtColor(colour, cv2.COLOR_BGR2GRAY), np.uint8)
            yield Frame(grey, f"{name}, frame {count}")
    finally:
        video.release()
    if not count:
        raise InputError(f"{name}: the video is empty or damaged, or its codec is not known.")
