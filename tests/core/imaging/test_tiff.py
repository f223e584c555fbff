import struct

import numpy as np
import pytest

from irisfuse import InputError, read_image, render_sample
from irisfuse.core.imaging import images
from irisfuse.core.imaging.images import read_frames

EYE = render_sample(1).image
DEEP = EYE.astype(np.uint16)
WHITE_IS_ZERO = {262: 0}


def tiff(*pages, order="<"):
    """An uncompressed TIFF file of (pixels, further tags) pages."""
    content = (b"II*\0" if order == "<" else b"MM\0*") + struct.pack(f"{order}I", 8)
    for number, (pixels, more) in enumerate(pages, 1):
        height, width, channels = np.atleast_3d(pixels).shape
        tags = {256: width, 257: height, 258: 8 * pixels.itemsize, 259: 1, 273: 0, 277: channels}
        tags |= {262: 1 if channels == 1 else 2, 278: height, 279: pixels.nbytes}
        tags |= {339: 3 if pixels.dtype.kind == "f" else 1} | more
        tags[273] = len(content) + 6 + 12 * len(tags)
        content += struct.pack(f"{order}H", len(tags))
        content += b"".join(struct.pack(f"{order}HHII", t, 4, 1, tags[t]) for t in sorted(tags))
        content += struct.pack(f"{order}I", (tags[273] + pixels.nbytes) * (number < len(pages)))
        content += pixels.astype(pixels.dtype.newbyteorder(order)).tobytes()
    return content


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize(
    ("pixels", "tags"),
    [
        (EYE / 255, {}),
        (EYE.astype(float), {}),
        (np.dstack([EYE / np.float32(255)] * 3), {}),
        (np.rot90(EYE / 255), {274: 6}),
        (np.rot90(np.dstack([DEEP << 4] * 3)), {274: 6}),
        (255 - EYE, WHITE_IS_ZERO),
        (65535 - DEEP * 257, WHITE_IS_ZERO),
        (65535 - (DEEP << 4), WHITE_IS_ZERO),
        (4095 - (DEEP << 4), WHITE_IS_ZERO),
        (1 - EYE / np.float32(255), WHITE_IS_ZERO),
        (1 - EYE / 255, WHITE_IS_ZERO),
        (EYE, {40965: 8}),
    ],
)
def test_each_kind_of_page_gives_the_pixels_of_its_original(pixels, tags, order):
    np.testing.assert_array_equal(read_image(tiff((pixels, tags), order=order)), EYE)


def test_a_preview_is_no_page():
    preview = (EYE[::8, ::8], {254: 1})
    for pages in ([preview, (EYE, {})], [(EYE, {}), preview]):
        np.testing.assert_array_equal(read_image(tiff(*pages)), EYE)


def test_pages_may_differ_in_kind():
    wanted = [EYE, EYE[::-1], EYE[:100], EYE.T]
    pages = [wanted[0], wanted[1] / 255, wanted[2].astype(np.uint16) << 4, wanted[3]]
    for frame, image in zip(read_frames(tiff(*((p, {}) for p in pages))), wanted, strict=True):
        np.testing.assert_array_equal(frame.image, image)


def test_limits_are_checked_before_any_page_is_decoded(monkeypatch):
    small = EYE[:8, :8] / 255
    with pytest.raises(InputError, match="more than 64,000,000 pixels"):
        next(read_frames(tiff((small, {}), (small, {256: 60_000, 257: 60_000}))))
    monkeypatch.setattr(images, "MAX_FRAMES", 2)
    with pytest.raises(InputError, match="more than 2 frames"):
        next(read_frames(tiff(*[(small, {})] * 3)))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("pixels", [EYE, EYE / 255])
@pytest.mark.parametrize("kept", [6, 20, 5000, -5000])
def test_a_truncated_file_is_refused(pixels, kept):
    with pytest.raises(InputError, match="truncated"):
        list(read_frames(tiff((pixels, {}), (pixels, {}))[:kept]))
