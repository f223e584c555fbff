import tempfile

import cv2
import numpy as np
import pytest

from irisfuse import InputError, read_image, render_sample
from irisfuse.core.imaging import images
from irisfuse.core.imaging.images import read_frames

EYE = cv2.resize(render_sample(1).image, (160, 120), interpolation=cv2.INTER_AREA)
FRAMES = [np.roll(EYE, 8 * n, axis=1) for n in range(4)]


def filmed(path, codec):
    writer = cv2.VideoWriter(
        str(path), cv2.CAP_FFMPEG, cv2.VideoWriter.fourcc(*codec), 25, (160, 120)
    )
    for frame in FRAMES:
        writer.write(np.dstack([frame] * 3))
    writer.release()
    return path


@pytest.mark.parametrize(
    ("name", "codec", "error"),
    [("a.avi", "FFV1", 0), ("a.mkv", "FFV1", 0), ("a.avi", "MJPG", 4), ("a.mp4", "mp4v", 4)],
)
def test_a_video_gives_its_frames_in_order(tmp_path, name, codec, error):
    frames = list(read_frames(filmed(tmp_path / name, codec)))
    assert [frame.name for frame in frames] == [
        f"{tmp_path / name}, frame {n}" for n in range(1, 5)
    ]
    for frame, original in zip(frames, FRAMES, strict=True):
        assert cv2.absdiff(frame.image, original).mean() <= error


def test_a_video_s_bytes_are_read_and_leave_no_copy(tmp_path, monkeypatch):
    content = filmed(tmp_path / "a.avi", "FFV1").read_bytes()
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    np.testing.assert_array_equal([frame.image for frame in read_frames(content)], FRAMES)
    with pytest.raises(InputError, match="several images"):
        read_image(content)
    assert not list(scratch.iterdir())


def test_a_video_past_a_limit_is_refused_before_its_first_frame(tmp_path, monkeypatch):
    video = filmed(tmp_path / "a.avi", "MJPG")
    for limit, value in (("MAX_FRAMES", 3), ("MAX_PIXELS", 999), ("MAX_PIXELS_IN_ALL", 50_000)):
        with monkeypatch.context() as patch, pytest.raises(InputError, match=f"than {value:,}"):
            patch.setattr(images, limit, value)
            next(read_frames(video))


def test_a_video_without_frames_is_refused(tmp_path):
    with pytest.raises(InputError, match="the video is empty or damaged"):
        read_image(filmed(tmp_path / "a.mp4", "mp4v").read_bytes()[:200])
