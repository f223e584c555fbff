import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest
from PIL import Image

from irisfuse import InputError, read_image, render_sample

EYE = render_sample(1).image
DEEP = EYE.astype(np.uint16)


def palette():
    order = np.random.default_rng(0).permutation(256).astype(np.uint8)
    picture = Image.fromarray(np.argsort(order).astype(np.uint8)[EYE]).convert("P")
    picture.putpalette(np.repeat(order, 3).tobytes())
    return picture


@pytest.mark.parametrize(
    ("name", "picture", "options"),
    [
        *((f"a.{kind}", Image.fromarray(EYE), {}) for kind in ("png", "BMP", "tiff", "pgm", "jp2")),
        ("a.webp", Image.fromarray(EYE), {"lossless": True}),
        ("глаз 眼 é.PNG", Image.fromarray(EYE), {}),
        ("a.tif", Image.fromarray(EYE), {"compression": "tiff_lzw"}),
        *(("a.png", Image.fromarray(EYE).convert(mode), {}) for mode in ("RGB", "RGBA", "LA")),
        ("a.png", palette(), {}),
        *((f"a.{k}", Image.fromarray(DEEP * 257), {}) for k in ("png", "tif", "pgm", "jp2")),
        *(("a.png", Image.fromarray(DEEP << shift), {}) for shift in (0, 2, 4, 8)),
        ("a.pgm", Image.fromarray(DEEP << 4), {}),
    ],
)
def test_a_lossless_copy_gives_the_same_pixels(tmp_path, name, picture, options):
    picture.save(tmp_path / name, **options)
    np.testing.assert_array_equal(read_image(tmp_path / name), EYE)


@pytest.mark.parametrize("suffix", ["png", "tiff"])
@pytest.mark.parametrize(("orientation", "turns"), [(3, 2), (6, 1), (8, 3)])
def test_an_exif_rotation_is_undone(tmp_path, suffix, orientation, turns):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(np.rot90(EYE, turns)).save(tmp_path / f"a.{suffix}", exif=exif)
    np.testing.assert_array_equal(read_image(tmp_path / f"a.{suffix}"), EYE)


@pytest.mark.parametrize(
    "array", [EYE[..., None], np.dstack([EYE] * 3), EYE / 255, EYE.astype(float), DEEP * 257]
)
def test_an_array_in_any_usual_form_gives_the_same_pixels(array):
    np.testing.assert_array_equal(read_image(array), EYE)


@pytest.mark.parametrize(
    "array", [np.zeros(9), np.zeros((0, 9)), np.full((9, 9), np.nan), np.full((9, 9), -1)]
)
def test_an_array_that_is_no_image_is_refused(array):
    with pytest.raises(InputError, match="the image array"):
        read_image(array)


@pytest.mark.parametrize("suffix", ["png", "jpg", "bmp", "tif", "pgm", "jp2", "webp"])
def test_a_truncated_file_is_named(tmp_path, suffix):
    file = tmp_path / f"cut.{suffix}"
    Image.fromarray(EYE).save(file)
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 2 // 3])
    with pytest.raises(InputError, match=rf"cut\.{suffix}: .*(truncated|not an image)"):
        read_image(file)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("side", [9_000, 10_000, 60_000])
def test_too_many_pixels_are_refused_from_the_header_alone(tmp_path, side):
    def chunk(content):
        return struct.pack(">I", len(content) - 4) + content + zlib.crc32(content).to_bytes(4)

    header = chunk(b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 0, 0, 0, 0))
    (tmp_path / "huge.png").write_bytes(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT"))
    with pytest.raises(InputError, match="more than 64,000,000 pixels"):
        read_image(tmp_path / "huge.png")


def test_a_hot_pixel_does_not_darken_a_10_bit_image():
    pixels = DEEP << 2
    pixels[0, 0] = 65535
    np.testing.assert_array_equal(read_image(pixels)[1:], EYE[1:])


def test_pillow_still_warns_the_rest_of_the_program_of_huge_images():
    script = """import io, irisfuse.core.imaging.images
from PIL import Image
Image.open(io.BytesIO(b"P5 10000 10000 255 "))"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "DecompressionBombWarning" in done.stderr
