import io
import os
import struct
import subprocess
import sys
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

from irisfuse import InputError, compare, read_image, render_sample
from irisfuse.core.imaging import images
from irisfuse.core.imaging.images import read_frames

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


def encoded(picture, kind, **options):
    picture.save(content := io.BytesIO(), kind, **options)
    return content.getvalue()


PNG = encoded(Image.fromarray(EYE), "png")


def test_bytes_files_and_pil_images_score_as_the_path(tmp_path):
    (path := tmp_path / "a.png").write_bytes(PNG)
    at_its_end = io.BytesIO()
    at_its_end.write(PNG)
    expected = compare(EYE, path).score
    with path.open("rb") as file, Image.open(path) as picture:
        for source in (PNG, bytearray(PNG), memoryview(PNG), file, at_its_end, picture):
            assert compare(EYE, source).score == expected
        assert not file.closed


def test_a_stream_that_cannot_seek_is_read():
    reading, writing = os.pipe()
    os.write(writing, encoded(Image.fromarray(EYE[:40, :40]), "png"))
    os.close(writing)
    with os.fdopen(reading, "rb") as stream:
        np.testing.assert_array_equal(read_image(stream), EYE[:40, :40])


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (None, "the probe source: None is not an image.*cv2.imread"),
        (7, "the type int is not an image"),
        ([[1, 2]], "the type list"),
        (b"", "the probe bytes: not an image"),
        (io.StringIO("a"), "the probe file: .*open as text"),
        (Image.new("L", (0, 0)), "the probe picture: .*not an image"),
    ],
)
def test_what_is_no_image_is_named(source, message):
    with pytest.raises(InputError, match=message):
        compare(EYE, source)


def test_content_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(images, "MAX_FILE_BYTES", 100)
    for source in (PNG, io.BytesIO(PNG)):
        with pytest.raises(InputError, match="larger than"):
            read_image(source)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_pil_image_is_turned_as_pillow_would_and_left_unchanged(orientation):
    picture = Image.fromarray(EYE)
    picture.getexif()[0x0112] = orientation
    np.testing.assert_array_equal(read_image(picture), ImageOps.exif_transpose(picture))
    np.testing.assert_array_equal(picture, EYE)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", ["png", "webp"])
@pytest.mark.parametrize("odd", [(282, 2, 4, b"abc"), (271, 11, 1, b"ab"), (34665, 2, 2, b"a")])
def test_an_odd_exif_tag_does_not_stop_the_image_from_being_turned(kind, odd):
    tags = [struct.pack("<HHI4s", *tag) for tag in ((0x0112, 3, 1, b"\6"), odd)]
    exif = b"Exif\0\0II*\0\x08\0\0\0\2\0" + b"".join(tags) + bytes(4)
    content = encoded(Image.fromarray(np.rot90(EYE)), kind, exif=exif, lossless=True)
    np.testing.assert_array_equal(read_image(content), EYE)


@pytest.mark.parametrize("suffix", [".png", ".tif", ".ppm", ".jp2"])
@pytest.mark.parametrize("shift", [2, 4, 8])
def test_deep_colour_keeps_its_low_bits(suffix, shift):
    colour = np.dstack([EYE, EYE // 2, EYE // 3])
    lossless = [cv2.IMWRITE_JPEG2000_COMPRESSION_X1000, 1000] * (suffix == ".jp2")
    _, content = cv2.imencode(suffix, colour[..., ::-1].astype(np.uint16) << shift, lossless)
    np.testing.assert_array_equal(read_image(content.tobytes()), read_image(colour))


@pytest.mark.parametrize("white", [1, 255])
def test_floats_a_little_outside_their_range_are_clipped(white):
    pixels = (EYE / 255 * white).astype(np.float32)
    pixels[0], pixels[1] = 1.03 * white, -0.02 * white
    found = read_image(encoded(Image.fromarray(pixels), "tiff"))
    np.testing.assert_array_equal(found[2:], EYE[2:])
    assert (found[0] == 255).all() and (found[1] == 0).all()


def test_floats_around_zero_are_refused():
    with pytest.raises(InputError, match="must lie between"):
        read_image(EYE / 127.5 - 1)


@pytest.mark.parametrize(("kind", "word"), [("tiff", "page"), ("png", "frame"), ("webp", "frame")])
def test_several_pages_are_frames_and_never_one_image(kind, word):
    first, *others = pages = [Image.fromarray(np.roll(EYE, n)) for n in range(3)]
    content = encoded(first, kind, save_all=True, append_images=others, lossless=True)
    frames = list(read_frames(content))
    np.testing.assert_array_equal([frame.image for frame in frames], pages)
    assert frames[2].name == f"the image bytes, {word} 3"
    with pytest.raises(InputError, match="several images"):
        read_image(content)
