import io
import json
import struct

import numpy as np
import pytest
from PIL import Image

from irisfuse import InputError, compare, open_dataset, read_image, render_sample, score
from irisfuse.core.imaging.images import read_frames
from irisfuse.core.imaging.records.writing import iso_record

RENDERED = render_sample(1, difficulty=0.2)
LEFT, RIGHT = RENDERED.image, render_sample(1, "right", difficulty=0.2).image
AGAIN = render_sample(1, "left", 2, difficulty=0.2).image
SMALL = LEFT[100:112, 100:116]
UNKNOWN_EYE, RIGHT_EYE, LEFT_EYE = range(3)


def packed(image, kind):
    if kind == "raw":
        return image.astype(image.dtype.newbyteorder(">")).tobytes()
    Image.fromarray(image).save(content := io.BytesIO(), kind, compress_level=1)
    return content.getvalue()


def depth(image):
    return 8 * image[0, 0].nbytes


def of_2005(eyes, kind="png", horizontal=0, vertical=0, polar=0):
    body = b""
    for eye, image in eyes:
        content = packed(image, kind)
        body += struct.pack(">BHHBHHI", eye, 1, 1, 80, 0, 0, len(content)) + content
    code = 14 if kind != "raw" else 2 if image.ndim == 2 else 4
    sizes = (45 + len(body), 0, len(eyes), 45, horizontal | vertical << 2 | 16, 200, code)
    header = struct.pack(">IHBHHHHHHBB16x", *sizes, *image.shape[1::-1], depth(image), polar)
    return b"IIR\x00010\0" + header + body


def of_2011(eyes, kind="png", horizontal=0, vertical=0):
    body = b""
    for number, (eye, image) in enumerate(eyes, 1):
        content, code = packed(image, kind), {"raw": 2, "png": 14}.get(kind, 10)
        body += struct.pack(">I14xB10xHB", 62 + len(content), 2, number, eye)
        body += struct.pack(">BBB", 1, code, horizontal | vertical << 2 | 128)
        body += struct.pack(">HHB18xI", *image.shape[1::-1], depth(image), len(content)) + content
    return b"IIR\x00020\0" + struct.pack(">IHBB", 16 + len(body), len(eyes), 0, 0) + body


def der(tag, *contents):
    content = b"".join(contents)
    size = len(content).to_bytes(max(1, (len(content).bit_length() + 7) // 8))
    return bytes([tag, *[0x80 | len(size)] * (len(content) > 127)]) + size + content


def of_39794(eyes, kind="png", horizontal=0, vertical=0):
    ways = der(0x84, bytes([horizontal])), der(0x85, bytes([vertical]))
    later = der(0x9E, b"a later edition's field")
    blocks = [
        der(0x30, der(0x80, bytes([eye])), *ways, der(0x88, packed(image, kind)), later)
        for eye, image in eyes
    ]
    return der(0x66, der(0xA0, der(0x80, b"\3"), der(0x81, b"\x07\xe3")), der(0xA1, *blocks))


def tagged(kind, fields):
    body = b"".join(b"\x1d%d.%03d:%s" % (kind, *field) for field in fields.items()) + b"\x1c"
    start = b"%d.001:" % kind
    return start + b"%08d" % (len(start) + 8 + len(body)) + body


def of_nist(eyes, kind="png", horizontal=0, vertical=0):
    """Its other records are text, a binary one, and a face whose bytes look like an iris's tag."""
    records = [(2, tagged(2, {2: b"00"})), (4, struct.pack(">I", 9) + b"\x1c" * 5)]
    records.append((10, tagged(10, {999: b"\x1c17.001:9\x1d"})))
    for eye, image in eyes:
        numbers = {3: eye, 6: image.shape[1], 7: image.shape[0], 12: depth(image)}
        fields = {field: b"%d" % number for field, number in numbers.items()}
        fields[11] = b"NONE" if kind == "raw" else kind.upper().encode()
        fields[16] = b"%d\x1f%d\x1f1" % (horizontal, vertical)
        records.append((17, tagged(17, fields | {999: packed(image, kind)})))
    contents = [b"1\x1f%d" % len(records), *(b"%d\x1f00" % kind for kind, _ in records)]
    return tagged(1, {2: b"0500", 3: b"\x1e".join(contents)}) + b"".join(r for _, r in records)


every_standard = pytest.mark.parametrize("record", [of_2005, of_2011, of_39794, of_nist])


@every_standard
@pytest.mark.parametrize("kind", ["png", "jpeg2000"])
@pytest.mark.parametrize(("horizontal", "vertical"), [(0, 0), (1, 1), (2, 1), (1, 2), (2, 2)])
def test_labels_are_read_and_flips_undone(record, kind, horizontal, vertical):
    stored = SMALL[:: -1 if vertical == 2 else 1, :: -1 if horizontal == 2 else 1]
    eyes = [(eye, stored) for eye in (UNKNOWN_EYE, RIGHT_EYE, LEFT_EYE)]
    frames = list(read_frames(record(eyes, kind, horizontal, vertical)))
    assert [frame.unit for frame in frames] == [None, "right", "left"]
    np.testing.assert_array_equal([frame.image for frame in frames], [SMALL] * 3)


@pytest.mark.parametrize("record", [of_2005, of_2011, of_nist])
@pytest.mark.parametrize("pixels", [LEFT, LEFT.astype(np.uint16) << 4, np.dstack([LEFT] * 3)])
def test_raw_pixels_are_read(record, pixels):
    np.testing.assert_array_equal(read_image(record([(LEFT_EYE, pixels)], "raw")), LEFT)


@every_standard
def test_a_record_scores_exactly_as_its_image(record, tmp_path):
    (path := tmp_path / "no suffix").write_bytes(record([(RIGHT_EYE, LEFT)]))
    assert compare(AGAIN, path).score == compare(AGAIN, LEFT, "right").score


@every_standard
def test_the_unit_chooses_an_eye_and_may_not_contradict_the_label(record):
    both = record([(RIGHT_EYE, SMALL), (LEFT_EYE, ~SMALL)])
    np.testing.assert_array_equal(read_image(both, unit="right"), SMALL)
    np.testing.assert_array_equal(read_image(both, unit="left"), ~SMALL)
    np.testing.assert_array_equal(read_image(record([(UNKNOWN_EYE, SMALL)]), unit="left"), SMALL)
    with pytest.raises(InputError, match="Say which eye"):
        read_image(both)
    with pytest.raises(InputError, match="labelled as the right eye, but was given as the left"):
        read_image(record([(RIGHT_EYE, SMALL)]), unit="left")


def changed(content, at, new):
    return content[:at] + new + content[at + len(new) :]


ONE = [(LEFT_EYE, SMALL)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (changed(of_2011(ONE), 4, b"030"), "version is '030'"),
        (of_2011(ONE) * 2, "gives its length as"),
        (changed(of_2011(ONE * 2), 12, b"\0\1"), "its images end at byte"),
        (changed(of_2011(ONE), 12, b"\xff\xff"), "more than 200 images"),
        (changed(of_2011(ONE), 51, b"\0\x11"), "16 x 12 pixels, but the record says 17 x 12"),
        (changed(of_2011(ONE, "raw"), 51, b"\0\x11"), "17 x 12 pixels and 8 bits has 192 bytes"),
        (changed(of_2011(ONE), 78, b"\xff\xd8\xff\xf7"), "in JPEG-LS"),
        (changed(of_2011(ONE), 78, b"IIR\0"), "the image in the record: not an image"),
        (of_2005(ONE, polar=1), "unwrapped already"),
        (of_2005([(3, SMALL)]), "eye label"),
        (of_39794(ONE, horizontal=3), "orientation"),
        (of_39794(ONE * 201), "more than 200"),
        (of_nist([]), "holds no iris image"),
        (of_nist(ONE).replace(b"17.003:2", b"17.003:L"), "17.003 is not a number"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_inconsistent_record_is_refused_with_the_cause(content, message):
    with pytest.raises(InputError, match=message):
        list(read_frames(content))


@every_standard
def test_a_record_cut_anywhere_is_refused(record):
    content = record(ONE * 2)
    for length in range(len(content)):
        with pytest.raises(InputError, match="truncated" if length > 8 else None):
            next(read_frames(content[:length]))


@pytest.mark.parametrize(
    ("record", "kind"),
    [(of_2005, "raw"), (of_2011, "raw"), (of_2011, "png"), (of_39794, "png"), (of_nist, "raw")],
)
def test_a_damaged_record_is_read_or_refused_on_purpose(record, kind):
    random, content = np.random.default_rng(0), record([(LEFT_EYE, SMALL[:3, :4])] * 2, kind)
    for _ in range(1000):
        damaged = bytearray(content)
        for at in random.integers(len(content), size=random.integers(1, 4)):
            new = random.choice([0, 1, 48, 57, 128, 255, random.integers(256)], 2).tolist()
            damaged[at : at + 1] = new[: random.choice([0, 1, 1, 1, 1, 2])]
        try:
            assert all(frame.image.ndim == 2 for frame in read_frames(damaged))
        except InputError as error:
            # Only Pillow's failures have a cause: any other is a parser's own slip.
            by_pillow = "in the record" in str(error) or "not an image" in str(error)
            assert by_pillow or error.__cause__ is None, bytes(damaged)


def test_a_written_record_has_the_standard_s_fields_and_reads_back():
    content = iso_record([("left", LEFT), ("right", SMALL)])
    assert struct.unpack(">8sIHBB", content[:16]) == (b"IIR\x00020\0", len(content), 2, 0, 2)
    length, *fields, size = struct.unpack(">I14xBHBBBBHHB18xI", content[16:68])
    kind = 2 if LEFT.shape == (480, 640) else 1
    assert fields == [0, 1, LEFT_EYE, kind, 14, 0b0101, *LEFT.shape[::-1], 8]
    assert length == 52 + size and content[68:72] == b"\x89PNG"
    left, right = read_frames(content)
    assert (left.unit, right.unit) == ("left", "right")
    assert np.array_equal(left.image, LEFT) and np.array_equal(right.image, SMALL)
    with pytest.raises(InputError, match="1 to 200 images"):
        iso_record([])


@pytest.mark.parametrize("masked", [False, True])
def test_a_cropped_image_matches_its_eye(masked):
    truth, image = RENDERED.truth, LEFT.copy()
    (x, y), radius = truth.limbus.centre, truth.limbus.radius
    rows, columns = np.indices(image.shape)
    if masked:
        distance = np.hypot(columns - x, rows - y)
        image[distance > 1.05 * radius] = 200
        image[abs(rows - y) > 0.85 * radius] = 128
    inside = np.ix_(abs(rows[:, 0] - y) < 1.2 * radius, abs(columns[0] - x) < 1.6 * radius)
    assert compare(AGAIN, iso_record([("left", image[inside])], cropped=True))


def test_records_of_both_eyes_make_a_data_set(tmp_path):
    for name, left in (("ann_1", LEFT), ("ann_2", AGAIN)):
        (tmp_path / f"{name}.iso").write_bytes(of_2011([(RIGHT_EYE, RIGHT), (LEFT_EYE, left)]))
    scored = score(tmp_path, tmp_path / "s.csv", pattern="{subject}_#", workers=1)
    assert (scored.images, scored.genuine, scored.false_non_matches) == (4, 2, 0)
    (tmp_path / "m.csv").write_text("path,subject,unit\nann_1.iso,ann,L\nann_1.iso,ann,R")
    assert [photo.unit for photo in open_dataset(tmp_path / "m.csv").photos] == ["left", "right"]


def test_the_commands_take_a_record_of_both_eyes(tmp_path, run):
    (both := tmp_path / "a.an2").write_bytes(of_nist([(RIGHT_EYE, RIGHT), (LEFT_EYE, LEFT)]))
    (left := tmp_path / "b.der").write_bytes(of_39794([(LEFT_EYE, AGAIN)]))
    found = json.loads(run("inspect", both, "--json", "--out", tmp_path).stdout)["images"]
    assert [entry["unit"] for entry in found] == ["right", "left"]
    assert (tmp_path / "a.2-overlay.png").exists()
    assert run("compare", both, left, "--unit", "left").exit_code == 0
    assert run("compare", both, left, "--unit", "right").exit_code == 2
